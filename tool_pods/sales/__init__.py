"""The sales pod."""
