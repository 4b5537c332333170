"""Requests to be called back about a product."""
