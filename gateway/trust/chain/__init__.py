"""The trust registry on an EVM chain. It needs the `chain` extra."""
