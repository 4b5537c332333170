"""A conversation's values at one moment, with the index that finds them in a text."""

from collections.abc import Callable, Iterable, Iterator

from pii_gateway.detection.known import KnownValues
from pii_gateway.detection.layered import LayeredMap
from pii_gateway.detection.values import is_plausible
from pii_gateway.vault.entries import Entries, Entry

Indexer = Callable[[Iterable[tuple[str, str]]], KnownValues]


class Held(LayeredMap[str, Entry]):
    """Its values never change once it is made, so requests and threads may share one."""

    def __init__(self, entries: Iterable[Entry] = (), earlier: "Held | None" = None) -> None:
        """The values of `earlier`, with these entries in place of any for the same tokens."""
        super().__init__(earlier)
        newest = {entry.token: entry for entry in entries}
        spelled_anew = [
            entry
            for token, entry in newest.items()
            if (before := self.get(token)) is None or before.value != entry.value
        ]
        self.update(newest)
        known, waiting = (None, ()) if earlier is None else earlier._index
        # One attribute holds both, so that no thread sees an index with another's backlog.
        self._index: tuple[KnownValues | None, tuple[Entry, ...]]
        self._index = (known, (*waiting, *spelled_anew))

    @property
    def unindexed(self) -> int:
        """How many values `known` has yet to index."""
        return len(self._index[1])

    def known(self, index: Indexer) -> KnownValues:
        known, waiting = self._index
        if known is None or waiting:
            known = index(sought(waiting)) if known is None else known.extended(sought(waiting))
            self._index = (known, ())
        return known


def sought(entries: Iterable[Entry]) -> Iterator[tuple[str, str]]:
    """The kinds and values that are worth looking for in other texts."""
    values = ((entry.kind, entry.value) for entry in entries)
    return (value for value in values if is_plausible(*value))


def changed_since(held: Entries, earlier: Entries) -> dict[str, Entry]:
    """The entries that `earlier` lacks, or holds with other sightings.

    For two states of one large conversation, it seldom needs to look at the other entries.
    """
    tokens = held.keys_that_may_differ(earlier) if isinstance(held, LayeredMap) else held
    pairs = ((held[token], earlier.get(token)) for token in tokens)
    return {now.token: now for now, then in pairs if now is not then and now != then}
