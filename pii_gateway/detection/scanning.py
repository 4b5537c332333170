"""Pattern search that never holds the interpreter lock for long."""

import re
from collections.abc import Iterator

_WINDOW = 4096
_REACH = 512
_PIECE = 256


def scan(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """Like `finditer`, a window at a time, so that the event loop's thread gets its turn.

    The pattern must match no empty string, and must show that it matches within `_REACH`
    characters. The match itself may be longer.
    """
    if len(text) <= _WINDOW:
        return pattern.finditer(text)
    return _scan_windows(pattern, text)


def _scan_windows(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    position = 0
    while position < len(text):
        edge = position + _WINDOW
        seen = pattern.search(text, position, edge + _REACH)
        if seen is None or seen.start() >= edge:
            position = edge
        elif whole := pattern.match(text, seen.start()):
            yield whole
            position = whole.end()
        else:
            position = seen.start() + 1


def gather(matches: Iterator[re.Match[str]]) -> list[re.Match[str]]:
    return [match for match in matches]  # noqa: C416  `list` would be one long C call.


class Runs:
    """Finds runs of a repeated unit, however long, a bounded piece at a time."""

    def __init__(self, unit: str, gap: str, least: int = 1) -> None:
        step = f"(?:(?:{gap})?{unit})"
        self._opening = re.compile(f"{unit}{step}{{{least - 1},{_PIECE}}}")
        self._more = re.compile(f"{step}{{1,{_PIECE}}}")

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        position = 0
        while position < len(text):
            edge = position + _WINDOW
            seen = self._opening.search(text, position, edge + _REACH)
            whole = seen and seen.start() < edge and self._opening.match(text, seen.start())
            if not whole:
                position = min(edge, seen.start() + 1) if seen else edge
                continue
            position = whole.end()
            while more := self._more.match(text, position):
                position = more.end()
            yield whole.start(), position
