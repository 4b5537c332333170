"""Lets a person confirm a document's value for use in tools, on the record."""

from dataclasses import dataclass

from audit_log.events import Action, AuditEvent
from audit_log.log import AuditLog
from gateway.call.checks import own_records
from gateway.customers.ledger import CustomerLedger
from gateway.customers.ownership import filing_of
from hub_core.caller import Caller
from hub_core.decision import Decision
from hub_core.errors import ForbiddenError, NotFoundError
from pii_gateway.vault.entries import Entries, Entry
from pii_gateway.vault.keys import CustomerReferences
from pii_gateway.vault.store import Vault


@dataclass(frozen=True)
class Confirmations:
    """It gives no value out. The person checks one through a reveal, which has its own rules."""

    vault: Vault
    references: CustomerReferences
    ledger: CustomerLedger
    audit: AuditLog

    async def confirm(self, caller: Caller, conversation: str, token: str) -> Entries:
        """Returns the conversation's values. One that tools may use already is left as it is."""
        scope = self.vault.scope(caller.owner, conversation)
        held = await self.vault.load(scope)
        if token not in held:
            raise NotFoundError("TOKEN_EXPIRED", "That value has expired, or is not from here.")
        entry = held[token]
        refusal = self._refusal(caller, entry)
        if entry.is_restorable and not refusal:
            return held
        known = await self.ledger.read(conversation, [token])
        subjects, items = filing_of(conversation, [entry], known, self.references)
        await self.audit.record(
            caller.attribution,
            AuditEvent(
                action=Action.VALUE_CONFIRMED,
                conversation_id=conversation,
                decision=Decision.BLOCK if refusal else Decision.ALLOW,
                code=refusal.code if refusal else None,
                tokens=(token,),
                subjects=subjects or None,
                items=items or None,
            ),
        )
        if refusal:
            raise refusal
        return (await self.vault.store(scope, [entry.confirmed()])).held

    def _refusal(self, caller: Caller, entry: Entry) -> ForbiddenError | None:
        if not caller.principal.is_person:
            return ForbiddenError("CONFIRM_FORBIDDEN", "Only a person may confirm a value.")
        if not (entry.is_unconfirmed or entry.is_restorable):
            reason = "Only a value from an attached file can be confirmed. Type this one instead."
            return ForbiddenError("NOT_FROM_DOCUMENT", reason)
        # A number that only looks like an RRN may be one of the customer's own contracts.
        if not entry.is_guess and own_records(caller.principal, self.references.among([entry])):
            reason = "That RRN is not your own, or the file was misread."
            return ForbiddenError("NOT_OWN_RECORD", reason)
        return None
