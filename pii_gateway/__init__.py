"""Swaps personal data for tokens, and releases values against a grant."""
