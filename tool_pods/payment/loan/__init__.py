"""Loans against a contract's surrender value."""
