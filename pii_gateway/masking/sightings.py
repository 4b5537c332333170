"""The values that one piece of masking work starts with, and those that it meets."""

from collections.abc import Callable

from pii_gateway.detection.detector import Detector
from pii_gateway.detection.known import KnownValues
from pii_gateway.detection.layered import LayeredMap
from pii_gateway.detection.spans import Span
from pii_gateway.vault.entries import Entries, Entry, Origin, Sighting
from pii_gateway.vault.held import Held, sought

TokenNamer = Callable[[str, str, Entries], str]


class Sightings:
    """What it meets is its own until the vault has stored it: `before` never gains a value."""

    def __init__(self, detector: Detector, name_token: TokenNamer, before: Held) -> None:
        self.held = LayeredMap(before)
        self.arrived: dict[str, Entry] = {}
        self._detector = detector
        self._name_token = name_token
        self._before = before
        self._tokens: dict[tuple[str, str], str] = {}
        self._known: KnownValues | None = None
        self._unindexed: dict[str, None] = {}

    def token_of(self, kind: str, value: str) -> str:
        """The token that a canonical value has, or would be given."""
        return self._tokens.get((kind, value)) or self._name_token(kind, value, self.held)

    def add(self, kind: str, sighting: Sighting, origin: Origin) -> str:
        token = self._tokens[kind, sighting.value] = self.token_of(kind, sighting.value)
        held, arrived = self.held.get(token), self.arrived.get(token)
        if held is None:
            self.held[token] = self.arrived[token] = Entry(token, {origin: sighting})
            self._unindexed[token] = None
            return token
        earlier = held.sightings.get(origin)
        if earlier and sighting.guessed_from and not earlier.guessed_from:
            # A kind that was once certain does not become a guess again.
            sighting = Sighting(sighting.value)
        if sighting != earlier:
            self.held[token] = Entry(token, {**held.sightings, origin: sighting})
            if self.held[token].value != held.value:
                self._unindexed[token] = None
        elif arrived and origin in arrived.sightings:
            return token
        others = arrived.sightings if arrived else {}
        self.arrived[token] = Entry(token, {**others, origin: sighting})
        return token

    def find(self, text: str) -> list[Span]:
        """Where the held values appear in a text."""
        if not self.held:
            return []
        if self._known is None:
            self._known = self._before.known(self._detector.index)
        if self._unindexed:
            entries = map(self.held.__getitem__, self._detector.paced(self._unindexed))
            self._known = self._known.extended(sought(entries))
            self._unindexed = {}
        return [self._as_held(span) for span in self._detector.find_known(self._known, text)]

    def _as_held(self, known: Span) -> Span:
        # A given name is not held until it has been met.
        entry = self.held.get(self.token_of(known.kind, known.value))
        if entry is None or not entry.is_guess:
            return known
        return Span(known.start, known.end, known.kind, known.value, entry.is_bare_number, True)
