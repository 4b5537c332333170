"""Pattern search that never holds the interpreter lock for long."""

import re
from collections.abc import Iterator

_WINDOW = 4096
_REACH = 512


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
