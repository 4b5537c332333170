"""Words that the hub and the pods share."""
