"""The rights that were last recorded. None changes without a record in the audit log."""

import hashlib
import json
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum

import sqlalchemy as sa

from audit_log.events import Action, AuditEvent
from audit_log.log import AuditLog
from gateway.tables import recorded_rights as table
from hub_core.caller import Attribution
from hub_core.database import insert_if_absent
from hub_core.principal import Principal
from hub_core.wire import JsonObject
from pii_gateway.own_words import own_json

_FINGERPRINT_CHARS = 12


class Source(StrEnum):
    CONFIGURATION = "configuration"
    OIDC = "oidc"


@dataclass(frozen=True)
class Entry:
    id: str
    source: Source
    revision: int
    body: JsonObject
    """Empty once the rights have been taken away."""
    subject: str | None
    """A keyed digest of the provider's name for them."""
    basis: str | None
    """A digest of the rules that gave these rights."""
    seen_at: datetime


def rights_of(principal: Principal) -> JsonObject:
    """The same in every process, which a set's own order is not."""
    rights = principal.model_dump(mode="json", exclude_defaults=True) | {
        "kind": principal.kind.value
    }
    if hashes := rights.pop("keyHashes", None):
        rights["keys"] = [one.removeprefix("sha256:")[:_FINGERPRINT_CHARS] for one in hashes]
    return {k: sorted(v) if isinstance(v, list) else v for k, v in rights.items()}


class RightsLedger:
    def __init__(self, audit: AuditLog) -> None:
        self._audit = audit
        self._database = audit.database

    async def get(self, entry_id: str) -> Entry | None:
        return next(iter(await self._select(table.c.id == entry_id)), None)

    async def of_subject(self, subject: str) -> Entry | None:
        return next(iter(await self._select(table.c.subject == subject)), None)

    async def of(self, source: Source) -> list[Entry]:
        return await self._select(table.c.source == source)

    async def replace(
        self,
        who: Attribution,
        old: Entry | None,
        entry_id: str,
        source: Source,
        body: JsonObject,
        subject: str | None = None,
    ) -> bool:
        """False if another replica changed the entry first."""
        before = old.body if old else {}
        if before == body:
            return True
        revision = old.revision if old else 0
        row = {"id": entry_id, "source": source, "revision": revision + 1, "body": body}
        row |= {"subject": subject, "seen_at": datetime.now(UTC)}

        def change(db: sa.Connection) -> bool:
            if old is None:
                return insert_if_absent(db, table, row)
            update = sa.update(table).filter_by(id=entry_id, revision=revision).values(row)
            return db.execute(update).rowcount == 1

        facts = {"who": entry_id, "source": source, "before": _shown(before), "after": _shown(body)}
        event = AuditEvent(action=Action.PERMISSION_CHANGED, facts=own_json(facts))
        return await self._audit.record_change(who, event, change)

    async def confirm(self, entry_id: str, basis: str) -> None:
        now = datetime.now(UTC)
        update = sa.update(table).filter_by(id=entry_id).values(basis=basis, seen_at=now)
        await self._database.write(lambda db: db.execute(update))

    async def _select(self, condition: sa.ColumnElement[bool]) -> list[Entry]:
        query = sa.select(table).where(condition).order_by(table.c.id)
        rows = await self._database.read(lambda db: db.execute(query).mappings().all())
        return [Entry(**{**row, "source": Source(row["source"])}) for row in rows]


def _shown(body: JsonObject) -> JsonObject | None:
    """Facts cannot be redacted, so a customer's number stays out of them."""
    if "customer" not in body:
        return body or None
    digest = hashlib.sha256(json.dumps(body["customer"], sort_keys=True).encode()).hexdigest()
    return body | {"customer": digest[:_FINGERPRINT_CHARS]}
