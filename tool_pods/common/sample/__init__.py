"""DIRECT tools that answer from made-up tables. A real one would use `call.http`."""
