"""Retention. Each purge leaves a record in the chain, from which verification goes on."""

import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from audit_log.chain import ORIGIN, Link
from audit_log.events import TRANSCRIPT_ACTIONS, Action, AuditEvent
from audit_log.log import AuditLog
from audit_log.periods import NO_SEQ
from audit_log.rows import milliseconds
from audit_log.tables import records, subjects
from hub_core.caller import Attribution
from hub_core.errors import ConflictError

_BATCH = 5000
_RECORDS, _TRANSCRIPTS = "records", "transcripts"


@dataclass(frozen=True)
class Purged:
    """The last record that has gone, and the last whose transcript may have."""

    records: Link
    transcripts: Link

    @classmethod
    def so_far(cls, db: sa.Connection) -> "Purged":
        """As the log's own records say. They are to be believed only if the chain verifies."""
        furthest = {_RECORDS: ORIGIN, _TRANSCRIPTS: ORIGIN}
        for stored in db.scalars(sa.select(records.c.detail).filter_by(action=Action.AUDIT_PURGED)):
            with suppress(ValueError, KeyError, TypeError):
                detail = json.loads(stored)
                link = Link(*detail["through"])
                furthest[detail["code"]] = max(furthest[detail["code"]], link)
        return cls(furthest[_RECORDS], furthest[_TRANSCRIPTS])


async def purge_records(audit: AuditLog, before: datetime) -> None:
    await _purge(audit, _RECORDS, before)


async def purge_transcripts(audit: AuditLog, before: datetime) -> None:
    await _purge(audit, _TRANSCRIPTS, before)


async def _purge(audit: AuditLog, what: str, before: datetime) -> None:
    while batch := await audit.database.read(lambda db: _next_batch(audit, db, what, before)):
        await _remove(audit, what, *batch)


def _next_batch(
    audit: AuditLog, db: sa.Connection, what: str, before: datetime
) -> tuple[int, Link] | None:
    purged = Purged.so_far(db)
    done = (purged.records if what == _RECORDS else max(purged.records, purged.transcripts)).seq
    # Counted in records, since a restored backup leaves a gap in their numbers.
    following = sa.select(records.c.seq).where(records.c.seq > done).order_by(records.c.seq)
    end = db.scalar(following.offset(_BATCH - 1).limit(1)) or NO_SEQ
    earlier = records.alias()
    due = sa.select(records).where(
        records.c.seq.between(done + 1, end),
        records.c.at < milliseconds(before),
        # The first record after a gap cannot be verified, so no batch ends on it.
        (records.c.seq == done + 1) | sa.exists().where(earlier.c.seq == records.c.seq - 1),
    )
    if what == _TRANSCRIPTS:
        # Or each purge's own record would give the next one something to do.
        due = due.where(records.c.action.in_(TRANSCRIPT_ACTIONS) | (records.c.seq >= end - 1))
    last = db.execute(due.order_by(records.c.seq.desc()).limit(1)).mappings().first()
    if last is None:
        return None
    previous = db.scalar(sa.select(records.c.hash).where(records.c.seq == last["seq"] - 1))
    # Backdating one record must not make the hub itself delete all that came before it.
    if audit.chain.hash_of(last, previous or purged.records.hash) != last["hash"]:
        raise ConflictError("AUDIT_BROKEN", f"Record {last['seq']} does not verify.")
    return done, Link(last["seq"], last["hash"])


async def _remove(audit: AuditLog, what: str, done: int, last: Link) -> None:
    def remove(db: sa.Connection) -> bool:
        in_batch = records.c.seq.between(done + 1, last.seq)
        if what == _RECORDS:
            db.execute(sa.delete(subjects).where(subjects.c.seq.between(done + 1, last.seq)))
            return db.execute(sa.delete(records).where(in_batch)).rowcount > 0
        has_transcript = records.c.action.in_(TRANSCRIPT_ACTIONS)
        db.execute(sa.update(records).where(in_batch, has_transcript).values(text=None))
        return True

    event = AuditEvent(action=Action.AUDIT_PURGED, code=what, through=(last.seq, last.hash))
    await audit.record_change(Attribution.of_the_hub(), event, remove)
