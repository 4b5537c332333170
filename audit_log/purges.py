"""Retention. Each purge leaves a record in the chain, from which verification goes on."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import takewhile
from typing import Any

import sqlalchemy as sa

from audit_log.chain import (
    HOUR_MS,
    NO_SEQ,
    ORIGIN,
    Chain,
    Link,
    clock_readings,
    hold_still,
    milliseconds,
    moment_of,
    newest_link,
    records,
)
from audit_log.clock import DAY_MS, PROBATION_MS, Reading, readings
from audit_log.events import TRANSCRIPT_ACTIONS, Action, AuditEvent
from audit_log.links import remove_from_index
from audit_log.log import AuditLog
from hub_core.caller import Attribution
from hub_core.errors import ConflictError
from hub_core.masked import Facts
from hub_core.wire import WireModel

# A literal, because PostgreSQL cannot match two bound parameters in SELECT and GROUP BY.
_DAY = records.c.at // sa.literal_column(str(DAY_MS), sa.BigInteger)

_BATCH = 5000
RECORDS, TRANSCRIPTS = "records", "transcripts"


@dataclass(frozen=True)
class Cutoff:
    as_of: datetime
    before: datetime
    through: int
    """Every record up to this `seq` is older than the cutoff."""

    @classmethod
    def of(cls, db: sa.Connection, history: Sequence[Reading], now: int, days: int) -> "Cutoff":
        # Round to whole days, so that purges add a few records a day rather than every hour.
        before = (now // DAY_MS - days) * DAY_MS
        # A record is older than any reading after it, whatever its own date says.
        sound = (one for one in history if one.doubt is None)
        old = takewhile(lambda one: max(one.wall, one.believed) < before, sound)
        vouched = max((one.seq for one in old), default=0)
        # A record is no older than those before it. The `+ 0` makes the database scan by `seq`.
        young = sa.select(records.c.seq).where(records.c.seq > vouched, records.c.at + 0 >= before)
        # Read the newest `seq` first, or a record added between the queries would pass for old.
        newest = newest_link(db).seq
        first = db.scalar(young.order_by(records.c.seq).limit(1))
        return cls(moment_of(now), moment_of(before), first - 1 if first else newest)


@dataclass(frozen=True)
class Age:
    """Tells which rows of another table are old, by their own dates."""

    before: datetime
    backdated_days: Sequence[int] = ()
    """Days, since 1970, that a clock which was behind has put on young records."""

    @classmethod
    def of(cls, db: sa.Connection, cutoff: Cutoff) -> "Age":
        backdated = records.c.seq > cutoff.through, records.c.at < milliseconds(cutoff.before)
        return cls(cutoff.before, db.scalars(sa.select(_DAY).where(*backdated).distinct()).all())

    def covers(self, dated: sa.ColumnElement[datetime]) -> sa.ColumnElement[bool]:
        starts = (day * DAY_MS for day in self.backdated_days)
        # A row is dated a little before or after its record.
        spared = (
            dated.between(moment_of(start - HOUR_MS), moment_of(start + DAY_MS + HOUR_MS))
            for start in starts
        )
        return sa.and_(dated < self.before, *map(sa.not_, spared))


class HeldPurge(WireModel):
    clock: datetime
    believed: datetime
    hours_left: int
    """Hours that the hubs must still run before the wall clock is believed."""

    @property
    def message(self) -> str:
        return (
            f"A purge is held back: the hub's clock said {self.clock:%Y-%m-%d}, and its running "
            f"time says {self.believed:%Y-%m-%d}. If the clock is wrong, correct it. Otherwise "
            f"it is believed after {self.hours_left} more hours of running."
        )


def held_purge(db: sa.Connection, chain: Chain) -> HeldPurge | None:
    """Why retention is waiting, as of the last clock reading. None if it is not."""
    # A log of version 0.1.0 can be verified before any hub has migrated it.
    history = readings(db, chain) if sa.inspect(db).has_table(clock_readings.name) else []
    if not (history and (last := history[-1]).is_holding and (doubt := last.doubt)):
        return None
    hours_left = -((last.running - doubt.since - PROBATION_MS) // HOUR_MS)
    return HeldPurge(
        clock=moment_of(last.wall), believed=moment_of(last.believed), hours_left=hours_left
    )


class _PurgeFacts(Facts):
    as_of: datetime
    before: datetime
    removed: int


@dataclass(frozen=True)
class Purged:
    """The last record that was purged, and the last whose transcript may have been."""

    records: Link
    transcripts: Link

    @classmethod
    def so_far(cls, db: sa.Connection) -> "Purged":
        """How far purges reached, by the log's own records. Reliable only if the chain verifies."""
        furthest = {RECORDS: ORIGIN, TRANSCRIPTS: ORIGIN}
        for stored in db.scalars(sa.select(records.c.detail).filter_by(action=Action.AUDIT_PURGED)):
            with suppress(ValueError, KeyError, TypeError):
                detail = json.loads(stored)
                link = Link(*detail["through"])
                furthest[detail["code"]] = max(furthest[detail["code"]], link)
        return cls(furthest[RECORDS], furthest[TRANSCRIPTS])


