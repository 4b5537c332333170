"""The notification pod."""
