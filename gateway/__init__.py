"""Checks and routes every tool call."""
