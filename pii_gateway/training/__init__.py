"""Generates training text, and trains the name and address model. Needs the `train` extra."""
