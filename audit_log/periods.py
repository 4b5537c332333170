"""Periods, in Korean time, and the run of records that each one covers."""

from datetime import datetime, timedelta, timezone
from typing import Annotated, Self

import sqlalchemy as sa
from pydantic import AfterValidator, model_validator

from audit_log.rows import milliseconds
from audit_log.tables import records
from hub_core.wire import StrictModel

KST = timezone(timedelta(hours=9))
HOUR_MS = 60 * 60 * 1000
NO_SEQ = 2**63 - 1
"""Above every record's."""

_FIRST_FROM = (
    sa.select(records.c.seq)
    .where(records.c.at >= sa.bindparam("at"))
    .order_by(records.c.at, records.c.seq)
    .limit(1)
)


def _in_korea(moment: datetime) -> datetime:
    aware = moment if moment.tzinfo else moment.replace(tzinfo=KST)
    # Judged in Korean time, so that what passes once passes again after it is converted.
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
        return range(
            first_seq_from(db, self.since) if self.since else 0,
            first_seq_from(db, self.until) if self.until else NO_SEQ,
        )


def first_seq_from(db: sa.Connection, moment: datetime) -> int:
    return db.scalar(_FIRST_FROM, {"at": milliseconds(moment)}) or NO_SEQ
