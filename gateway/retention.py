"""How long records and transcripts are kept, and taking a missed value out of all of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Any, Protocol

from audit_log.config import RetentionConfig
from audit_log.events import Action, AuditEvent
from audit_log.log import AuditLog
from audit_log.purges import purge_records, purge_transcripts
from audit_log.redaction import redact_records
from hub_core.caller import Attribution
from hub_core.masked import Masked
from pii_gateway.own_words import own_json
from pii_gateway.redactor import Rewriter


class TextStore(Protocol):
    """Where masked text is kept, besides the audit log."""

    label: str

    async def redact(self, rewriter: Rewriter) -> int: ...

    async def purge(self, before: datetime) -> None: ...


@dataclass(frozen=True)
class Retention:
    audit: AuditLog
    stores: Sequence[TextStore]
    config: RetentionConfig

    async def purge(self, now: datetime) -> None:
        # By whole days, so that the log gains a few records of purges a day, not an hour.
        today = now.replace(hour=0, minute=0, second=0, microsecond=0)
        records_from = today - timedelta(days=self.config.audit_retention_days)
        texts_from = today - timedelta(days=self.config.transcript_retention_days)
        for store in self.stores:
            await store.purge(max(texts_from, records_from))
        await purge_records(self.audit, records_from)
        await purge_transcripts(self.audit, texts_from)

    async def redact(self, who: Attribution, rewriter: Rewriter, reason: Masked) -> dict[str, int]:
        """How many texts changed, by store."""
        text = rewriter.known_only(reason)
        await self.audit.record(
            who, AuditEvent(action=Action.AUDIT_REDACTED, code="requested", text=text)
        )
        # Conversations first, so that no later turn copies the value into the log again.
        counts = {store.label: await store.redact(rewriter) for store in self.stores}
        counts["records"] = await redact_records(self.audit, who, partial(_hidden, rewriter))
        await self.audit.database.drop_old_copies()
        done = AuditEvent(action=Action.AUDIT_REDACTED, code="completed", facts=own_json(counts))
        await self.audit.record(who, done)
        return counts


def _hidden(rewriter: Rewriter, said: Any) -> Any:
    rewrite = rewriter.known_in if isinstance(said, dict) else rewriter.known_only
    return rewrite(said)
