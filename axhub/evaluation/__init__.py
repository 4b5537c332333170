"""`axhub eval`: tasks that show how well a model does this hub's work."""
