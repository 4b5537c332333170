"""The three forms of a tool call: as it arrived, once checked, and its outcome."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from audit_log.events import Action, AuditEvent
from audit_log.links import call_item, turn_item
from gateway.customers.ownership import Ownership, items_of
from gateway.policy.approval import Approval
from gateway.policy.rules import Rule
from gateway.registry.catalogue import Upstream
from gateway.registry.tools import ToolGroup
from hub_core.caller import Caller
from hub_core.customers import Customer, CustomerWarning
from hub_core.decision import Check, Decision
from hub_core.masked import Masked, MaskedJson, Problem, joined, masked_json
from hub_core.wire import JsonObject
from pii_gateway.masking.arguments import Arguments
from pii_gateway.masking.unscanned import token_of
from pii_gateway.vault.entries import Entries, Scope


@dataclass(frozen=True)
class ToolCall:
    """A call as it arrived: nothing in it has been checked or masked."""

    id: str
    caller: Caller
    scope: Scope
    group: ToolGroup
    name: str = field(repr=False)
    arguments: JsonObject | None = field(repr=False)
    """None if the model's arguments were cut off or malformed."""
    typed: Sequence[Masked] | None = None
    """Set when a model wrote the call: what the caller has typed in the conversation."""
    approval: Approval | None = None
    """Set when a person has just approved this call."""
    instructions: str = field(default="", repr=False)
    """The caller's own system prompt, which may give a record number."""

    @property
    def is_first(self) -> bool:
        """Whether its conversation begins with it. A customer's begins with their look-up."""
        is_direct = self.typed is None and self.approval is None
        return self.scope.is_new and is_direct and not self.caller.principal.customer


@dataclass(frozen=True)
class Authorization:
    """A tokenised call with the result of its checks. Nothing has run yet."""

    call: ToolCall
    name: Masked
    arguments: Arguments
    upstream: Upstream | None
    checks: tuple[Check, ...]
    refusal: Problem | None
    decider: Rule | None
    """Who must approve, if the decision is REVIEW."""
    held: Entries = field(repr=False)
    ownership: Ownership
    before: MaskedJson | None = None
    """By argument name, what the record holds now, if the pod has described it."""
    links: tuple[tuple[str, str], ...] = ()
    """For the audit log: the owners that the pod's description made known."""

    @property
    def subjects(self) -> tuple[str, ...]:
        """References to the customers whose data the call is known to hold."""
        approved = self.call.approval.subjects if self.call.approval else ()
        return tuple(dict.fromkeys(self.ownership.subjects + approved))

    @property
    def item(self) -> str:
        call = self.call
        return call_item(call.scope.conversation, call.caller.trace.trace_id, call.id)

    @property
    def items(self) -> tuple[str, ...]:
        """What ties the call's audit records to a customer who becomes known only later."""
        is_about_customers = self.upstream and self.upstream.tool.manifest.customer_records
        tokens = items_of(self.call.scope.conversation, self.ownership.unowned)
        return (self.item, *tokens) if is_about_customers else tokens

    @property
    def decision(self) -> Decision:
        return self.checks[-1].decision

    @property
    def outcome(self) -> "Outcome":
        """The outcome that the checks alone give, before anything has run."""
        return self._outcome(self.decision, self.refusal)

    def failed(self, error: Problem) -> "Outcome":
        """The outcome of an allowed call that gave no result."""
        return self._outcome(Decision.ALLOW, error)

    def _outcome(self, decision: Decision, error: Problem | None) -> "Outcome":
        ownership = self.ownership
        customers, warning = ownership.customers, ownership.warning
        if error:
            # An RRN that no pod has confirmed may be mistyped, and nobody's.
            customers = tuple(one for one in customers if ownership.is_confirmed(one))
        return Outcome(
            decision, self.checks, self.held, error=error, customers=customers, warning=warning
        )

    def event(
        self,
        action: Action,
        outcome: "Outcome",
        data: MaskedJson | None,
        reported: tuple[str, ...] = (),
    ) -> AuditEvent:
        """`reported` are the customers whose records the pod says that it touched."""
        approval, error = outcome.approval or self.call.approval, outcome.error
        is_decision = action is Action.TOOL_DECISION or outcome.decision is Decision.BLOCK
        items = self.items + ((outcome.approval.item,) if outcome.approval else ())
        is_sending = action is Action.TOOL_DECISION and outcome.decision is Decision.ALLOW
        if not (is_sending or reported):
            # No pod has said whose records these are, but another call may have, or may yet.
            items += tuple(record.reference for record in self.ownership.records)
        if action is Action.TOOL_DECISION:
            links = self.links + self._links_to(self.subjects)
        else:
            links = outcome.links + self._links_to(s for s in reported if s not in self.subjects)
        facts = masked_json(warning=outcome.warning) if outcome.warning else masked_json()
        if entries := [self.held[token] for token in self.arguments.from_document]:
            facts = masked_json(facts, fromDocument=joined(", ", map(token_of, entries)))
        return AuditEvent(
            action=action,
            conversation_id=self.call.scope.conversation,
            tool=self.name if self.upstream else None,
            asked_for=None if self.upstream else self.name,
            call_id=self.call.id,
            approval_id=approval.id if approval else None,
            pod=self.upstream.pod.name if self.upstream else None,
            interface_id=self.upstream.tool.manifest.interface_id if self.upstream else None,
            decision=outcome.decision if is_decision else None,
            checks=outcome.checks if is_decision else None,
            code=error.code if error else None,
            facts=facts or None,
            text=error.message if error else None,
            data=data,
            subjects=tuple(dict.fromkeys(self.subjects + reported)) or None,
            items=tuple(dict.fromkeys(items)) or None,
            links=links or None,
        )

    def _links_to(self, subjects: Iterable[str]) -> tuple[tuple[str, str], ...]:
        """Ties the call's other records, and those of its turn, to these customers."""
        call, named = self.call, {customer.reference for customer in self.ownership.named}
        links = []
        for subject in subjects:
            if subject not in named:
                links.append((self.item, subject))
            if call.typed is not None:
                turn = turn_item(call.scope.conversation, call.caller.trace.trace_id)
                links.append((turn, subject))
        return tuple(links)


@dataclass(frozen=True)
class Outcome:
    decision: Decision
    checks: tuple[Check, ...]
    held: Entries = field(repr=False)
    result: MaskedJson | None = None
    error: Problem | None = None
    approval: Approval | None = None
    """Set when the decision is REVIEW."""
    subjects: tuple[str, ...] = ()
    """References to the customers whose records the result holds."""
    customers: tuple[Customer, ...] = ()
    """Whose result, request or refused call it is."""
    warning: CustomerWarning | None = None
    is_look_up: bool = False
    """Whether it has made `customers` the ones last looked at."""
    links: tuple[tuple[str, str], ...] = ()
    """For the audit log: the owners that the result made known."""
