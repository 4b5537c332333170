"""The payment pod."""
