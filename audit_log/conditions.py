"""The conditions that searches and flags share: when, and whose doing."""

from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from typing import Annotated, Self

import sqlalchemy as sa
from pydantic import AfterValidator, model_validator

from audit_log.chain import NO_SEQ, milliseconds, records
from audit_log.links import delegations, has_delegations
from hub_core.wire import StrictModel, compact

KST = timezone(timedelta(hours=9))
_EARLIEST, _LATEST = datetime(2000, 1, 1, tzinfo=KST), datetime(3000, 1, 1, tzinfo=KST)

Condition = sa.ColumnElement[bool]

# The `+ 0` keeps the database from choosing the index of the wrong column.
AT = records.c.at + 0
HAS_A_DATE = AT.between(0, milliseconds(_LATEST))
"""False where a record's time has been damaged."""
_ENDS = sa.select(sa.func.min(records.c.seq + 0), sa.func.max(records.c.seq + 0))


def _in_korea(moment: datetime) -> datetime:
    aware = moment if moment.tzinfo else moment.replace(tzinfo=KST)
    # The range is checked in Korean time, so a value still passes after it is converted.
    if not _EARLIEST <= aware < _LATEST:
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

    @property
    def times(self) -> range:
        """The values of `at` that fall in the period."""
        return range(
            milliseconds(self.since) if self.since else 0, milliseconds(self.until or _LATEST)
        )

    def seqs(self, db: sa.Connection) -> range:
        """The period's range of `seq`. It may include other records, if a clock was corrected."""
        if not (self.since or self.until):
            return range(NO_SEQ)
        first, last = db.execute(_ENDS.where(*self.dated(records.c.at))).one()
        return range(0) if first is None else range(first, last + 1)

    def dated(self, at: sa.ColumnElement[int] = AT) -> Iterator[Condition]:
        if self.since:
            yield at >= milliseconds(self.since)
        if self.until:
            yield at < milliseconds(self.until)


def numbered(seqs: range, seq: sa.ColumnElement[int] = records.c.seq) -> list[Condition]:
    return [seq >= seqs.start, seq < seqs.stop]


def done_for(db: sa.Connection, person: str, seqs: range) -> list[Condition]:
    """What agents did on a person's behalf. No record of the person's own meets these."""
    by_another = records.c.principal != person
    if not has_delegations(db):
        names_them = records.c.detail.contains(f'"onBehalfOf":{compact(person)}', autoescape=True)
        return [by_another, names_them, *numbered(seqs)]
    theirs = sa.select(delegations.c.seq).where(
        delegations.c.principal == person, *numbered(seqs, delegations.c.seq)
    )
    return [by_another, records.c.seq.in_(theirs)]
