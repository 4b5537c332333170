"""The vault's keys: a ring that encrypts and can rotate, and fixed keys that name things."""

import hashlib
import hmac
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from hub_core.tokens import SUFFIX_LENGTH, Kind
from pii_gateway.detection.values import canonical
from pii_gateway.vault.entries import Entry

_KEY_ID_BYTES = 4
_NONCE_BYTES = 12
_BASE32 = "abcdefghijklmnopqrstuvwxyz234567"
_SHIFTS = range(35, -1, -5)[:SUFFIX_LENGTH]


def keyed_digest(key: bytes, *parts: str | int) -> bytes:
    # JSON keeps the parts apart: ("ab", "c") and ("a", "bc") differ.
    return hmac.digest(key, json.dumps(parts).encode(), "sha256")


class KeyRing:
    """AES-256-GCM. The first key encrypts; every key decrypts."""

    def __init__(self, keys: Sequence[bytes]) -> None:
        self._ciphers = {hashlib.sha256(key).digest()[:_KEY_ID_BYTES]: AESGCM(key) for key in keys}
        self._current = next(iter(self._ciphers))

    def seal(self, plain: bytes, bound_to: str) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        sealed = self._ciphers[self._current].encrypt(nonce, plain, bound_to.encode())
        return self._current + nonce + sealed

    def open(self, sealed: bytes, bound_to: str) -> bytes | None:
        """None for a retired key, a forgery and a moved ciphertext alike."""
        key_id, rest = sealed[:_KEY_ID_BYTES], sealed[_KEY_ID_BYTES:]
        try:
            cipher = self._ciphers[key_id]
            return cipher.decrypt(rest[:_NONCE_BYTES], rest[_NONCE_BYTES:], bound_to.encode())
        except (KeyError, InvalidTag, ValueError):
            return None


class TokenDigests:
    """`keyed_digest` for the many values of one conversation. Their common start is hashed once."""

    def __init__(self, key: bytes, principal: str, conversation: str) -> None:
        start = json.dumps([principal, conversation, "token"]).removesuffix("]")
        self._begun = hmac.new(key, start.encode(), "sha256")

    def of(self, kind: str, identity: str, attempt: int) -> bytes:
        digest = self._begun.copy()
        digest.update(f", {json.dumps(kind)}, {json.dumps(identity)}, {attempt}]".encode())
        return digest.digest()


def token_suffix(digest: bytes) -> str:
    """The digest's first bits in Base32. `base64` takes longer over it than the digest itself."""
    bits = int.from_bytes(digest[:5])
    return "".join([_BASE32[bits >> shift & 31] for shift in _SHIFTS])


@dataclass(frozen=True)
class CustomerReferences:
    """Names a customer in records that outlive the tokens, without holding the RRN."""

    key: bytes = field(repr=False)

    def of(self, rrn: str) -> str:
        return keyed_digest(self.key, "customer", canonical(Kind.RRN, rrn))[:16].hex()

    def of_record(self, kind: str, number: str) -> str:
        return keyed_digest(self.key, "record", kind, number)[:16].hex()

    def among(self, entries: Iterable[Entry]) -> tuple[str, ...]:
        return tuple(self.of(entry.value) for entry in entries if entry.kind == Kind.RRN)
