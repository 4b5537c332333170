"""Appends records to the chain durably, many to a commit."""

import asyncio
from collections.abc import Callable, Sequence

import sqlalchemy as sa

from audit_log.chain import ORIGIN, Chain, Link, newest_link
from audit_log.events import AuditEvent
from audit_log.rows import Draft
from audit_log.tables import records, subjects
from hub_core.caller import Attribution
from hub_core.database import Database
from hub_core.errors import UnavailableError
from hub_core.logs import get_logger
from hub_core.wire import JsonObject

log = get_logger("audit")

_TAKE_TURNS = sa.select(sa.func.pg_advisory_xact_lock(0x41584155))
_ADD_RECORDS, _ADD_SUBJECTS = sa.insert(records), sa.insert(subjects)


class AuditLog:
    def __init__(self, database: Database, chain: Chain, reached: Link = ORIGIN) -> None:
        """`reached` is a link that the log is known to have held: the last checkpoint."""
        self.database = database
        self.chain = chain
        self._reached = reached
        self._waiting: list[tuple[list[Draft], asyncio.Future[bool]]] = []
        self._writer: asyncio.Task[None] | None = None

    async def record(self, who: Attribution, *events: AuditEvent) -> None:
        """Returns once the records are on disk. If it raises, the caller must not go on."""
        written: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._waiting.append(([Draft.of(who, event, self.chain) for event in events], written))
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write_waiting())
        if not await asyncio.shield(written):
            raise UnavailableError("AUDIT_UNAVAILABLE", "The audit log cannot be written.")

    async def record_change(
        self, who: Attribution, event: AuditEvent, change: Callable[[sa.Connection], bool]
    ) -> bool:
        """Commits a change with its record, or neither. `change` says if it changed anything."""
        draft = Draft.of(who, event, self.chain)
        link = await self.database.write(
            lambda db: self._append(db, [draft]) if change(db) else None
        )
        self._reached = max(self._reached, link or ORIGIN)
        return link is not None

    async def aclose(self) -> None:
        if self._writer is not None:
            await self._writer

    async def _write_waiting(self) -> None:
        # Whatever arrives during one commit shares the next, so load does not multiply fsyncs.
        while self._waiting:
            batch, self._waiting = self._waiting, []
            succeeded = await self._commit([draft for drafts, _ in batch for draft in drafts])
            for _, written in batch:
                written.set_result(succeeded)

    async def _commit(self, drafts: list[Draft]) -> bool:
        try:
            link = await self.database.write(lambda db: self._append(db, drafts))
        except Exception:
            log.exception("audit records were not written")
            return False
        self._reached = max(self._reached, link)
        return True

    def _append(self, db: sa.Connection, drafts: Sequence[Draft]) -> Link:
        if db.dialect.name == "postgresql":
            db.execute(_TAKE_TURNS)
        # If the tail has been cut off, going on from where it was leaves the gap there to find.
        link = max(self._reached, newest_link(db))
        rows, indexed = [], []
        for draft in drafts:
            row: JsonObject = draft.columns | {
                "seq": link.seq + 1,
                "at": max(draft.columns["at"], link.at),
            }
            row["hash"] = self.chain.hash_of(row, link.hash)
            link = Link(row["seq"], row["hash"], row["at"])
            rows.append(row)
            indexed += [{"seq": link.seq, "subject": subject} for subject in draft.subjects]
        db.execute(_ADD_RECORDS, rows)
        if indexed:
            db.execute(_ADD_SUBJECTS, indexed)
        return link
