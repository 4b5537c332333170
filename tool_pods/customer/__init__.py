"""The customer pod."""
