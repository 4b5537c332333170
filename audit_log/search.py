"""Finds records by who, whose data, what and when."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta, timezone
from typing import Annotated, Any, Self

import sqlalchemy as sa
from pydantic import AfterValidator, StringConstraints, model_validator

from audit_log.chain import Chain, milliseconds, record_of, records
from audit_log.events import Action, AuditRecord
from audit_log.links import linked_subjects, seqs_of
from audit_log.log import AuditLog
from hub_core.decision import Decision
from hub_core.errors import ConflictError
from hub_core.trace import ID_PATTERN
from hub_core.wire import StrictModel

KST = timezone(timedelta(hours=9))
HOUR_MS = 60 * 60 * 1000
NO_SEQ = 2**63 - 1
"""A `seq` higher than any record's."""

# The `+ 0` keeps the database from choosing the index of the wrong column.
AT = records.c.at + 0
_ENDS = sa.select(sa.func.min(records.c.seq + 0), sa.func.max(records.c.seq + 0))


def _in_korea(moment: datetime) -> datetime:
    aware = moment if moment.tzinfo else moment.replace(tzinfo=KST)
    # The range is checked in Korean time, so a value still passes after it is converted.
    if not datetime(2000, 1, 1, tzinfo=KST) <= aware < datetime(3000, 1, 1, tzinfo=KST):
        raise ValueError("the year must be from 2000 to 2999")
    return aware.astimezone(KST)


Moment = Annotated[datetime, AfterValidator(_in_korea)]
"""Korean time, unless it names another zone."""


class Period(StrictModel):
    since: Moment | None = None
    until: Moment | None = None
    """The first moment that is left out."""

    @model_validator(mode="after")
    def _runs_forwards(self) -> Self:
        if self.since and self.until and self.since >= self.until:
            raise ValueError("the period must end after it begins")
        return self

    def seqs(self, db: sa.Connection) -> range:
        """The period's range of `seq`. It may include other records, if a clock was corrected."""
        if not (self.since or self.until):
            return range(NO_SEQ)
        first, last = db.execute(_ENDS.where(*self.dated(records.c.at))).one()
        return range(0) if first is None else range(first, last + 1)

    def dated(self, at: sa.ColumnElement[int] = AT) -> Iterator[sa.ColumnElement[bool]]:
        if self.since:
            yield at >= milliseconds(self.since)
        if self.until:
            yield at < milliseconds(self.until)


_Name = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^[^\x00-\x1f]+$")
]
_Id = Annotated[str, StringConstraints(strip_whitespace=True, pattern=f"^{ID_PATTERN}$")]
_Bound = int | sa.BindParameter[int]


class Filter(Period):
    trace_id: _Id | None = None
    principal: _Name | None = None
    subject: Annotated[_Id, AfterValidator(str.lower)] | None = None
    """A keyed reference to a customer."""
    tool: _Name | None = None
    action: Action | None = None
    decision: Decision | None = None

    def conditions(
        self, db: sa.Connection, start: _Bound, stop: _Bound
    ) -> Iterator[sa.ColumnElement[bool]]:
        """For the records numbered from `start` and below `stop`, as `seqs` gives them."""
        yield from self.dated()
        for name in ("principal", "tool", "action", "decision"):
            if (wanted := getattr(self, name)) is not None:
                yield records.c[name] == str(wanted)
        # Subqueries that list `seq` make the database start from these few records.
        listed: list[sa.SelectBase] = []
        if self.trace_id:
            traced = records.alias()
            is_traced = traced.c.trace_id.in_(_in_either_case(self.trace_id))
            within = traced.c.seq >= start, traced.c.seq < stop
            listed.append(sa.select(traced.c.seq).where(is_traced, *within))
        if self.subject:
            listed.append(seqs_of(db, self.subject, start, stop))
        yield from map(records.c.seq.in_, listed)
        if not listed:
            yield from (records.c.seq >= start, records.c.seq < stop)

    def count(self, db: sa.Connection, seqs: range) -> int:
        counting = sa.select(sa.func.count()).select_from(records)
        return db.scalar(counting.where(*self.conditions(db, seqs.start, seqs.stop))) or 0


async def search(
    audit: AuditLog,
    wanted: Filter,
    limit: int,
    *,
    after: int = 0,
    before: int = NO_SEQ,
    newest_first: bool = False,
    within: range | None = None,
) -> list[AuditRecord]:
    """`within` is `wanted.seqs`, from a caller who reads many pages."""

    def read(db: sa.Connection) -> list[AuditRecord]:
        seqs = wanted.seqs(db) if within is None else within
        start, stop = max(seqs.start, min(after + 1, NO_SEQ)), min(seqs.stop, before)
        order = records.c.seq.desc() if newest_first else records.c.seq.asc()
        # The numbers first, which an index alone can give. Asked for whole rows, PostgreSQL may
        # walk the table in the hope of an early match.
        numbers = sa.select(records.c.seq).where(*wanted.conditions(db, start, stop))
        found = db.scalars(numbers.order_by(order).limit(limit)).all()
        query = sa.select(records).where(records.c.seq.in_(found)).order_by(order)
        return _linked(db, [_readable(row, audit.chain) for row in db.execute(query).mappings()])

    return await audit.database.read(read)


async def records_of_call(audit: AuditLog, trace_id: str, call_id: str) -> list[AuditRecord]:
    query = sa.select(records).where(
        records.c.trace_id == trace_id, records.c.detail.contains(call_id)
    )
    rows = await audit.database.read(
        lambda db: db.execute(query.order_by(records.c.seq)).mappings().all()
    )
    return [record_of(row, audit.chain) for row in rows]


def names_in(db: sa.Connection, column: str, most: int) -> list[str]:
    """The first people or tools of the log, by name. It hops through the index."""
    following = sa.select(sa.func.min(records.c[column]))
    following = following.where(records.c[column] > sa.bindparam("last"))
    names = [""]
    while len(names) <= most and (name := db.scalar(following, {"last": names[-1]})):
        names.append(name)
    return names[1:]


def has_name(db: sa.Connection, column: str, name: str) -> bool:
    return bool(db.scalar(sa.select(sa.exists().where(records.c[column] == name))))


def unreadable(seq: int) -> ConflictError:
    return ConflictError("AUDIT_BROKEN", f"Record {seq} cannot be read. Verify the log.")


def _in_either_case(trace_id: str) -> list[str]:
    """A caller's trace id is recorded as they wrote it."""
    return sorted({trace_id, trace_id.lower(), trace_id.upper()})


def _linked(db: sa.Connection, found: list[AuditRecord]) -> list[AuditRecord]:
    if not (seqs := [record.seq for record in found if record.items]):
        return found
    linked = linked_subjects(db, seqs)
    return [
        record.model_copy(update={"linked_subjects": tuple(sorted(further))})
        if (further := linked[record.seq].difference(record.subjects or ()))
        else record
        for record in found
    ]


def _readable(row: Mapping[Any, Any], chain: Chain) -> AuditRecord:
    try:
        return record_of(row, chain)
    except (ValueError, TypeError):
        raise unreadable(row["seq"]) from None
