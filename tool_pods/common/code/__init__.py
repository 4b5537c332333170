"""The company's code tables."""
