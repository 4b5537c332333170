"""Finds records by who, whose data, what and when."""

from collections.abc import Iterator
from datetime import datetime

import sqlalchemy as sa

from audit_log.events import Action, AuditRecord
from audit_log.log import AuditLog
from audit_log.rows import milliseconds, record_of
from audit_log.tables import records, subjects
from hub_core.decision import Decision
from hub_core.wire import WireModel

NO_SEQ = 2**63 - 1
"""Above every record's."""


class Filter(WireModel):
    trace_id: str | None = None
    principal: str | None = None
    subject: str | None = None
    """A keyed reference to a customer."""
    tool: str | None = None
    action: Action | None = None
    decision: Decision | None = None
    since: datetime | None = None
    until: datetime | None = None
    """The first moment that is left out."""

    def conditions(self, db: sa.Connection) -> Iterator[sa.ColumnElement[bool]]:
        for name in ("trace_id", "principal", "tool", "action", "decision"):
            if (wanted := getattr(self, name)) is not None:
                yield records.c[name] == str(wanted)
        if self.subject is not None:
            yield records.c.seq.in_(sa.select(subjects.c.seq).filter_by(subject=self.subject))
        if self.since is not None:
            yield records.c.seq >= first_seq_from(db, self.since)
        if self.until is not None:
            yield records.c.seq < first_seq_from(db, self.until)


def first_seq_from(db: sa.Connection, moment: datetime) -> int:
    later = sa.select(records.c.seq).where(records.c.at >= milliseconds(moment))
    return db.scalar(later.order_by(records.c.at, records.c.seq).limit(1)) or NO_SEQ


async def search(
    audit: AuditLog,
    wanted: Filter,
    limit: int,
    *,
    after: int = 0,
    before: int = NO_SEQ,
    newest_first: bool = False,
) -> list[AuditRecord]:
    def read(db: sa.Connection) -> list[AuditRecord]:
        query = (
            sa.select(records)
            .where(records.c.seq > after, records.c.seq < before, *wanted.conditions(db))
            .order_by(records.c.seq.desc() if newest_first else records.c.seq)
            .limit(limit)
        )
        return [record_of(row, audit.chain) for row in db.execute(query).mappings()]

    return await audit.database.read(read)
