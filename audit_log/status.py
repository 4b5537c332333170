"""What the log says of itself: how long it is, when it was last verified, who signed it off."""

from datetime import datetime

import sqlalchemy as sa

from audit_log.chain import NO_SEQ, Chain, newest_link, records
from audit_log.checkpoints import Checkpoints
from audit_log.conditions import Period
from audit_log.events import REVIEW_ACTIONS, Action, AuditRecord
from audit_log.purges import HeldPurge, held_purge
from audit_log.reading import ROWS, Reader
from audit_log.search import Filter, Selection
from hub_core.wire import WireModel

_NEWEST = ROWS.order_by(records.c.seq.desc())
_SIGN_OFFS = 12


class LogStatus(WireModel):
    newest_seq: int
    checkpoint_seq: int
    verification: AuditRecord | None
    sign_offs: list[AuditRecord]
    held_purge: HeldPurge | None = None


class LastVerification(WireModel):
    """The last verdict, as it bears on one period."""

    seq: int
    at: datetime
    code: str
    unverified: int
    """The period's records that were written after it, besides reviewers' own."""


def log_status(db: sa.Connection, chain: Chain, checkpoints: Checkpoints) -> LogStatus:
    return LogStatus(
        checkpoint_seq=checkpoints.latest().seq,
        newest_seq=newest_link(db).seq,
        verification=next(iter(_newest(db, chain, Action.AUDIT_VERIFIED, 1)), None),
        sign_offs=_newest(db, chain, Action.AUDIT_SIGNED_OFF, _SIGN_OFFS),
        held_purge=held_purge(db, chain),
    )


def last_verification(db: sa.Connection, chain: Chain, period: Period) -> LastVerification | None:
    if not (found := _newest(db, chain, Action.AUDIT_VERIFIED, 1)):
        return None
    [verdict] = found
    reached = verdict.facts["throughSeq"] if verdict.facts else 0
    selection = Selection.of(db, Filter(since=period.since, until=period.until))
    later = selection.between(reached + 1, NO_SEQ).count(
        db, records.c.action.not_in(REVIEW_ACTIONS)
    )
    return LastVerification(
        seq=verdict.seq, at=verdict.at, code=verdict.code or "", unverified=later
    )


def is_key_of_log(db: sa.Connection, chain: Chain) -> bool:
    """One record written under another key would break the chain for good."""
    rows = db.execute(_NEWEST.limit(100)).mappings().all()
    return not rows or any(map(Reader(db, chain).is_signed, rows))


def _newest(db: sa.Connection, chain: Chain, action: Action, most: int) -> list[AuditRecord]:
    reader = Reader(db, chain)
    rows = db.execute(_NEWEST.where(records.c.action == action).limit(most)).mappings().all()
    # Check signatures, or write access to the database could put "intact" on the page.
    signed = map(reader.read, filter(reader.is_signed, rows))
    return [entry for entry in signed if isinstance(entry, AuditRecord)]