async def purge_records(audit: AuditLog, cutoff: Cutoff, batch_size: int = _BATCH) -> None:
    await _purge(audit, RECORDS, cutoff, batch_size)


async def purge_transcripts(audit: AuditLog, cutoff: Cutoff, batch_size: int = _BATCH) -> None:
    await _purge(audit, TRANSCRIPTS, cutoff, batch_size)


def purge_event(what: str, cutoff: Cutoff, removed: int, last: Link | None = None) -> AuditEvent:
    facts = _PurgeFacts(as_of=cutoff.as_of, before=cutoff.before, removed=removed)
    return AuditEvent(
        action=Action.AUDIT_PURGED,
        code=what,
        through=(last.seq, last.hash) if last else None,
        facts=facts.to_masked(),
    )


def purged_as_of(row: Mapping[Any, Any]) -> int:
    """The time that a purge went by. Version 0.1.0 went by the clock that dated its record."""
    facts = json.loads(row["detail"]).get("facts")
    return milliseconds(_PurgeFacts.model_validate(facts).as_of) if facts else int(row["at"])


async def _purge(audit: AuditLog, what: str, cutoff: Cutoff, batch_size: int) -> None:
    next_batch = partial(_next_batch, audit, what, cutoff.through, batch_size)
    while batch := await audit.database.read(next_batch):
        await _remove(audit, what, cutoff, *batch)


def _next_batch(
    audit: AuditLog, what: str, through: int, size: int, db: sa.Connection
) -> tuple[int, Link] | None:
    hold_still(db)
    purged = Purged.so_far(db)
    done = (purged.records if what == RECORDS else max(purged.records, purged.transcripts)).seq
    # Size the batch by counting records: a restored backup leaves a gap in their numbers.
    following = sa.select(records.c.seq).where(records.c.seq > done).order_by(records.c.seq)
    end = db.scalar(following.offset(size - 1).limit(1)) or NO_SEQ
    earlier = records.alias()
    due = sa.select(records).where(
        records.c.seq.between(done + 1, min(end, through)),
        # The first record after a gap cannot be verified, so no batch ends on it.
        (records.c.seq == done + 1) | sa.exists().where(earlier.c.seq == records.c.seq - 1),
    )
    if what == TRANSCRIPTS:
        # Without this, each purge's own record would give the next purge work to do.
        due = due.where(records.c.action.in_(TRANSCRIPT_ACTIONS) | (records.c.seq >= end - 1))
    last = db.execute(due.order_by(records.c.seq.desc()).limit(1)).mappings().first()
    if last is None:
        return None
    previous = db.scalar(sa.select(records.c.hash).where(records.c.seq == last["seq"] - 1))
    # Backdating one record must not make the hub itself delete all that came before it.
    if audit.chain.hash_of(last, previous or purged.records.hash) != last["hash"]:
        raise ConflictError("AUDIT_BROKEN", f"Record {last['seq']} does not verify.")
    return done, Link(last["seq"], last["hash"])


async def _remove(audit: AuditLog, what: str, cutoff: Cutoff, done: int, last: Link) -> None:
    def remove(db: sa.Connection) -> list[AuditEvent]:
        in_batch = records.c.seq.between(done + 1, last.seq)
        if what == RECORDS:
            remove_from_index(db, done + 1, last.seq)
            removed = db.execute(sa.delete(records).where(in_batch)).rowcount
            return [purge_event(what, cutoff, removed, last)] if removed else []
        has_text = records.c.action.in_(TRANSCRIPT_ACTIONS) & records.c.text.is_not(None)
        emptied = db.execute(sa.update(records).where(in_batch, has_text).values(text=None))
        return [purge_event(what, cutoff, emptied.rowcount, last)]

    await audit.record_outcome(Attribution.of_the_hub(), remove)
