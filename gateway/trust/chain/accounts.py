"""Imports the signing library without its effect on the rest of the process."""

import sys

_LIMIT = sys.getrecursionlimit()

from eth_account import Account  # noqa: E402

# It raises the limit so far that deeply nested input would crash the process instead of failing.
sys.setrecursionlimit(_LIMIT)

__all__ = ["Account"]
