"""The pod SDK, the bundled pods and the MCI mock."""
