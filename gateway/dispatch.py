"""Runs an allowed call, and tokenises what comes back before any other use."""

from dataclasses import dataclass

from audit_log.events import Action
from audit_log.log import AuditLog
from gateway import checks
from gateway.calls import Outcome, Ruling
from gateway.catalogue import Offer
from gateway.pod_client import PodError
from gateway.sender import Sender
from gateway.tools import Tool
from hub_core.decision import Check, Decision
from hub_core.errors import HubError, TooLargeError, UnavailableError
from hub_core.masked import MaskedJson, Problem
from hub_core.pod_protocol import PodReply
from pii_gateway.documents import leaves
from pii_gateway.entries import Origin
from pii_gateway.keys import CustomerReferences
from pii_gateway.masker import Masker
from pii_gateway.own_words import problem
from pii_gateway.tokeniser import Tokeniser

OUTCOME_UNKNOWN = "OUTCOME_UNKNOWN"


class OutcomeUnknownError(UnavailableError):
    retryable = False


def outcome_unknown(tool: str, reason: str) -> Problem:
    return problem(
        OUTCOME_UNKNOWN,
        f"{tool} was sent, and whether it took effect is unknown ({reason.rstrip('.')}). "
        "Do not send it again; look up the current state first.",
    )


@dataclass(frozen=True)
class Dispatcher:
    sender: Sender
    tokeniser: Tokeniser
    references: CustomerReferences
    audit: AuditLog

    async def run(self, ruling: Ruling, offer: Offer) -> Outcome:
        tool = offer.tool
        answer = await self.sender.send(ruling, offer)
        try:
            return await self._receive(ruling, tool, answer)
        except UnavailableError as error:
            if tool.manifest.hints.read_only:
                raise
            unknown = outcome_unknown(tool.name, error.message)
            raise OutcomeUnknownError(unknown.code, unknown.message) from None

    async def _receive(self, ruling: Ruling, tool: Tool, answer: PodReply | PodError) -> Outcome:
        reported = answer.subjects if isinstance(answer, PodReply) else ()
        subjects = tuple(map(self.references.of, reported))

        async def record(outcome: Outcome) -> Outcome:
            event = ruling.event(Action.TOOL_RESULT, outcome, outcome.result, subjects)
            await self.audit.record(ruling.call.caller.attribution, event)
            return outcome

        def failed(error: Problem) -> Outcome:
            return Outcome(Decision.ALLOW, ruling.checks, ruling.held, error=error)

        if isinstance(answer, PodError):
            return await record(failed(_failure(tool, answer)))
        if withheld := _withheld(ruling, tool, answer, subjects):
            blocked = (*ruling.checks, Check.of("own-result", withheld))
            return await record(Outcome(Decision.BLOCK, blocked, ruling.held, error=withheld))
        try:
            masked = await self.tokeniser.run(ruling.call.scope, lambda m: _mask(m, tool, answer))
        except TooLargeError as refusal:
            return await record(failed(_failure(tool, PodError(refusal.code, refusal.message))))
        except HubError as failure:
            await record(failed(problem(failure.code, failure.message)))
            raise
        return await record(Outcome(Decision.ALLOW, ruling.checks, masked.held, *masked.output))


def _withheld(
    ruling: Ruling, tool: Tool, reply: PodReply, subjects: tuple[str, ...]
) -> Problem | None:
    """Keeps from a customer another's records, and personal data whose owner is not named."""
    principal = ruling.call.caller.principal
    if principal.customer and not (subjects or ruling.subjects):
        fields = (leaf.field for leaf in leaves(reply.result, tool.outputs))
        return checks.NOT_OWN_RECORD if any(f.kinds or f.embeds for f in fields) else None
    return checks.own_records(principal, subjects)


def _mask(masker: Masker, tool: Tool, reply: PodReply) -> tuple[MaskedJson | None, Problem | None]:
    if reply.error is not None:
        message = masker.prose(reply.error.message)
        if reply.error.outcome_unknown:
            return None, outcome_unknown(tool.name, message)
        return None, Problem(code=reply.error.code, message=message)
    result = reply.result or {}
    # The marks can be trusted only on a result that has the pinned shape.
    if violation := tool.result_violation(result):
        return None, _failure(tool, PodError("INVALID_RESULT", f"in its result, {violation}"))
    return masker.document(result, tool.outputs, Origin.RECORD, Origin.TEXT), None


def _failure(tool: Tool, error: PodError) -> Problem:
    if error.may_have_run and not tool.manifest.hints.read_only:
        return outcome_unknown(tool.name, error.message)
    verb = "is unavailable" if error.code == "TOOL_UNAVAILABLE" else "failed"
    return problem(error.code, f"{tool.name} {verb}: {error.message.rstrip('.')}.")
