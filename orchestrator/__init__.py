"""The turn loop, conversations, the model adapter and the chat routes."""
