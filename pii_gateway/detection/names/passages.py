"""Cuts texts into the pieces that the name model reads."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from pii_gateway.detection.names.network import REACH
from pii_gateway.detection.names.screen import Screen

T = TypeVar("T")

WINDOW = 400
"""Kiwi holds the interpreter lock, so it is given a few milliseconds' worth at a time."""
# The screen may suspect only a part of a value, so the characters beside that are judged too.
_NEAR = 16


class Passage(NamedTuple):
    source: int
    """Which text it is from."""
    text: str
    offset: int
    """Where it stands in that text."""
    start: int
    end: int
    """Only its characters from `start` to `end` are judged. The rest is their context."""


def windows(source: int, text: str) -> list[Passage]:
    """All of a text."""
    whole = Passage(source, text, 0, 0, len(text))
    if len(text) <= WINDOW:
        return [whole]
    return [_part(whole, start, start + WINDOW, 0) for start in range(0, len(text), WINDOW)]


def screened(passages: Iterable[Passage], screen: Screen) -> Iterator[Passage]:
    """The parts that the screen does not clear."""
    for batch in batches(passages, lambda one: len(one.text)):
        suspects = screen.suspects([passage.text for passage in batch])
        for passage, spans in zip(batch, suspects, strict=True):
            parts = (_part(passage, start, end, _NEAR) for start, end in _joined(spans))
            yield from (part for part in parts if part.start < part.end)


def batches(items: Iterable[T], length: Callable[[T], int]) -> Iterator[list[T]]:
    """As many at a time as fit in one window. A longer one stands alone."""
    batch: list[T] = []
    total = 0
    for item in items:
        if batch and total + length(item) > WINDOW:
            yield batch
            batch, total = [], 0
        batch.append(item)
        total += length(item)
    if batch:
        yield batch


def _part(whole: Passage, start: int, end: int, near: int) -> Passage:
    """From `start` to `end`, with all the context that the model reads for them."""
    first = max(start - REACH, 0)
    return Passage(
        whole.source,
        whole.text[first : end + REACH],
        whole.offset + first,
        max(start - near, whole.start) - first,
        min(end + near, whole.end) - first,
    )


def _joined(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Spans whose contexts would overlap are read as one."""
    joined: list[tuple[int, int]] = []
    for start, end in spans:
        if joined and start - joined[-1][1] < 2 * REACH:
            joined[-1] = joined[-1][0], max(joined[-1][1], end)
        else:
            joined.append((start, end))
    return joined
