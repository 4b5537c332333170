"""Facts worked out from a personal value, which never leaves the pod."""
