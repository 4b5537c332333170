"""Turns a pod's answer into an outcome: tokenised, and tied to the customers that it is about."""

from dataclasses import dataclass, replace

from gateway.call.checks import NOT_OWN_RECORD, belongs_to_caller
from gateway.call.errors import failure_of, outcome_unknown, result_withheld
from gateway.call.sender import may_have_run
from gateway.call.tool_call import Authorization, Outcome
from gateway.customers.service import CustomerService, Report
from gateway.registry.tools import Tool
from gateway.upstream.pod_client import PodError
from hub_core.customers import CustomerWarning
from hub_core.decision import Check, Decision
from hub_core.errors import HubError, TooLargeError
from hub_core.masked import MaskedJson, Problem
from hub_core.pod_protocol import PodReply
from pii_gateway.masking.masker import ConversationMasker
from pii_gateway.masking.service import MaskingService
from pii_gateway.vault.entries import Origin


@dataclass(frozen=True)
class Results:
    masking: MaskingService
    customers: CustomerService

    async def take(
        self,
        authorization: Authorization,
        tool: Tool,
        answer: PodReply | PodError,
        subjects: tuple[str, ...],
    ) -> tuple[Outcome, HubError | None]:
        """Returns the masked outcome, and an error to raise once that outcome is audited.

        Only a read may raise: callers retry after an outage, and a write must not run twice.
        """
        if isinstance(answer, PodError):
            return authorization.failed(failure_of(tool, answer)), None
        is_read = tool.manifest.hints.read_only
        has_written = answer.result is not None and not is_read
        if not belongs_to_caller(authorization.call.caller.principal, tool, answer.error, subjects):
            refusal = result_withheld(tool) if has_written else NOT_OWN_RECORD
            blocked = (*authorization.checks, Check.of("own-result", refusal))
            return Outcome(Decision.BLOCK, blocked, authorization.held, error=refusal), None
        try:
            return await self._tokenise(authorization, tool, answer, subjects), None
        except HubError as failure:
            if has_written:
                return authorization.failed(result_withheld(tool)), None
            lost = PodError(failure.code, failure.message, may_have_run=may_have_run(answer))
            outage = failure if is_read and not isinstance(failure, TooLargeError) else None
            return authorization.failed(failure_of(tool, lost)), outage

    async def _tokenise(
        self, authorization: Authorization, tool: Tool, answer: PodReply, subjects: tuple[str, ...]
    ) -> Outcome:
        call, ownership = authorization.call, authorization.ownership

        def mask(masker: ConversationMasker) -> tuple[MaskedJson | None, Problem | None, Report]:
            # A failed call teaches nothing: its RRN may be nobody's, and its values anybody's.
            if error := _error_in(masker, tool, answer):
                return None, error, Report()
            # The customers come first, so that their names are masked in free text too.
            customers = self.customers.tokenise(masker, answer)
            result = masker.document(answer.result or {}, tool.outputs, Origin.RECORD, Origin.TEXT)
            documents = [(result, tool.outputs)]
            if len(subjects) == 1 and not (ownership.is_mixed or ownership.has_anothers_file):
                documents.append((authorization.arguments.recorded, tool.inputs))
            return result, None, self.customers.report(subjects, customers, documents, masker.held)

        size = len(str(answer.error or answer.result))
        # Until this call answers, nobody else knows the id of a conversation that it has opened.
        is_empty = call.is_first and not authorization.held
        masked = await self.masking.run(call.scope, mask, size=size, is_empty=is_empty)
        result, error, report = masked.output
        if error:
            return replace(authorization.failed(error), held=masked.held, subjects=subjects)
        is_read = tool.manifest.hints.read_only
        is_look_up = is_read and bool(report.customers)
        visit = ownership.next_visit if is_look_up else 0
        learnt = await self.customers.learn(call.scope, report, masked.held, visit)
        customers = learnt.customers if subjects else ownership.customers
        warning = call.approval.warning if call.approval else ownership.warning
        if is_read and warning is not CustomerWarning.TWO_CUSTOMERS:
            # Only its result says whom a search found. An ambiguous one has found nobody.
            about = subjects or [customer.reference for customer in ownership.named]
            customers = tuple(customer for customer in customers if customer.reference in about)
            earlier = ownership.current if ownership.known else learnt.current_before
            is_another = about and earlier and earlier.isdisjoint(about)
            if warning is not CustomerWarning.ANOTHER_RRN_IN_FILE:
                warning = CustomerWarning.ANOTHER_CUSTOMER if is_another else None
        return Outcome(
            Decision.ALLOW,
            authorization.checks,
            masked.held,
            result,
            subjects=subjects,
            customers=customers,
            warning=warning,
            is_look_up=is_look_up,
            links=learnt.links,
        )


def _error_in(masker: ConversationMasker, tool: Tool, reply: PodReply) -> Problem | None:
    if reply.error is not None:
        message = masker.prose(reply.error.message)
        if reply.error.outcome_unknown and not tool.manifest.hints.read_only:
            return outcome_unknown(tool.name, message)
        return Problem(code=reply.error.code, message=message)
    # The schema's personal-data marks are reliable only if the result fits that schema.
    if violation := tool.result_violation(reply.result or {}):
        return failure_of(tool, PodError("INVALID_RESULT", f"in its result, {violation}"))
    return None
