"""Looks for planted values in texts as they come, so that a long run need keep none of them."""

import re
import threading
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, field

# Each place, and what it is sure to hold if it was really read.
SIGNS = {
    "model requests": "RRN_",
    "streams": "RRN_",
    "logs": "axhub.access",
    "metrics": "axhub_turns",
    "traces": "execute_tool",
    "database": "RRN_",
    "Redis dumps": "axhub:vault",
}
_BATCH_CHARS = 500_000
_ESCAPE = re.compile(r"\\+u([0-9a-fA-F]{4})")
_PHONE = re.compile(r"01(?=(0\d{8}))")


@dataclass
class Place:
    chars: int = 0
    has_sign: bool = False
    found: set[str] = field(default_factory=set)


class Search:
    """`phones` holds digits alone. It may grow, as long as each is added before it is used."""

    def __init__(self, values: Collection[str], phones: Collection[str]) -> None:
        self._values = {_bare(value): value for value in values}
        self._phones = phones
        self._places = {name: Place() for name in SIGNS}
        self._batches: dict[str, set[str]] = {name: set() for name in SIGNS}
        self._sizes = dict.fromkeys(SIGNS, 0)
        self._lock = threading.Lock()

    def add(self, place: str, text: str) -> None:
        with self._lock:
            if text not in self._batches[place]:
                self._batches[place].add(text)
                self._sizes[place] += len(text)
            if self._sizes[place] > _BATCH_CHARS:
                self._search(place)

    def finish(self) -> dict[str, Place]:
        with self._lock:
            for place in SIGNS:
                self._search(place)
        return self._places

    def _search(self, name: str) -> None:
        place, text = self._places[name], "\n".join(self._batches[name])
        self._batches[name], self._sizes[name] = set(), 0
        place.chars += len(text)
        place.has_sign |= SIGNS[name] in text
        text = _bare(_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text))
        place.found.update(value for bare, value in self._values.items() if bare in text)
        numbers = (f"01{rest}" for rest in _PHONE.findall(text))
        place.found.update(number for number in numbers if number in self._phones)


def _bare(text: str) -> str:
    return unicodedata.normalize("NFKC", text).replace("-", "").replace(".", "").replace(" ", "")
