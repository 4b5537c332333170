"""The message that opens a turn, with its attachments. No later step sees their raw text."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from audit_log.events import Action, AuditEvent
from hub_core.masked import Masked
from orchestrator.attachments.inline import File
from orchestrator.conversations.attachments import Attachment
from orchestrator.conversations.history import masked_message
from orchestrator.model.documents import holds_a_document, with_documents
from orchestrator.model.interface import Attached, UserMessage
from orchestrator.turn.context import TurnContext
from pii_gateway.masking.masker import ConversationMasker
from pii_gateway.masking.service import MaskingResult
from pii_gateway.vault.entries import Entries


@dataclass(frozen=True)
class Opening:
    """It is empty in a turn that resumes."""

    text: Masked
    attached: tuple[Attached, ...]
    held: Entries = field(repr=False)

    @classmethod
    async def of(cls, turn: TurnContext, raw: str, given: Sequence[str | File]) -> "Opening":
        # In this order, since the files and the message may each reveal a value in the other.
        found = await turn.attachments.gather(turn.caller, turn.scope, given)
        is_empty = turn.scope.is_new and not (given or turn.has_masked)
        message = await _mask_message(turn, raw, is_empty=is_empty)
        attached = await _first_parts(turn, found) if found else ()
        return cls(message.output, attached, message.held)

    def add_to(self, turn: TurnContext) -> None:
        turn.history.add(
            UserMessage(
                content=self.text,
                attachments=self.attached,
                subjects=turn.subjects_in(with_documents(self.text, self.attached), self.held),
                trace_id=turn.trace_id,
                turn=turn.id,
            )
        )

    async def save_and_record(self, turn: TurnContext, *also: AuditEvent) -> None:
        whole = with_documents(self.text, self.attached)
        await turn.attachments.store.mark_sent(turn.scope, [a.attachment_id for a in self.attached])
        await turn.save_and_record(
            AuditEvent(
                action=Action.TURN_STARTED,
                text=self.text,
                subjects=turn.subjects_in(whole, self.held) or None,
                items=turn.items_in(whole),
            ),
            *also,
        )


async def _mask_message(turn: TurnContext, raw: str, *, is_empty: bool) -> MaskingResult[Masked]:
    history = turn.history

    def mask(masker: ConversationMasker) -> Masked:
        turn.mark_applied(masker.before)
        return masked_message(masker, raw, history.messages)

    message = await turn.mask(mask, size=len(raw), is_empty=is_empty)
    # No model has read a history that the client has just sent, so a value that the detector
    # missed there can still be hidden, in any spelling, now that this message has revealed it.
    is_thorough = not history.is_saved and bool(turn.unapplied(message.held))
    await turn.apply_to_history(message.held, in_any_spelling=is_thorough)
    return message


async def _first_parts(turn: TurnContext, found: Sequence[Attachment]) -> tuple[Attached, ...]:
    service, history = turn.attachments, turn.history
    current = await service.sending(turn.scope, found)
    earlier = [at for at, said in enumerate(history.messages) if holds_a_document(said)]

    def give(masker: ConversationMasker) -> tuple[Attached, ...]:
        # A new document may also reveal a value that an earlier one spells out.
        history.remask(earlier, masker)
        return service.openings(current, masker)

    return (await turn.mask(give)).output
