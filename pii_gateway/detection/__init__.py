"""Finds personal data in text."""
