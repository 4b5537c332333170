"""Turns rows into the encrypted writes that Redis keeps, and back."""

import json
import secrets
from collections import defaultdict
from collections.abc import Iterable, Sequence

from pii_gateway.vault.contents import Life, Row
from pii_gateway.vault.entries import Entry, Origin, Sighting
from pii_gateway.vault.keys import KeyRing

# Whoever needs one value decrypts no more than this many.
_ROWS_PER_WRITE = 200
_ORIGINS = {origin.value: origin for origin in Origin}


def seal(ring: KeyRing, place: str, rows: Iterable[Row]) -> list[str | bytes]:
    """The batch, id, tokens and ciphertext of each write, as the `STORE` script takes them."""
    by_life: defaultdict[Life, list[Entry]] = defaultdict(list)
    for entry, life in rows:
        by_life[life].append(entry)
    writes: list[str | bytes] = []
    for life, entries in by_life.items():
        for start in range(0, len(entries), _ROWS_PER_WRITE):
            plain = {
                entry.token: [(o, s.value, s.guessed_from) for o, s in entry.sightings.items()]
                for entry in entries[start : start + _ROWS_PER_WRITE]
            }
            write_id = secrets.token_hex(16)
            sealed = ring.seal(json.dumps(plain).encode(), f"{place} {life.batch} {write_id}")
            writes += (life.batch, write_id, " ".join(plain), sealed)
    return writes


def unseal(ring: KeyRing, place: str, writes: Sequence[bytes]) -> tuple[list[Row], bool]:
    """Reads log lines, each followed by its ciphertext. Also says whether all could be opened."""
    rows: list[Row] = []
    is_whole = True
    for line, sealed in zip(writes[::2], writes[1::2], strict=True):
        _, batch, write_id = line.decode().split()
        plain = ring.open(sealed, f"{place} {batch} {write_id}")
        if plain is None:
            is_whole = False
            continue
        life = Life.of_batch(batch)
        for token, seen in json.loads(plain).items():
            sightings = {_ORIGINS[origin]: Sighting(value, guess) for origin, value, guess in seen}
            rows.append((Entry(token, sightings), life))
    return rows, is_whole
