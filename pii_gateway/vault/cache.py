"""Keeps the decrypted values of large conversations in memory, for a short time.

Nothing here is an answer. It is only where a read of Redis goes on from, and Redis says each
time whether it still stands.
"""

import asyncio
import contextvars
from typing import NamedTuple

from pii_gateway.vault.contents import Contents

# A smaller conversation is quick enough to decrypt on every use.
_FEWEST_KEPT = 20


class _Kept(NamedTuple):
    contents: Contents | None
    """None for a conversation that has ended."""
    timer: asyncio.TimerHandle


class ContentsCache:
    """For the event loop's thread only."""

    def __init__(self, most_values: int, seconds: float) -> None:
        self._most_values = most_values
        self._seconds = seconds
        self._kept: dict[str, _Kept] = {}
        """By place, the one used longest ago first."""
        self.values = 0
        """How many are in memory."""

    def get(self, place: str) -> Contents | None:
        kept = self._kept.get(place)
        return kept.contents if kept else None

    def keep(self, place: str, contents: Contents) -> None:
        if (kept := self._kept.get(place)) and kept.contents is None:
            return
        self.drop(place)
        if len(contents.held) >= _FEWEST_KEPT:
            self._add(place, contents)

    def end(self, place: str) -> None:
        """Drops the values, and refuses those that a read still under way would bring back."""
        self.drop(place)
        self._add(place, None)

    def _add(self, place: str, contents: Contents | None) -> None:
        loop = asyncio.get_running_loop()
        # An empty context, so that the timer keeps nothing else of the request in memory.
        timer = loop.call_later(self._seconds, self.drop, place, context=contextvars.Context())
        self._kept[place] = _Kept(contents, timer)
        self.values += len(contents.held) if contents else 0
        while self.values > self._most_values:
            self.drop(next(place for place, kept in self._kept.items() if kept.contents))

    def drop(self, place: str) -> None:
        if kept := self._kept.pop(place, None):
            kept.timer.cancel()
            self.values -= len(kept.contents.held) if kept.contents else 0
