"""Stores each attachment's tokenised text. Nothing else of a file is kept."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa

from hub_core.errors import ConflictError, NotFoundError, TooLargeError
from hub_core.limits import Limits
from hub_core.masked import Masked, MaskedModel, joined
from hub_core.stores.database import Database
from orchestrator.conversations.store import attachments, touch_if_open
from orchestrator.model.interface import AttachmentFacts
from pii_gateway.vault.entries import Scope


class Part(MaskedModel):
    text: Masked
    heading: Masked
    """The page or sheet that it goes on with, and its table's heading, if they came earlier."""

    def rewritten(self, known_only: Callable[[Masked], Masked]) -> "Part":
        return Part(text=known_only(self.text), heading=known_only(self.heading))


class AttachmentText(MaskedModel):
    facts: AttachmentFacts
    parts: tuple[Part, ...]
    """Fixed when the file is read, so that a part keeps its number when more of it is masked."""
    tokens: tuple[str, ...]
    """Those that the file's own values were given."""


@dataclass(frozen=True)
class Attachment:
    body: AttachmentText
    is_sent: bool = False
    revision: int = 0

    @property
    def attachment_id(self) -> str:
        return self.body.facts.attachment_id

    @property
    def text(self) -> Masked:
        return joined("", (part.text for part in self.body.parts))


def no_such_attachment() -> NotFoundError:
    return NotFoundError("ATTACHMENT_NOT_FOUND", "This conversation has no such attachment.")


@dataclass(frozen=True)
class AttachmentStore:
    _database: Database
    _limits: Limits

    async def load(self, scope: Scope, attachment_id: str) -> Attachment | None:
        return next(iter(await self._load(_one(scope, attachment_id))), None)

    async def load_all(self, scope: Scope) -> list[Attachment]:
        return await self._load(_of(scope))

    async def texts_with(self, scope: Scope, tokens: Collection[str]) -> list[Masked]:
        """The texts of those that hold any of these tokens."""
        holds = (attachments.c.body.contains(token, autoescape=True) for token in tokens)
        return [one.text for one in await self._load(_of(scope) & sa.or_(sa.false(), *holds))]

    async def _load(self, which: sa.ColumnElement[bool]) -> list[Attachment]:
        query = sa.select(attachments).where(which).order_by("created_at", "id")

        def read(db: sa.Connection) -> list[Attachment]:
            return [
                Attachment(AttachmentText.model_validate_json(row.body), row.is_sent, row.revision)
                for row in db.execute(query)
            ]

        return await self._database.read(read)

    async def require_room(self, scope: Scope, attachment_id: str) -> None:
        await self._database.read(lambda db: self._require_room(db, scope, attachment_id, 0))

    def _require_room(
        self, db: sa.Connection, scope: Scope, attachment_id: str, chars: int
    ) -> None:
        others = sa.select(attachments.c.chars).where(_of(scope), attachments.c.id != attachment_id)
        sizes, limits = db.scalars(others).all(), self._limits
        most, longest = limits.max_attachments_per_conversation, limits.max_attached_chars
        if len(sizes) >= most or sum(sizes) + chars > longest:
            raise TooLargeError(
                "TOO_MANY_ATTACHMENTS",
                f"A conversation may hold at most {most} attachments, with {longest} characters "
                "together. Start a new one.",
            )

    def add(self, scope: Scope, body: AttachmentText, db: sa.Connection) -> bool:
        """If the file is there already, its text stays, since the model may have read it."""
        facts = body.facts
        touch_if_open(db, scope)
        if db.scalar(sa.select(attachments.c.id).where(_one(scope, facts.attachment_id))):
            return True
        self._require_room(db, scope, facts.attachment_id, facts.chars)
        row = {"conversation_id": scope.conversation, "id": facts.attachment_id, "revision": 0}
        db.execute(
            sa.insert(attachments).values(
                **row,
                created_at=datetime.now(UTC),
                is_sent=False,
                chars=facts.chars,
                body=body.model_dump_json(),
            )
        )
        return True

    async def replace(self, scope: Scope, old: Attachment, body: AttachmentText) -> bool:
        """False if someone else has changed or removed it meanwhile."""
        update = replacing(scope.conversation, old.revision, body)
        return await self._database.write(lambda db: db.execute(update).rowcount == 1)

    async def mark_sent(self, scope: Scope, ids: Collection[str]) -> None:
        if ids:
            update = sa.update(attachments).where(_of(scope), attachments.c.id.in_(ids))
            await self._database.write(lambda db: db.execute(update.values(is_sent=True)).rowcount)

    def remove(self, scope: Scope, attachment_id: str, db: sa.Connection) -> bool:
        which = _one(scope, attachment_id)
        if db.execute(sa.delete(attachments).where(which, ~attachments.c.is_sent)).rowcount:
            return True
        if db.scalar(sa.select(attachments.c.id).where(which)):
            reason = "This attachment has been sent. End the conversation to delete it."
            raise ConflictError("ATTACHMENT_SENT", reason)
        raise no_such_attachment()


def replacing(conversation: str, revision: int, body: AttachmentText) -> sa.Update:
    same = {"conversation_id": conversation, "id": body.facts.attachment_id, "revision": revision}
    update = sa.update(attachments).filter_by(**same)
    return update.values(body=body.model_dump_json(), revision=revision + 1)


def _of(scope: Scope) -> sa.ColumnElement[bool]:
    # A scope is made only for the conversation's owner.
    return attachments.c.conversation_id == scope.conversation


def _one(scope: Scope, attachment_id: str) -> sa.ColumnElement[bool]:
    return _of(scope) & (attachments.c.id == attachment_id)
