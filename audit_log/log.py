"""Writes records durably, many to a commit, and reads them back."""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from audit_log.events import AuditEvent, AuditRecord
from audit_log.tables import records
from hub_core.caller import Attribution
from hub_core.database import Database
from hub_core.errors import UnavailableError
from hub_core.logs import get_logger

log = get_logger("audit")

Row = dict[str, Any]


class AuditLog:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: list[tuple[list[Row], asyncio.Future[bool]]] = []
        self._writer: asyncio.Task[None] | None = None

    async def record(self, who: Attribution, *events: AuditEvent) -> None:
        """Returns once the records are on disk. If it raises, the caller must not go on."""
        written: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._waiting.append(([_row(who, event) for event in events], written))
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write_waiting())
        if not await asyncio.shield(written):
            raise UnavailableError("AUDIT_UNAVAILABLE", "The audit log cannot be written.")

    async def record_change(
        self, who: Attribution, event: AuditEvent, change: Callable[[sa.Connection], bool]
    ) -> bool:
        """Commits a change with its record, or neither. `change` says if it changed anything."""

        def write(db: sa.Connection) -> bool:
            if changed := change(db):
                db.execute(sa.insert(records), [_row(who, event)])
            return changed

        return await self._database.write(write)

    async def search(self, trace_id: str | None, after: int, limit: int) -> list[AuditRecord]:
        query = sa.select(records).where(records.c.seq > after).order_by(records.c.seq).limit(limit)
        if trace_id is not None:
            query = query.where(records.c.trace_id == trace_id)
        rows = await self._database.read(lambda db: db.execute(query).mappings().all())
        return [AuditRecord.model_validate({**row, **row["detail"]}) for row in rows]

    async def aclose(self) -> None:
        if self._writer is not None:
            await self._writer

    async def _write_waiting(self) -> None:
        # Whatever arrives during one commit shares the next, so load does not multiply fsyncs.
        while self._waiting:
            batch, self._waiting = self._waiting, []
            succeeded = await self._commit([row for rows, _ in batch for row in rows])
            for _, written in batch:
                written.set_result(succeeded)

    async def _commit(self, rows: list[Row]) -> bool:
        try:
            await self._database.write(lambda db: db.execute(sa.insert(records), rows))
        except Exception:
            log.exception("audit records were not written")
            return False
        return True


def _row(who: Attribution, event: AuditEvent) -> Row:
    detail = who.to_json() | event.to_json()
    return {
        "at": datetime.now(UTC),
        "trace_id": detail.pop("traceId"),
        "principal": detail.pop("principal"),
        "action": detail.pop("action"),
        "detail": detail,
    }
