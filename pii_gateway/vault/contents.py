"""What a hub has read of a conversation's values, and what it must write to change them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from hub_core.errors import UnavailableError
from pii_gateway.detection.layered import LayeredMap
from pii_gateway.detection.values import identity
from pii_gateway.vault.entries import Entry, Origin
from pii_gateway.vault.held import Held


class Life(NamedTuple):
    """When a value ends, in milliseconds since the epoch. Values with one life share a batch."""

    until: int
    """Its latest end, however active the conversation is."""
    hold: int = 0
    """An approval keeps it until then, however idle the conversation is."""

    @property
    def batch(self) -> str:
        return f"values:{self.until}:{self.hold}"

    @classmethod
    def of_batch(cls, batch: str) -> "Life":
        _, until, hold = batch.split(":")
        return cls(int(until), int(hold))


Row = tuple[Entry, Life]
"""A value with all of its sightings. It replaces any earlier row for the same token."""


class Position(NamedTuple):
    """How far a hub has read a conversation's log."""

    writes: int = 0
    last_line: bytes = b""
    """It begins with a stamp that stands for this write and all before it."""


@dataclass(frozen=True, slots=True)
class Contents:
    held: Held = field(default_factory=Held, repr=False)
    lives: LayeredMap[str, Life] = field(default_factory=LayeredMap, repr=False)
    position: Position = field(default_factory=Position)
    rows: int = 0
    """How many Redis has, the replaced ones included."""
    is_whole: bool = True
    """False if some write was sealed with a key that this hub does not have."""

    def after(self, rows: Sequence[Row], position: Position, *, is_whole: bool) -> "Contents":
        lives = LayeredMap(self.lives)
        lives.update({entry.token: life for entry, life in rows})
        held = Held((entry for entry, _ in rows), self.held)
        return Contents(held, lives, position, self.rows + len(rows), self.is_whole and is_whole)

    def rows_to_store(self, arrived: Iterable[Entry], now: int, until: int) -> list[Row]:
        """Rows for the entries that change a value or its life. A new life lasts `until`."""
        rows, fresh = [], Life(until)
        for entry in arrived:
            before = self.held.get(entry.token)
            if before is None:
                rows.append((entry, fresh))
                continue
            _refuse_collision(before, entry)
            life = self.lives[entry.token]
            # Free text that repeats a value does not lengthen its life.
            is_renewed = until > life.until and entry.sightings.keys() != {Origin.TEXT}
            sightings = {**before.sightings, **entry.sightings}
            if is_renewed or sightings != before.sightings:
                life = Life(until if is_renewed else life.until, life.hold * (life.hold > now))
                rows.append((Entry(entry.token, sightings), life))
        return rows

    def rows_to_hold(self, tokens: Iterable[str], end: int, idle_end: int) -> list[Row]:
        """Rows for those of these values that could otherwise expire before `end`."""
        lives = ((token, self.lives[token]) for token in tokens if token in self.held)
        return [
            (self.held[token], Life(life.until, end))
            for token, life in lives
            if end > max(life.hold, min(life.until, idle_end))
        ]

    def all_rows(self, changed: Sequence[Row]) -> list[Row]:
        """One row for each value, once these have been written."""
        rows = {token: (entry, self.lives[token]) for token, entry in self.held.items()}
        return list((rows | {row[0].token: row for row in changed}).values())


def _refuse_collision(held: Entry, arrived: Entry) -> None:
    kind, ours, theirs = held.kind, arrived.value, held.value
    if ours != theirs and identity(kind, ours) != identity(kind, theirs):
        raise UnavailableError("TOKEN_COLLISION", "Two values met on one token. Try again.")
