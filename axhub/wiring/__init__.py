"""Puts the hub together. This is the only place that knows every part."""
