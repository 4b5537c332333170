"""A circuit breaker for each tool, so that a failing system is left alone to recover."""

import time
from collections.abc import Callable

from hub_core.limits import Limits


class Breakers:
    """Each replica counts for itself. While a breaker is open, one call a pause gets through."""

    def __init__(self, limits: Limits, clock: Callable[[], float] = time.monotonic) -> None:
        self._threshold = limits.breaker_failures
        self._pause = limits.breaker_pause_seconds
        self._clock = clock
        self._failures: dict[str, int] = {}
        self._last_try: dict[str, float] = {}

    def is_open(self, tool: str) -> bool:
        if self._failures.get(tool, 0) < self._threshold:
            return False
        return self._clock() - self._last_try[tool] < self._pause

    def trying(self, tool: str) -> None:
        self._last_try[tool] = self._clock()

    def tried(self, tool: str, *, failed: bool) -> None:
        self._failures[tool] = self._failures.get(tool, 0) + 1 if failed else 0
        self.trying(tool)
