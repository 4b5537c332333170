"""What any trust registry must do, and the one in the hub's own database."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import StrEnum
from typing import Any, Protocol

import sqlalchemy as sa

from gateway.tables import trust_records as table
from hub_core.errors import ConflictError, NotFoundError, UnavailableError
from hub_core.manifest import ToolManifest, canonical_hash
from hub_core.masked import Facts
from hub_core.stores.batching import Batcher
from hub_core.stores.database import Database, insert_if_absent
from hub_core.stores.statements import Precompiled

_ALL = Precompiled(sa.select(table))
_ONE = Precompiled(
    sa.select(table).filter_by(publisher=sa.bindparam("publisher"), name=sa.bindparam("name"))
)
_FEW_RECORDS = 100
_COLUMNS = table.c.keys()


class Pin(Facts):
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
    """Incremented by every change, so that a decision can name the state that was reviewed."""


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


class SqlTrustRegistry:
    label = "database"

    def __init__(self, database: Database) -> None:
        self._database = database
        self._gets = Batcher(self._get_each)
        self._last_read: tuple[Sequence[Sequence[Any]], list[TrustRecord]] = ((), [])

    async def get(self, publisher: str, name: str) -> TrustRecord | None:
        """Reads without a cache, so a revocation on any replica blocks the very next call."""
        with _failing_closed():
            return await self._gets.ask((publisher, name))

    async def records(self) -> list[TrustRecord]:
        """Reads every row each time, and parses them only if one has changed."""
        database, is_small = self._database, len(self._last_read[0]) <= _FEW_RECORDS
        with _failing_closed():
            read = database.look_up if is_small else database.read
            rows = await read(lambda db: _ALL.rows(db, {}))
        if rows != self._last_read[0]:
            self._last_read = (rows, [*map(_record, rows)])
        return self._last_read[1].copy()

    async def register(self, pin: Pin, revision: int) -> TrustRecord:
        values = dict(pin) | {"approved": False}
        if revision:
            return await self._change(pin.publisher, pin.name, values, revision=revision)
        record = TrustRecord(**dict(pin), approved=False, revoked=False, revision=1)
        if not await self._database.write(lambda db: insert_if_absent(db, table, dict(record))):
            raise stale_review()
        return record

    async def approve(self, publisher: str, name: str, version: str, revision: int) -> TrustRecord:
        return await self._change(
            publisher, name, {"approved": True}, version=version, revision=revision
        )

    async def revoke(self, publisher: str, name: str) -> TrustRecord:
        return await self._change(publisher, name, {"revoked": True})

    async def restore(self, publisher: str, name: str, version: str, revision: int) -> TrustRecord:
        return await self._change(
            publisher, name, {"revoked": False}, version=version, revision=revision
        )

    async def _change(
        self, publisher: str, name: str, values: Mapping[str, Any], **reviewed: str | int
    ) -> TrustRecord:
        update = (
            sa.update(table)
            .filter_by(publisher=publisher, name=name, **reviewed)
            .values(**values, revision=table.c.revision + 1)
            .returning(table)
        )

        def write(db: sa.Connection) -> TrustRecord:
            row = db.execute(update).mappings().one_or_none()
            if row is None:
                raise stale_review() if _get(db, publisher, name) else no_such_tool()
            return TrustRecord(**row)

        return await self._database.write(write)

    async def _get_each(self, keys: list[tuple[str, str]]) -> list[TrustRecord | None]:
        found = await self._database.look_up(lambda db: {key: _get(db, *key) for key in set(keys)})
        return [found[key] for key in keys]


def approved_record(pin: Pin, revision: int) -> TrustRecord:
    """What follows the record of that revision, once the pin is approved."""
    return TrustRecord(**dict(pin), approved=True, revoked=False, revision=revision + 1)


def replace_all(db: sa.Connection, records: Iterable[TrustRecord]) -> bool:
    """Writes each record over the revision before its own. On False, the caller must roll back."""

    def replace(record: TrustRecord) -> bool:
        if record.revision == 1:
            return insert_if_absent(db, table, dict(record))
        earlier = sa.update(table).filter_by(
            publisher=record.publisher,
            name=record.name,
            revision=record.revision - 1,
            revoked=record.revoked,
        )
        return db.execute(earlier.values(dict(record))).rowcount == 1

    return all(map(replace, records))


@contextmanager
def _failing_closed() -> Iterator[None]:
    try:
        yield
    except UnavailableError:
        reason = "The trust registry cannot be read."
        raise UnavailableError("TRUST_REGISTRY_UNAVAILABLE", reason) from None


def _get(db: sa.Connection, publisher: str, name: str) -> TrustRecord | None:
    rows = _ONE.rows(db, {"publisher": publisher, "name": name})
    return _record(rows[0]) if rows else None


def _record(row: Sequence[Any]) -> TrustRecord:
    return TrustRecord(**dict(zip(_COLUMNS, row, strict=True)))
