"""Products on sale, and what they would cost."""
