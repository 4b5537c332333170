"""Pattern search that never holds the interpreter lock for long, and skips what cannot match."""

import re
from collections.abc import Iterable, Iterator

_WINDOW = 4096
_REACH = 512
_PIECE = 256

LATIN = "A-Za-z\u0130\u0131\u017f\u212a"
"""All that `[a-z]` matches where case is ignored."""


def scan(
    pattern: re.Pattern[str], text: str, start: int = 0, end: int | None = None
) -> Iterator[re.Match[str]]:
    """Like `finditer`, a window at a time, so that the event loop's thread gets its turn.

    The pattern must match no empty string, and must show that it matches within `_REACH`
    characters. The match itself may be longer.
    """
    end = len(text) if end is None else end
    if end - start <= _WINDOW:
        return pattern.finditer(text, start, end)
    return _scan_windows(pattern, pattern, text, start, end)


def _scan_windows(
    seeker: re.Pattern[str], pattern: re.Pattern[str], text: str, position: int, end: int
) -> Iterator[re.Match[str]]:
    while match := _search(seeker, pattern, text, position, end):
        yield match
        position = match.end()


def _search(
    seeker: re.Pattern[str], pattern: re.Pattern[str], text: str, position: int, end: int
) -> re.Match[str] | None:
    """The pattern's next match. The seeker matches wherever that does, within a window."""
    while position < end:
        edge = position + _WINDOW
        seen = seeker.search(text, position, end if end < edge + _REACH else edge + _REACH)
        if seen is None or seen.start() >= edge:
            position = edge
        elif whole := pattern.match(text, seen.start(), end):
            return whole
        else:
            position = seen.start() + 1
    return None


def gather(matches: Iterator[re.Match[str]]) -> list[re.Match[str]]:
    return [match for match in matches]  # noqa: C416  `list` would be one long C call.


class Guarded:
    """A pattern, with what must be true of a text for it to match. It finds what `scan` finds.

    `needs` is a pattern that is found in every text with a match. `opens` is a character class
    that holds the first character of every match. `flags` apply to neither.

    `re` passes quickly over characters that cannot open a match only if a pattern begins with a
    literal or a class. One that begins with a look-behind, a repeat or a choice of classes is
    tried at every offset, which costs ten to a hundred times as much.
    """

    def __init__(self, pattern: str, flags: int = 0, *, needs: str = "", opens: str = "") -> None:
        self.pattern = re.compile(pattern, flags)
        self._sign = re.compile(needs or opens)
        self._seeker = _seeker(opens, pattern, flags) if opens else None

    def scan(self, text: str) -> Iterable[re.Match[str]]:
        if not self._sign.search(text):
            return ()
        if self._seeker is None:
            return scan(self.pattern, text)
        return _scan_windows(self._seeker, self.pattern, text, 0, len(text))


class Runs:
    """Finds runs of a repeated unit, however long, a bounded piece at a time."""

    def __init__(self, unit: str, gap: str, least: int = 1, *, opens: str) -> None:
        """`opens` is a character class that holds the first character of every unit."""
        step = f"(?:(?:{gap})?{unit})"
        self._seeker = _seeker(opens, f"{unit}{step}{{{least - 1}}}")
        self.opening = re.compile(f"{unit}{step}{{{least - 1},{_PIECE}}}")
        self._more = re.compile(f"{step}{{1,{_PIECE}}}")

    def find(self, text: str) -> Iterator[tuple[int, int]]:
        position = 0
        while whole := _search(self._seeker, self.opening, text, position, len(text)):
            position = whole.end()
            while more := self._more.match(text, position):
                position = more.end()
            yield whole.start(), position


def _seeker(opens: str, pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Takes a character that may open a match, and then tries the pattern from just before it."""
    return re.compile(f"(?-i:{opens})(?<=(?={pattern})(?s:.))", flags)
