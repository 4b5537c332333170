"""Trains the number model."""
