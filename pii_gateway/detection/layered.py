"""A mapping that is cheap to copy however large it is."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any, TypeVar

K = TypeVar("K")
V = TypeVar("V")

_MOST_RECENT = 512


class LayeredMap(Mapping[K, V]):
    """Copies share a settled layer, which never changes. Each has its own layer of recent keys.

    Threads may read and copy one that nobody writes to any more. No value may be None.
    """

    def __init__(self, source: "LayeredMap[K, V] | None" = None) -> None:
        """A copy of `source`."""
        self._settled: dict[K, V] = {} if source is None else source._settled
        self._recent: dict[K, V] = {} if source is None else source._recent.copy()
        self._length: int = 0 if source is None else source._length

    def keys_that_may_differ(self, other: object) -> Iterator[K]:
        """The keys, less those that `other` is known to hold with the same value."""
        if isinstance(other, LayeredMap) and other._settled is self._settled:
            return (key for key in self._recent | other._recent if key in self)
        return iter(self)

    def __setitem__(self, key: K, value: V) -> None:
        self._length += key not in self._recent and key not in self._settled
        self._recent[key] = value

    def update(self, more: dict[K, V]) -> None:
        """Unlike single writes, it keeps later copies cheap. Use it for a map that is shared."""
        if len(self._recent) + len(more) > _MOST_RECENT:
            self._settled, self._recent = {**self._settled, **self._recent, **more}, {}
            self._length = len(self._settled)
        else:
            for key, value in more.items():
                self[key] = value

    def get(self, key: K, default: Any = None) -> Any:
        found = self._recent.get(key)
        return self._settled.get(key, default) if found is None else found

    def __getitem__(self, key: K) -> V:
        found = self._recent.get(key)
        return self._settled[key] if found is None else found

    def __contains__(self, key: object) -> bool:
        return key in self._recent or key in self._settled

    def __iter__(self) -> Iterator[K]:
        return chain(self._settled, [key for key in self._recent if key not in self._settled])

    def __len__(self) -> int:
        return self._length
