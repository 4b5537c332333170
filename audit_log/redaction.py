"""Takes a value out of the texts of the log. The chain gains a record of each text's new digest."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import sqlalchemy as sa

from audit_log.chain import hold_still, records
from audit_log.events import Action, AuditEvent, Rewrite, reworded
from audit_log.log import AuditLog
from audit_log.reading import DAMAGE, Reader, does_not_verify
from hub_core.caller import Attribution
from hub_core.wire import compact

_BATCH = 1000

# A record's number, its text, and its new text.
_Change = tuple[int, str, str]


class _ChangedMeanwhileError(Exception):
    """A purge or another redaction changed one of these texts first."""


def redacted_digests(db: sa.Connection) -> dict[int, str]:
    """Each redacted record's new digest, by the log. Reliable only if the chain verifies."""
    digests: dict[int, str] = {}
    redactions = sa.select(records.c.detail).filter_by(action=Action.AUDIT_REDACTED)
    for detail in db.scalars(redactions.order_by(records.c.seq)):
        with suppress(ValueError, KeyError, TypeError):
            digests.update(json.loads(detail)["digests"])
    return digests


async def redact_records(audit: AuditLog, who: Attribution, rewrite: Rewrite) -> int:
    """Rewrites every text, and says how many changed."""
    count, after = 0, 0
    while True:
        last, changes = await audit.database.read(partial(_next_batch, audit, rewrite, after))
        if last is None:
            return count
        with suppress(_ChangedMeanwhileError):
            if changes:
                await _commit(audit, who, changes)
            count, after = count + len(changes), last


def _next_batch(
    audit: AuditLog, rewrite: Rewrite, after: int, db: sa.Connection
) -> tuple[int | None, list[_Change]]:
    hold_still(db)
    query = sa.select(*records.c["seq", "action", "text", "text_digest"])
    query = query.where(records.c.seq > after, records.c.text.is_not(None))
    rows = db.execute(query.order_by(records.c.seq).limit(_BATCH)).mappings().all()
    reader = Reader(db, audit.chain)

    def changes() -> Iterator[_Change]:
        for row in rows:
            try:
                texts = dict(json.loads(row["text"]))
            except DAMAGE:
                raise does_not_verify(row["seq"]) from None
            if (rewritten := reworded(row["action"], texts, rewrite)) == texts:
                continue
            # Signing a new digest for a text that was tampered with would hide the tampering.
            if not reader.has_its_text(row):
                raise does_not_verify(row["seq"])
            yield row["seq"], row["text"], compact(rewritten)

    return rows[-1]["seq"] if rows else None, list(changes())


async def _commit(audit: AuditLog, who: Attribution, changes: list[_Change]) -> None:
    digests = tuple((seq, audit.chain.digest_of(new)) for seq, _, new in changes)

    def write(db: sa.Connection) -> list[AuditEvent]:
        for seq, old, new in changes:
            update = sa.update(records).where(records.c.seq == seq, records.c.text == old)
            if not db.execute(update.values(text=new)).rowcount:
                raise _ChangedMeanwhileError
        return [AuditEvent(action=Action.AUDIT_REDACTED, code="records", digests=digests)]

    await audit.record_outcome(who, write)
