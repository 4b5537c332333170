"""Runs an allowed call on its pod, and tokenises what comes back before any other use."""

import random
from contextlib import suppress

from audit_log.events import Action
from audit_log.log import AuditLog
from gateway.calls import Outcome, Ruling
from gateway.catalogue import Offer
from gateway.pod_client import PodClient, PodError
from gateway.tools import Tool
from hub_core.decision import Decision
from hub_core.errors import HubError, TooLargeError, UnavailableError
from hub_core.limits import Limits
from hub_core.masked import MaskedJson, Problem
from hub_core.pod_protocol import Actor, PodCall, PodReply
from pii_gateway.entries import Origin
from pii_gateway.grants import Grant, Grants
from pii_gateway.keys import CustomerReferences
from pii_gateway.masker import Masker
from pii_gateway.own_words import problem
from pii_gateway.tokeniser import Tokeniser

OUTCOME_UNKNOWN = "OUTCOME_UNKNOWN"


class OutcomeUnknownError(UnavailableError):
    retryable = False


class Dispatcher:
    def __init__(
        self,
        client: PodClient,
        grants: Grants,
        tokeniser: Tokeniser,
        references: CustomerReferences,
        audit: AuditLog,
        limits: Limits,
    ) -> None:
        self._client = client
        self._grants = grants
        self._tokeniser = tokeniser
        self._references = references
        self._audit = audit
        self._timeout = limits.tool_timeout_seconds

    async def run(self, ruling: Ruling, offer: Offer) -> Outcome:
        tool, who = offer.tool, ruling.call.caller.attribution
        try:
            reply = await self._send(ruling, offer)
        except PodError as error:
            failure = _failure(tool, error)
            await self._audit.record(who, ruling.event(Action.TOOL_RESULT, None, failure))
            return Outcome(Decision.ALLOW, ruling.checks, ruling.held, error=failure)
        try:
            return await self._receive(ruling, tool, reply)
        except UnavailableError as error:
            if tool.manifest.hints.read_only:
                raise
            raise OutcomeUnknownError(
                OUTCOME_UNKNOWN, _unknown(tool, error.message).message
            ) from None

    async def _send(self, ruling: Ruling, offer: Offer) -> PodReply:
        *spares, last = random.sample(offer.origins, len(offer.origins))
        for origin in spares:
            try:
                return await self._send_to(origin, ruling, offer)
            except PodError as error:
                if error.may_have_run:
                    raise
        return await self._send_to(last, ruling, offer)

    async def _send_to(self, origin: str, ruling: Ruling, offer: Offer) -> PodReply:
        caller, tool = ruling.call.caller, offer.tool
        principal = caller.principal
        grant = await self._grant(ruling, offer)
        call = PodCall(
            call_id=ruling.call.id,
            manifest_hash=tool.digest,
            arguments=ruling.arguments.sent,
            grant=grant,
            actor=Actor(
                id=principal.id,
                kind=principal.kind,
                customer_number=principal.customer.number if principal.customer else None,
            ),
        )
        try:
            return await self._client.call(
                offer.pod, origin, tool.name, call, caller.trace, self._timeout
            )
        except PodError:
            # A pod that wakes up late must not act on a call that we have reported as failed.
            if grant:
                with suppress(UnavailableError):
                    await self._grants.withdraw(grant)
            raise

    async def _grant(self, ruling: Ruling, offer: Offer) -> str | None:
        if not ruling.arguments.tokens:
            return None
        return await self._grants.issue(
            Grant(
                who=ruling.call.caller.attribution,
                conversation=ruling.call.scope.conversation,
                pod=offer.pod.name,
                tool=offer.tool.name,
                call_id=ruling.call.id,
                tokens=ruling.arguments.tokens,
                as_typed=ruling.arguments.as_typed,
            )
        )

    async def _receive(self, ruling: Ruling, tool: Tool, reply: PodReply) -> Outcome:
        who = ruling.call.caller.attribution
        subjects = tuple(dict.fromkeys(map(self._references.of, reply.subjects)))
        try:
            masked = await self._tokeniser.run(ruling.call.scope, lambda m: _mask(m, tool, reply))
            (result, error), held = masked.output, masked.held
        except TooLargeError as refusal:
            result, error, held = (
                None,
                _failure(tool, PodError(refusal.code, refusal.message)),
                ruling.held,
            )
        except HubError as failure:
            lost = problem(failure.code, failure.message)
            await self._audit.record(who, ruling.event(Action.TOOL_RESULT, None, lost, subjects))
            raise
        await self._audit.record(who, ruling.event(Action.TOOL_RESULT, result, error, subjects))
        return Outcome(Decision.ALLOW, ruling.checks, held, result, error)


def _mask(masker: Masker, tool: Tool, reply: PodReply) -> tuple[MaskedJson | None, Problem | None]:
    if reply.error is not None:
        message = masker.prose(reply.error.message)
        if reply.error.outcome_unknown:
            return None, _unknown(tool, message)
        return None, Problem(code=reply.error.code, message=message)
    result = reply.result or {}
    # The marks can be trusted only on a result that has the pinned shape.
    if violation := tool.result_violation(result):
        return None, _failure(tool, PodError("INVALID_RESULT", f"in its result, {violation}"))
    return masker.document(result, tool.outputs, Origin.RECORD, Origin.TEXT), None


def _failure(tool: Tool, error: PodError) -> Problem:
    if error.may_have_run and not tool.manifest.hints.read_only:
        return _unknown(tool, error.message)
    verb = "is unavailable" if error.code == "TOOL_UNAVAILABLE" else "failed"
    return problem(error.code, f"{tool.name} {verb}: {error.message.rstrip('.')}.")


def _unknown(tool: Tool, reason: str) -> Problem:
    return problem(
        OUTCOME_UNKNOWN,
        f"{tool.name} was sent, and whether it took effect is unknown ({reason.rstrip('.')}). "
        "Do not send it again; look up the current state first.",
    )
