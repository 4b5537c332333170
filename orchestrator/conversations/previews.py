"""Shows what the model would get for a message. It stores no value, and records no text."""

from dataclasses import dataclass

from audit_log.events import Action, AuditEvent
from audit_log.log import AuditLog
from gateway.customers.ledger import CustomerLedger
from gateway.customers.ownership import filing_of
from hub_core.caller import Caller
from hub_core.masked import Masked, masked_json
from orchestrator.conversations.history import masked_message, missing_ending
from orchestrator.conversations.store import ConversationStore
from pii_gateway.masking.masker import ConversationMasker
from pii_gateway.masking.service import MaskingService
from pii_gateway.vault.entries import Entries, Scope
from pii_gateway.vault.keys import CustomerReferences


@dataclass(frozen=True)
class Previews:
    masking: MaskingService
    store: ConversationStore
    references: CustomerReferences
    ledger: CustomerLedger
    audit: AuditLog

    async def of(self, caller: Caller, scope: Scope, text: str) -> tuple[Masked, Entries]:
        """The message with tokens, and the values of those tokens."""
        messages = [] if scope.is_new else await self.store.load(scope)
        if ending := missing_ending(messages):
            messages.append(ending)

        def mask(masker: ConversationMasker) -> tuple[Masked, set[str]]:
            held_before = set(masker.held)
            return masked_message(masker, text, messages), held_before

        result = await self.masking.run(scope, mask, size=len(text), is_trial=True)
        (masked, held_before), held = result.output, result.held
        entries = {t: held[t] for t in self.masking.grammar.find(masked) if t in held}
        # A preview could test guesses at what a mask hides, so each match is on the record.
        matched = {token: entry for token, entry in entries.items() if token in held_before}
        known = await self.ledger.read(scope.conversation, matched.keys())
        subjects, items = filing_of(scope.conversation, matched.values(), known, self.references)
        event = AuditEvent(
            action=Action.MESSAGE_PREVIEWED,
            conversation_id=scope.conversation,
            tokens=tuple(matched) or None,
            subjects=subjects or None,
            items=items or None,
            facts=masked_json(values=len(entries)),
        )
        await self.audit.record(caller.attribution, event)
        return masked, entries
