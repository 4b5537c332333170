"""The pod of tools that every department uses."""
