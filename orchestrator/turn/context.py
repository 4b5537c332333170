"""The state that the steps of one turn share: its caller, its history and its event stream."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import sqlalchemy as sa

from audit_log.chain import Link
from audit_log.events import AuditEvent
from audit_log.links import turn_item
from audit_log.log import AuditLog, Change, UnconfirmedError
from gateway.customers.ownership import items_of
from gateway.registry.tools import ToolGroup
from hub_core.caller import Caller
from hub_core.errors import HubError
from hub_core.masked import Masked, masked
from orchestrator.attachments.service import AttachmentService
from orchestrator.conversations.history import History
from orchestrator.model.documents import attached_to
from orchestrator.turn.live import LiveTurn
from orchestrator.turn.mask_events import MaskEvents
from pii_gateway.masking.masker import ConversationMasker
from pii_gateway.masking.service import MaskingResult, MaskingService
from pii_gateway.vault.entries import Entries
from pii_gateway.vault.held import changed_since
from pii_gateway.vault.keys import CustomerReferences

T = TypeVar("T")
_PutOff = list[tuple[AuditEvent, Change | None]]


class TurnContext:
    def __init__(
        self,
        caller: Caller,
        group: ToolGroup,
        history: History,
        live: LiveTurn,
        masking: MaskingService,
        references: CustomerReferences,
        audit: AuditLog,
        attachments: AttachmentService,
    ) -> None:
        self.id, self.scope = live.ref.turn, live.ref.scope
        self.caller, self.trace_id = caller, caller.trace.trace_id
        self.group, self.attachments = group, attachments
        self.history, self.save = history, history.save
        self._masks = MaskEvents(masking.grammar, live.emit)
        self.emit, self.publish_events = self._masks.emit, live.commit
        self.instructions = masked("")
        """A client's own system prompt."""
        self.instructions_to_keep: Masked | None = None
        """The part of it that the next reply stores, if that part has changed."""
        self.withdrawn: set[str] = set()
        """The ids of the approvals that the model has withdrawn in this turn."""
        self.has_masked = False
        """If not, this turn has put no text's values in the vault."""
        self._masking = masking
        self._references = references
        self._audit = audit
        self._put_off: _PutOff = []
        self._unconfirmed: tuple[Link, _PutOff] | None = None
        """What was put off and then went into a commit that may have succeeded."""
        self._applied: Entries = {}
        self._applied_since: set[str] = set()
        """Together, the values that the history is known not to spell out."""

    async def mask(
        self,
        work: Callable[[ConversationMasker], T],
        *,
        size: int | None = None,
        is_empty: bool = False,
    ) -> MaskingResult[T]:
        self.has_masked = True
        return await self._masking.run(self.scope, work, size=size, is_empty=is_empty)

    async def record(self, *due: AuditEvent, change: Change | None = None) -> None:
        """Commits these with whatever has been put off. If it fails, that stays put off."""
        await self._confirm()
        # Taken first, since the commit goes ahead even if this task is cancelled.
        put_off, self._put_off = self._put_off, []
        records = [*(event for event, _ in put_off), *due]
        changes = [*(one for _, one in put_off), change]
        try:
            await self._audit.record(
                self.caller.attribution,
                *map(self._in_conversation, records),
                change=_together([one for one in changes if one]),
            )
        except UnconfirmedError as error:
            self._unconfirmed = (error.link, put_off) if put_off else None
            raise
        except Exception:
            self._put_off = put_off
            raise

    async def is_committed(self, doubt: UnconfirmedError) -> bool:
        return await self._audit.holds(doubt.link)

    async def _confirm(self) -> None:
        """Puts off again only what the log does not have, so that no reply is charged twice."""
        if self._unconfirmed:
            link, put_off = self._unconfirmed
            if not await self._audit.holds(link):
                self._put_off[:0] = put_off
            self._unconfirmed = None

    def record_with_the_next(self, event: AuditEvent, change: Change | None) -> None:
        """Only where nothing is asked, run or shown before the turn's next record."""
        self._put_off.append((event, change))

    async def save_and_record(self, *due: AuditEvent) -> None:
        """Commits the history's changes and the audit records together, or neither."""
        if self.history.is_saved:
            await self.record(*due)
        else:
            await self.save(lambda change: self.record(*due, change=change))

    async def save_and_record_apart(self, due: AuditEvent) -> None:
        """After a joint commit has failed, so that the part at fault loses no other part."""
        with suppress(HubError):
            await self._confirm()
        put_off, self._put_off = self._put_off, []
        try:
            for change in filter(None, (one for _, one in put_off)):
                with suppress(HubError):
                    await self._audit.database.write(change)
            with suppress(HubError):
                await self.save()
        finally:
            with suppress(HubError):
                await self.record(*(event for event, _ in put_off), due)

    def subjects_in(self, text: str, held: Entries) -> tuple[str, ...]:
        """Audit references to the customers whose tokens the text holds."""
        grammar = self._masking.grammar
        return self._references.among(
            held[token] for token in dict.fromkeys(grammar.find(text)) if token in held
        )

    def items_in(self, text: str) -> tuple[str, ...]:
        """Audit items for the text's tokens whose owner a tool may report, before or later."""
        return items_of(self.scope.conversation, self._masking.grammar.find(text))

    def send_masks(self, held: Entries, shown: str = "") -> None:
        """Sends a person the masks of these values: at once, or each before its token is used."""
        if self.caller.principal.is_person:
            self._masks.learn(held, shown)

    def mark_applied(self, held: Entries) -> None:
        """Notes that the history spells out none of these values, so it need not be searched."""
        self._applied = held

    def unapplied(self, held: Entries) -> Entries:
        changed = changed_since(held, self._applied).items()
        return {t: e for t, e in changed if t not in self._applied and t not in self._applied_since}

    async def apply_to_history(self, held: Entries, *, in_any_spelling: bool = False) -> None:
        """Masks, in earlier messages and instructions, what was missed and the vault now holds."""
        learnt = self.unapplied(held)
        self._applied_since.update(learnt)
        values = [e.value for e in learnt.values() if e.is_restorable and not e.is_bare_number]
        places = self.history.places_of(None if in_any_spelling else values)

        def remask(masker: ConversationMasker) -> None:
            self.history.remask(places, masker)
            self.instructions = masker.known_only(self.instructions)
            if self.instructions_to_keep:
                self.instructions_to_keep = masker.known_only(self.instructions_to_keep)

        if places or (self.instructions and (values or in_any_spelling)):
            await self.mask(remask)
        if values and attached_to(self.history.messages):
            await self.attachments.remask(self.scope, values)

    def _in_conversation(self, event: AuditEvent) -> AuditEvent:
        conversation = self.scope.conversation
        items = (turn_item(conversation, self.trace_id), *(event.items or ()))
        return event.model_copy(update={"conversation_id": conversation, "items": items})


def _together(changes: list[Change]) -> Change | None:
    def change(db: sa.Connection) -> None:
        for one in changes:
            one(db)

    return change if changes else None
