"""Writes a record again. The commit that seemed to fail may have lost only its answer."""

import sqlalchemy as sa

from audit_log.events import AuditEvent
from audit_log.log import _TAKE_TURNS, AuditLog
from audit_log.rows import Draft
from audit_log.tables import records
from hub_core.caller import Attribution


async def record_once(log: AuditLog, who: Attribution, event: AuditEvent) -> None:
    """For an event that no other equals, such as one with a call's id."""
    columns = Draft.of(who, event, log.chain).columns
    same = {name: columns[name] for name in ("trace_id", "action", "detail")}

    def is_missing(db: sa.Connection) -> bool:
        if db.dialect.name == "postgresql":
            # That commit may still be under way.
            db.execute(_TAKE_TURNS)
        return db.scalar(sa.select(records.c.seq).filter_by(**same)) is None

    await log.record_change(who, event, is_missing)
