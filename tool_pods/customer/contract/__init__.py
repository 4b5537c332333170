"""A customer's insurance contracts."""
