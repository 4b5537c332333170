"""What any trust registry must do, wherever it keeps its records."""

from enum import StrEnum
from typing import Protocol

from hub_core.errors import ConflictError, NotFoundError
from hub_core.manifest import ToolManifest, canonical_hash
from hub_core.wire import WireModel


class Pin(WireModel):
    publisher: str
    name: str
    version: str
    manifest_hash: str
    permissions_hash: str

    @classmethod
    def of(cls, manifest: ToolManifest) -> "Pin":
        return Pin(
            publisher=manifest.publisher,
            name=manifest.name,
            version=manifest.version,
            manifest_hash=manifest.digest(),
            permissions_hash=canonical_hash(sorted(set(manifest.permissions))),
        )


class TrustRecord(Pin):
    approved: bool
    revoked: bool
    revision: int
    """Raised by every change, so that a decision can name the state that was reviewed."""


class TrustState(StrEnum):
    TRUSTED = "trusted"
    NOT_REGISTERED = "not_registered"
    NOT_APPROVED = "not_approved"
    REVOKED = "revoked"
    WRONG_VERSION = "wrong_version"
    ALTERED = "altered"


def state_of(served: Pin, record: TrustRecord | None) -> TrustState:
    if record is None:
        return TrustState.NOT_REGISTERED
    if record.revoked:
        return TrustState.REVOKED
    if not record.approved:
        return TrustState.NOT_APPROVED
    if served.version != record.version:
        return TrustState.WRONG_VERSION
    hashes = (served.manifest_hash, served.permissions_hash)
    if hashes != (record.manifest_hash, record.permissions_hash):
        return TrustState.ALTERED
    return TrustState.TRUSTED


def stale_review() -> ConflictError:
    return ConflictError("STALE_REVIEW", "The tool has changed since that review. Look again.")


def no_such_tool() -> NotFoundError:
    return NotFoundError("TOOL_NOT_FOUND", "There is no such tool.")


class TrustReader(Protocol):
    """A failed read raises `UnavailableError`; it never passes for "not registered"."""

    async def get(self, publisher: str, name: str) -> TrustRecord | None: ...

    async def records(self) -> list[TrustRecord]: ...


class TrustRegistry(TrustReader, Protocol):
    @property
    def label(self) -> str: ...

    async def register(self, pin: Pin, revision: int) -> TrustRecord:
        """Pins a manifest, unapproved. `revision` is the current one, or 0 for a new tool."""

    async def approve(self, publisher: str, name: str, version: str, revision: int) -> TrustRecord:
        """Does not undo a revocation."""

    async def revoke(self, publisher: str, name: str) -> TrustRecord: ...

    async def restore(self, publisher: str, name: str, version: str, revision: int) -> TrustRecord:
        """Undoes a revocation, and approves nothing."""
