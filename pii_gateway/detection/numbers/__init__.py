"""Proposes every number, date and code, and judges each by its context."""
