"""How many examples a costly property test tries."""

import os

from hypothesis import settings


def examples(count):
    """All of them in `make test-all`, and otherwise a quarter."""
    return settings(max_examples=count if os.environ.get("ALL_EXAMPLES") else count // 4)
