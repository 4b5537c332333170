"""The account that claims are paid into."""
