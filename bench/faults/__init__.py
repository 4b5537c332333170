"""The fault run: a whole deployment under load, while its parts are killed or misbehave."""
