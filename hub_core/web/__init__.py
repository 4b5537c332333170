"""HTTP plumbing for the hub, the pods and the mock."""
