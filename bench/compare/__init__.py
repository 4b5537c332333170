"""Measures the hub side by side with its peers: `make bench`."""
