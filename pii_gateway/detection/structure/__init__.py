"""Reads how a text is laid out, before any recognizer looks at it."""
