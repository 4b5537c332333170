"""Durable, masked records of what the hub did."""
