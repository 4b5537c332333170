"""Rules that find identifiers by their shape and the words around them."""
