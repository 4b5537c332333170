"""Remembers short texts in which nothing was found, since labels and codes come again and again."""

import secrets
from hashlib import blake2b

from pii_gateway.detection.dates import this_year

_LONGEST = 200


class CleanTexts:
    """Holds no text: only digests, under a random key that never leaves the process.

    Threads may share one. A race between them costs one more scan at worst.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._key = secrets.token_bytes(16)
        self._digests: set[bytes] = set()

    def digest(self, text: str, cue: str) -> bytes | None:
        """None for a text that is not to be remembered."""
        if not self._capacity or len(text) + len(cue) > _LONGEST:
            return None
        # Whether a date is old enough to be a birth date depends on the year.
        message = f"{this_year()} {len(cue)} {cue}{text}".encode("utf-8", "surrogatepass")
        return blake2b(message, key=self._key, digest_size=16).digest()

    def __contains__(self, digest: bytes | None) -> bool:
        return digest in self._digests

    def __len__(self) -> int:
        return len(self._digests)

    def add(self, digest: bytes) -> None:
        if len(self._digests) >= self._capacity:
            self._digests.clear()
        self._digests.add(digest)
