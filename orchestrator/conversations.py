"""Stores each conversation's messages."""

from collections.abc import Mapping
from datetime import UTC, datetime

import sqlalchemy as sa
from pydantic import TypeAdapter

from hub_core.database import Database, insert_if_absent
from orchestrator.model.interface import Message
from orchestrator.tables import conversations, messages
from pii_gateway.entries import Scope
from pii_gateway.vault import no_such_conversation

_HISTORY = TypeAdapter(list[Message])


class ConversationStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def load(self, scope: Scope) -> list[Message]:
        def read(db: sa.Connection) -> list[Message]:
            if db.scalar(sa.select(conversations.c.ended_at).where(_is(scope))):
                raise no_such_conversation()
            bodies = db.scalars(
                sa.select(messages.c.body)
                .join(conversations)
                .where(_is(scope))
                .order_by(messages.c.position)
            )
            return _HISTORY.validate_json(f"[{','.join(bodies)}]")

        return await self._database.read(read)

    async def save(self, scope: Scope, by_position: Mapping[int, Message]) -> None:
        """Adds the messages, replacing any that stand at their positions."""
        rows = [
            {"conversation_id": scope.conversation, "position": at, "body": said.model_dump_json()}
            for at, said in by_position.items()
        ]
        replaced = sa.delete(messages).where(
            messages.c.conversation_id == scope.conversation, messages.c.position.in_(by_position)
        )

        def write(db: sa.Connection) -> None:
            _touch(db, scope)
            db.execute(replaced)
            db.execute(sa.insert(messages), rows)

        await self._database.write(write)

    async def end(self, scope: Scope) -> bool:
        """False if it had already ended."""
        ending = sa.update(conversations).where(_is(scope), conversations.c.ended_at.is_(None))

        def write(db: sa.Connection) -> bool:
            _touch(db, scope)
            return db.execute(ending.values(ended_at=datetime.now(UTC))).rowcount == 1

        return await self._database.write(write)


def _is(scope: Scope) -> sa.ColumnElement[bool]:
    return (conversations.c.id == scope.conversation) & (
        conversations.c.principal == scope.principal
    )


def _touch(db: sa.Connection, scope: Scope) -> None:
    now = datetime.now(UTC)
    if not db.execute(sa.update(conversations).where(_is(scope)).values(updated_at=now)).rowcount:
        row = {"id": scope.conversation, "principal": scope.principal}
        insert_if_absent(db, conversations, row | {"started_at": now, "updated_at": now})
