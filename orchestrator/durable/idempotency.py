"""Which turn each `Idempotency-Key` started. It is in the database, so it outlasts Redis."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from hub_core.database import Database, insert_if_absent
from hub_core.errors import ConflictError
from orchestrator.durable.ids import TurnRef
from orchestrator.tables import idempotency_keys as table
from pii_gateway.entries import Scope
from pii_gateway.keys import keyed_digest

KEPT = timedelta(hours=24)


@dataclass(frozen=True, slots=True)
class Repeatable:
    key: str
    body: str
    """The request in any fixed form. Both are stored only as keyed digests."""


class IdempotencyKeys:
    def __init__(self, database: Database, key: bytes) -> None:
        self._database = database
        self._key = key

    async def claim(self, request: Repeatable, wanted: TurnRef) -> TurnRef:
        """`wanted`, unless an earlier request has the key."""
        owner, now = wanted.scope.principal, datetime.now(UTC)
        row = {
            "digest": self._digest(owner, request.key),
            "fingerprint": self._digest(owner, request.key, request.body),
            "conversation_id": wanted.scope.conversation,
            "turn": wanted.turn,
            "created_at": now,
        }

        def write(db: sa.Connection) -> TurnRef:
            db.execute(sa.delete(table).where(table.c.created_at < now - KEPT))
            while not insert_if_absent(db, table, row):
                if earlier := db.execute(sa.select(table).filter_by(digest=row["digest"])).first():
                    if earlier.fingerprint != row["fingerprint"]:
                        reason = "This Idempotency-Key was used for a different request."
                        raise ConflictError("IDEMPOTENCY_KEY_REUSED", reason)
                    return TurnRef(Scope(owner, earlier.conversation_id), earlier.turn)
            return wanted

        return await self._database.write(write)

    async def release(self, request: Repeatable, ref: TurnRef) -> None:
        """For a turn that never began, so that the same request can be tried again."""
        digest = self._digest(ref.scope.principal, request.key)
        release = sa.delete(table).filter_by(digest=digest, turn=ref.turn)
        await self._database.write(lambda db: db.execute(release))

    def _digest(self, *parts: str) -> str:
        return keyed_digest(self._key, "idempotency", *parts).hex()
