"""Annual leave."""
