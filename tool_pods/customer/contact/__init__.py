"""How a customer is reached."""
