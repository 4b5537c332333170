"""Takes a file in, keeps its tokenised text, and gives that out as it is masked now."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from weakref import WeakValueDictionary

from audit_log.events import Action, AuditEvent
from audit_log.log import AuditLog
from gateway.customers.ownership import items_of
from hub_core.caller import Caller
from hub_core.errors import BadRequestError, ConflictError, TooLargeError
from hub_core.limits import Limits
from hub_core.masked import joined, masked_json
from orchestrator.attachments.inline import File
from orchestrator.attachments.masking import SCAN_CHARS, in_document, masked_parts
from orchestrator.attachments.reading.document import Document
from orchestrator.attachments.reading.reader import Reader
from orchestrator.conversations.attachments import (
    Attachment,
    AttachmentStore,
    AttachmentText,
    Part,
    no_such_attachment,
)
from orchestrator.model.documents import Room
from orchestrator.model.interface import Attached, AttachmentFacts
from orchestrator.model.window import estimated_tokens
from pii_gateway.masking.masker import ConversationMasker
from pii_gateway.masking.service import MaskingResult, MaskingService
from pii_gateway.vault.entries import Scope
from pii_gateway.vault.keys import CustomerReferences, keyed_digest, token_suffix
from pii_gateway.vault.store import Vault

_ID = re.compile("att_[a-z2-7]{8}")


@dataclass(frozen=True)
class AttachmentService:
    store: AttachmentStore
    room: Room
    _reader: Reader
    _vault: Vault
    _masking: MaskingService
    _references: CustomerReferences
    _audit: AuditLog
    _id_key: bytes = field(repr=False)
    _limits: Limits
    _scanning: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)

    def require_few_enough(self, given: Sequence[object]) -> None:
        if len(given) > (most := self._limits.max_attachments_per_message):
            reason = f"A message may have at most {most} attachments."
            raise TooLargeError("TOO_MANY_ATTACHMENTS", reason)

    async def add(self, caller: Caller, scope: Scope, file: File) -> Attachment:
        """A file that the conversation has is read again only if its values have expired."""
        digest = await asyncio.to_thread(lambda: file.digest)
        keyed = keyed_digest(self._id_key, "attachment", scope.conversation, digest)
        attachment_id = f"att_{token_suffix(keyed)}"
        held, known = await self._vault.load(scope), await self.store.load(scope, attachment_id)
        if known and held.keys() >= set(known.body.tokens):
            return known
        await self.store.require_room(scope, attachment_id)
        document = await self._reader.read(file.data, caller.owner)
        if not any(section.text.strip() for section in document.sections):
            raise BadRequestError("FILE_EMPTY", "The file holds no text.")
        scanned = await self._mask(scope, document)
        parts, held = scanned.output, dict(scanned.held)
        text = joined("", (part.text for part in parts))
        found = dict.fromkeys(await asyncio.to_thread(self._masking.grammar.find, text))
        facts = AttachmentFacts(
            attachment_id=attachment_id,
            format=document.format,
            pages=len(document.sections),
            ocr=any(section.is_ocr for section in document.sections),
            chars=len(text),
            parts=len(parts),
        )
        body = AttachmentText(facts=facts, parts=parts, tokens=tuple(filter(held.get, found)))
        event = AuditEvent(
            action=Action.ATTACHMENT_ADDED,
            conversation_id=scope.conversation,
            subjects=self._references.among(held[token] for token in body.tokens) or None,
            items=items_of(scope.conversation, body.tokens) or None,
            facts=facts.to_masked(),
        )
        await self._audit.record_outcome(
            caller.attribution, lambda db: [event] if self.store.add(scope, body, db) else []
        )
        if known:
            # A value that has left the vault for good, such as a word masked by hand, stays masked.
            tokens = tuple(filter(held.get, known.body.tokens))
            await self.store.replace(scope, known, known.body.model_copy(update={"tokens": tokens}))
        return await self._stored(scope, attachment_id)

    async def _mask(self, scope: Scope, document: Document) -> MaskingResult[tuple[Part, ...]]:
        most = self._limits.max_values_per_conversation

        def mask(masker: ConversationMasker) -> tuple[Part, ...]:
            return masked_parts(masker, document, self.room.part, lambda: len(masker.held) > most)

        chars = sum(len(section.text) for section in document.sections)
        # An owner's long files go one at a time, so that each counts the values of the last.
        own = self._scanning.setdefault(scope.principal, asyncio.Lock())
        async with own if chars > SCAN_CHARS else nullcontext():
            return await self._masking.run(scope, mask, size=chars)

    async def current(self, scope: Scope, attachment_id: str) -> Attachment:
        """With every value masked that the vault has learnt since the file was read."""
        return await self._remasked(scope, await self._stored(scope, attachment_id))

    async def remask(self, scope: Scope, values: Sequence[str] | None = None) -> None:
        """Rewrites the stored texts. With `values`, only the parts that spell out one of them."""
        for one in await self.store.load_all(scope):
            await self._remasked(scope, one, values)

    async def _remasked(
        self, scope: Scope, one: Attachment, values: Sequence[str] | None = None
    ) -> Attachment:
        def is_due(part: Part) -> bool:
            return values is None or any(v in part.text or v in part.heading for v in values)

        def rewrite(masker: ConversationMasker) -> tuple[Part, ...]:
            known_only = in_document(masker)
            return tuple(p.rewritten(known_only) if is_due(p) else p for p in one.body.parts)

        parts = (await self._masking.run(scope, rewrite, size=one.body.facts.chars)).output
        if parts == one.body.parts:
            return one
        body = one.body.model_copy(update={"parts": parts})
        if await self.store.replace(scope, one, body):
            return replace(one, body=body, revision=one.revision + 1)
        changed = await self.store.load(scope, one.attachment_id)
        return await self._remasked(scope, changed, values) if changed else replace(one, body=body)

    async def remove(self, caller: Caller, scope: Scope, attachment_id: str) -> None:
        facts = (await self._stored(scope, attachment_id)).body.facts
        event = AuditEvent(
            action=Action.ATTACHMENT_REMOVED,
            conversation_id=scope.conversation,
            facts=masked_json(attachmentId=facts.masked_field("attachment_id")),
        )
        remove = partial(self.store.remove, scope, attachment_id)
        await self._audit.record_outcome(
            caller.attribution, lambda db: [event] if remove(db) else []
        )

    async def gather(
        self, caller: Caller, scope: Scope, given: Sequence[str | File]
    ) -> list[Attachment]:
        """A message's attachments, each given as an id or as the file."""
        self.require_few_enough(given)
        found = [
            await (
                self._usable(scope, one) if isinstance(one, str) else self.add(caller, scope, one)
            )
            for one in given
        ]
        return list({one.attachment_id: one for one in found}.values())

    async def _usable(self, scope: Scope, attachment_id: str) -> Attachment:
        found = await self._stored(scope, attachment_id)
        if not (await self._vault.load(scope)).keys() >= set(found.body.tokens):
            reason = "The personal values of an attachment have expired. Attach the file again."
            raise ConflictError("ATTACHMENT_EXPIRED", reason)
        return found

    async def _stored(self, scope: Scope, attachment_id: str) -> Attachment:
        if _ID.fullmatch(attachment_id) and (found := await self.store.load(scope, attachment_id)):
            return found
        raise no_such_attachment()

    async def sending(self, scope: Scope, found: Sequence[Attachment]) -> list[Attachment]:
        """Those that go to the model for the first time are masked afresh, in all their parts."""
        return [one if one.is_sent else await self._remasked(scope, one) for one in found]

    def openings(
        self, found: Sequence[Attachment], masker: ConversationMasker
    ) -> tuple[Attached, ...]:
        """What the model gets with the message. The short ones leave their share to the long."""
        left, given, known_only = self.room.reading, {}, in_document(masker)
        for nth, one in enumerate(sorted(found, key=lambda one: one.body.facts.chars)):
            share, texts = left // (len(found) - nth), []
            for part in one.body.parts:
                if (size := estimated_tokens(text := known_only(part.text))) > share:
                    break
                texts.append(text)
                share, left = share - size, left - size
            given[one.attachment_id] = Attached(
                **dict(one.body.facts), parts_given=len(texts), text=joined("", texts)
            )
        return tuple(given[one.attachment_id] for one in found)
