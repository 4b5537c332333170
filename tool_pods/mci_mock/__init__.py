"""A stand-in for the legacy systems, with made-up customers."""
