"""How long records and transcripts are kept, and taking a missed value out of all of them."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, Protocol

import sqlalchemy as sa

from audit_log.clock import Reading, Timekeeper
from audit_log.config import RetentionConfig
from audit_log.events import Action, AuditEvent
from audit_log.log import AuditLog
from audit_log.purges import Age, Cutoff, held_purge, purge_event, purge_records, purge_transcripts
from audit_log.redaction import redact_records
from hub_core.caller import Attribution
from hub_core.logs import get_logger
from hub_core.masked import Masked, MaskedJson, masked, masked_json
from hub_core.stores.database import Database

log = get_logger("retention")

_KEY_DAYS = 1


class Redactor(Protocol):
    """Removes one value, which the detector missed, from masked text."""

    def known_only(self, text: Masked) -> Masked: ...

    def known_in(self, document: MaskedJson) -> MaskedJson: ...


class TextStore(Protocol):
    """Where masked text is kept, besides the audit log."""

    label: Masked
    unit: str
    """What a purge counts."""

    async def redact(self, redactor: Redactor, /) -> int: ...

    def purge_some(self, db: sa.Connection, age: Age) -> int:
        """Deletes a batch of what is old, and says how many. Called until it says none."""


@dataclass(frozen=True)
class Retention:
    audit: AuditLog
    database: Database
    stores: Sequence[TextStore]
    config: RetentionConfig
    timekeeper: Timekeeper
    redact_stored: Callable[[Redactor, Any], Any]
    """Applies a redactor to a text or an object as the database holds it, with no masked type."""
    key_tables: Sequence[sa.Table] = ()
    """Tables of idempotency keys. A key deleted too soon would let a repeated write run again."""
    conversation_tables: Sequence[sa.Table] = ()
    """Tables of what conversations have learnt, which hold no text and last as long as they do."""
    shared_now: Callable[[], float] = time.time
    """The clock that dates the keys."""

    async def purge(self) -> None:
        """Deletes what is old both by the wall clock and by the time that the hubs have run."""
        database = self.database
        history = await database.write(self.timekeeper.take_reading)
        records, texts = await database.read(partial(self._cutoffs, history, history[-1].now))
        if history[-1].doubt:
            await self._report_doubt(history)
        age = await database.read(lambda db: Age.of(db, texts))
        for store in self.stores:
            remove = partial(_purge_some, store, texts, age)
            while await self.audit.record_outcome(Attribution.of_the_hub(), remove):
                pass
        key_age = await database.read(
            lambda db: Age.of(db, Cutoff.of(db, history, history[-1].now, _KEY_DAYS))
        )
        day_ago = datetime.fromtimestamp(self.shared_now(), UTC) - timedelta(days=_KEY_DAYS)
        key_age = replace(key_age, before=min(key_age.before, day_ago))
        await database.write(partial(_forget, self.key_tables, key_age))
        await database.write(partial(_forget, self.conversation_tables, age))
        await purge_records(self.audit, records)
        await purge_transcripts(self.audit, texts)

    def _cutoffs(self, history: Sequence[Reading], now: int, db: sa.Connection) -> list[Cutoff]:
        records, texts = self.config.audit_retention_days, self.config.transcript_retention_days
        return [Cutoff.of(db, history, now, days) for days in (records, min(records, texts))]

    async def _report_doubt(self, history: Sequence[Reading]) -> None:
        database, last = self.database, history[-1]

        def due_at(now: int, db: sa.Connection) -> list[int]:
            return [cutoff.through for cutoff in self._cutoffs(history, now, db)]

        differs = await database.read(lambda db: due_at(last.wall, db) != due_at(last.believed, db))
        await database.write(lambda db: self.timekeeper.note_holding(db, last, is_holding=differs))
        if held := await database.read(lambda db: held_purge(db, self.audit.chain)):
            log.warning("retention is waiting for evidence of the time", reason=held.message)

    async def redact(self, who: Attribution, redactor: Redactor, reason: Masked) -> dict[str, int]:
        """How many texts changed, by store."""
        text = redactor.known_only(reason)
        await self.audit.record(
            who, AuditEvent(action=Action.AUDIT_REDACTED, code="requested", text=text)
        )
        # Conversations first, so that no later turn copies the value into the log again.
        counts = {store.label: await store.redact(redactor) for store in self.stores}
        counts[masked("records")] = await redact_records(
            self.audit, who, partial(self.redact_stored, redactor)
        )
        await self.database.drop_old_copies()
        done = AuditEvent(action=Action.AUDIT_REDACTED, code="completed", facts=masked_json(counts))
        await self.audit.record(who, done)
        return {str(label): count for label, count in counts.items()}


def _forget(tables: Sequence[sa.Table], age: Age, db: sa.Connection) -> None:
    for table in tables:
        db.execute(sa.delete(table).where(age.covers(table.c.created_at)))


def _purge_some(store: TextStore, cutoff: Cutoff, age: Age, db: sa.Connection) -> list[AuditEvent]:
    removed = store.purge_some(db, age)
    return [purge_event(store.unit, cutoff, removed)] if removed else []
