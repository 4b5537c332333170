"""Other protocols for chat, each an encoder over the same turns and the same checks."""
