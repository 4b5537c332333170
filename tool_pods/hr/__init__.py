"""The human resources pod."""
