"""Finds names and addresses with a small model that ships in the wheel."""
