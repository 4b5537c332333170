"""The hub's Prometheus metrics."""
