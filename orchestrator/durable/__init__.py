"""Turns that outlive their connection, and can be followed from any replica."""
