"""Whose values and record numbers a conversation holds."""
