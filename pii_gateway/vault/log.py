"""Reads and writes the log of a conversation's values in Redis. `scripts.py` has its layout."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from redis.asyncio import Redis

from hub_core.errors import NotFoundError, TooLargeError, UnavailableError
from hub_core.limits import Limits
from hub_core.stores.pipelining import Pipeliner
from hub_core.stores.redis import fail_closed
from pii_gateway.vault import scripts
from pii_gateway.vault.cache import ContentsCache
from pii_gateway.vault.contents import Contents, Position, Row
from pii_gateway.vault.entries import Entry
from pii_gateway.vault.keys import KeyRing
from pii_gateway.vault.sealing import seal, unseal

T = TypeVar("T")

_CACHED_SECONDS = 120
_CACHED_FULL_CONVERSATIONS = 5
# Work on more rows than this leaves the event loop.
_FEW_ROWS = 200
_BYTES_PER_ROW = 64
# A log is written anew once it has this many rows more than twice its values.
_SPARE_ROWS = 16
# A write is refused only after another's has succeeded. Of many that overlap, the last may need
# as many attempts as there are writers, so the limit is one of time.
_PATIENCE_SECONDS = 30


def no_such_conversation() -> NotFoundError:
    return NotFoundError("CONVERSATION_NOT_FOUND", "There is no such conversation.")


def too_many_values(most: int) -> TooLargeError:
    reason = f"A conversation may hold at most {most} personal values. Start a new one."
    return TooLargeError("TOO_MANY_VALUES", reason)


class ValueLog:
    """A `place` is the key of a conversation's index."""

    def __init__(self, redis: Redis, ring: KeyRing, limits: Limits, now_ms: Callable[[], int]):
        self._ring = ring
        self._now_ms = now_ms
        self._idle_ms = round(limits.pii_ttl_seconds * 1000)
        self._most_values = limits.max_values_per_conversation
        self.cache = ContentsCache(
            self._most_values * _CACHED_FULL_CONVERSATIONS,
            min(_CACHED_SECONDS, limits.pii_ttl_seconds, limits.pii_max_age_seconds),
        )
        register = Pipeliner(redis).register_script
        self._load, self._pick = register(scripts.LOAD), register(scripts.PICK)
        self._store, self._erase = register(scripts.STORE), register(scripts.ERASE)
        self._keep_words = register(scripts.KEEP_WORDS)
        self._keep_document = register(scripts.KEEP_DOCUMENT)

    async def read(self, place: str, *, is_activity: bool) -> tuple[Contents, list[str]] | None:
        """The values and the selected words, or None if Redis does not know the conversation."""
        seen = self.cache.get(place) or Contents()
        reply = await self._run(self._load, place, *seen.position, int(is_activity))
        if reply == b"unknown":
            self.cache.keep(place, Contents())
            return None
        standing, writes, words = reply
        contents = await self._caught_up(place, seen, standing, writes)
        self.cache.keep(place, contents)
        return contents, [word.decode() for word in words]

    async def pick(
        self, place: str, tokens: Collection[str], *, is_activity: bool
    ) -> dict[str, Entry]:
        if not self.cache.get(place):
            wanted = set(tokens)
            _, writes = await self._run(self._pick, place, int(is_activity), " ".join(wanted))
            rows, is_whole = await _run_for(
                _rows_in(writes), lambda: unseal(self._ring, place, writes)
            )
            # If a write's key is retired, an earlier write may have the value, as `read` finds.
            if is_whole:
                return {entry.token: entry for entry, _ in reversed(rows) if entry.token in wanted}
        contents, _ = await self.read(place, is_activity=is_activity) or (Contents(), ())
        return {token: contents.held[token] for token in tokens if token in contents.held}

    async def listed(self, place: str, tokens: set[str]) -> list[str]:
        """Those of these tokens that the conversation has. One that has ended has none."""
        with suppress(NotFoundError):
            found, _ = await self._run(self._pick, place, 0, " ".join(tokens))
            return [token.decode() for token in found]
        return []

    async def write(
        self,
        place: str,
        seen: Contents,
        plan: Callable[[Contents], list[Row]],
        most_rows: int,
        words: Iterable[str],
    ) -> Contents:
        """Writes the rows that `plan` gives, and plans again if another write has changed them."""
        listed_words = " ".join(words)
        deadline, is_first = time.monotonic() + _PATIENCE_SECONDS, True
        while time.monotonic() < deadline:
            rows = await _run_for(most_rows, partial(plan, seen))
            if not rows:
                return seen
            is_bloated = seen.rows > 2 * len(seen.held) + _SPARE_ROWS
            # Any other write spoils a replacement, so only the first attempt is one.
            replaces, is_first = is_bloated and seen.is_whole and is_first, False
            seen, is_written = await self._try(place, seen, rows, listed_words, replaces=replaces)
            self.cache.keep(place, seen)
            if is_written:
                return seen
        reason = "The conversation's values keep changing. Try again."
        raise UnavailableError("VAULT_UNAVAILABLE", reason)

    async def _try(
        self, place: str, seen: Contents, rows: list[Row], words: str, *, replaces: bool
    ) -> tuple[Contents, bool]:
        """The contents afterwards, and whether they have the rows."""

        def prepare() -> tuple[int, list[str | bytes]]:
            room = self._room_after(seen, rows)
            return room, seal(self._ring, place, seen.all_rows(rows) if replaces else rows)

        room, ours = await _run_for(len(rows) + len(seen.held) * replaces, prepare)
        terms = (words, int(replaces), room)
        reply = await self._run(self._store, place, *seen.position, *terms, *ours)
        standing, theirs, last_line = reply
        contents = await self._caught_up(place, seen, standing, theirs)
        if not last_line:
            return contents, False
        position = Position(
            len(ours) // 4 + (0 if replaces else contents.position.writes), last_line
        )
        after = await _run_for(len(rows), lambda: contents.after(rows, position, is_whole=True))
        return replace(after, rows=len(after.held)) if replaces else after, True

    def _room_after(self, seen: Contents, rows: list[Row]) -> int:
        """How many values others may add meanwhile. Raises if these do not fit."""
        added = sum(entry.token not in seen.held for entry, _ in rows)
        room = self._most_values - len(seen.held) - added
        if added and room < 0:
            raise too_many_values(self._most_values)
        return room

    async def _caught_up(
        self, place: str, seen: Contents, standing: int, writes: Sequence[bytes]
    ) -> Contents:
        """`standing` is how many of the writes in `seen` Redis still has: all of them, or none."""
        base = seen if standing == seen.position.writes else Contents()
        if not writes:
            return base

        def read() -> Contents:
            rows, is_whole = unseal(self._ring, place, writes)
            position = Position(standing + len(writes) // 2, writes[-2])
            return base.after(rows, position, is_whole=is_whole)

        return await _run_for(_rows_in(writes), read)

    async def keep_words(self, place: str, words: Iterable[str]) -> None:
        await self._run(self._keep_words, place, *words)

    async def keep_document(self, place: str, name: str, sealed: bytes, life_ms: int) -> None:
        await self._run(self._keep_document, place, life_ms, name, sealed)

    async def erase(self, place: str, mark_ms: int) -> None:
        """`mark_ms` is how long Redis goes on refusing the conversation."""
        self.cache.drop(place)
        cursor = b"0"
        with fail_closed("vault"):
            while (cursor := await self._erase(_keys(place), [mark_ms, cursor])) != b"0":
                pass
        self.cache.end(place)

    async def _run(
        self, script: Callable[..., Awaitable[Any]], place: str, *arguments: str | bytes | int
    ) -> Any:
        with fail_closed("vault"):
            reply = await script(_keys(place), [self._now_ms(), self._idle_ms, *arguments])
        if reply == b"ended":
            self.cache.end(place)
            raise no_such_conversation()
        return reply


def _keys(place: str) -> list[str]:
    return [place, f"{place}:ended"]


def _rows_in(writes: Sequence[bytes]) -> int:
    """An estimate."""
    return sum(map(len, writes)) // _BYTES_PER_ROW


async def _run_for(rows: int, work: Callable[[], T]) -> T:
    return work() if rows <= _FEW_ROWS else await asyncio.to_thread(work)
