"""Premiums that fell due."""
