"""The one path of every tool call, whether it comes from chat, REST, MCP or an approval.

The seven steps read from top to bottom: resolve, tokenise, check, audit, send, tokenise, audit.
The first three change nothing, so chat and approvals can look at the `Authorization` first.
"""

from dataclasses import dataclass, replace
from typing import Protocol

from gateway.call.authorizer import Authorizer, ResolvedTool
from gateway.call.checks import well_formed
from gateway.call.errors import failure_of
from gateway.call.identity import OwnIdentity
from gateway.call.precheck import Precheck
from gateway.call.records import CallRecords
from gateway.call.results import Results
from gateway.call.sender import Sender, may_have_run
from gateway.call.tool_call import Authorization, Outcome, ToolCall
from gateway.customers.service import CustomerService
from gateway.registry.tools import Tool, ToolGroup
from gateway.upstream.pod_client import PodError
from hub_core.decision import Decision
from hub_core.errors import UnavailableError
from hub_core.limits import Limits
from hub_core.masked import Masked
from hub_core.pod_protocol import PodReply
from hub_core.tasks import Tasks
from pii_gateway.masking.arguments import Arguments, from_caller, from_model
from pii_gateway.masking.documents import Field
from pii_gateway.masking.masker import ConversationMasker
from pii_gateway.masking.service import MaskingService
from pii_gateway.vault.store import Vault


class ApprovalQueue(Protocol):
    async def open(self, authorization: Authorization) -> Outcome:
        """Audits a REVIEW, and holds the call until a person decides."""


@dataclass(frozen=True)
class Gateway:
    authorizer: Authorizer
    masking: MaskingService
    vault: Vault
    customers: CustomerService
    identity: OwnIdentity
    precheck: Precheck
    approvals: ApprovalQueue
    records: CallRecords
    sender: Sender
    results: Results
    tasks: Tasks
    limits: Limits

    async def tools(self, group: ToolGroup, *, with_unavailable: bool = False) -> list[Tool]:
        return await self.authorizer.tools(group, with_unavailable=with_unavailable)

    async def call(self, call: ToolCall) -> Outcome:
        return await self.run(await self.authorize(call))

    async def run(self, authorization: Authorization) -> Outcome:
        """Once begun, a call finishes and is audited even if its caller has gone."""
        work = self._run_in_span if authorization.call.caller.trace.sink else self._run
        return await self.tasks.finish(work(authorization))

    async def authorize(self, call: ToolCall) -> Authorization:
        # 1. Resolve the name. For an approved call, ask the pod what it serves now.
        is_approved = call.approval is not None
        resolved = await self.authorizer.resolve(call.name, call.caller.trace, afresh=is_approved)

        # 2. Tokenise the arguments. Malformed ones are dropped unread, and refused in step 3.
        if malformed := well_formed(call.arguments, self.limits):
            call = replace(call, arguments=None)
        if (
            call.caller.principal.customer
            and resolved
            and self.authorizer.may_use(call.group, resolved)
        ):
            call = await self.identity.supply(call, resolved.tool, self.call)
        schema = resolved.tool.inputs if resolved and resolved.is_reviewed else Field.of({})
        masked = await self.masking.run(
            call.scope,
            lambda masker: _mask_call(masker, call, resolved, schema),
            size=_size(call, resolved),
            is_empty=call.is_first,
        )
        (name, arguments), held = masked.output, masked.held

        # 3. Check access, trust, policy, tokens and schema, and whose data the call holds.
        ownership = await self.customers.of_call(
            call.scope, arguments, schema, held, is_first=call.is_first
        )
        ungiven = None
        if call.typed is not None and not is_approved:
            ungiven = self.customers.ungiven(ownership, [*call.typed, call.instructions], held)
        checks, refusal, decider = await self.authorizer.check(
            call, resolved, malformed, arguments, ownership, ungiven
        )
        upstream = resolved.upstream if resolved else None
        return Authorization(
            call, name, arguments, upstream, checks, refusal, decider, held, ownership
        )

    async def _run(self, authorization: Authorization) -> Outcome:
        call, upstream = authorization.call, authorization.upstream
        if call.caller.principal.may_render:
            # A text to render names no conversation, so the hub must be able to find this one.
            await self.vault.enlist(call.scope)
        if upstream and authorization.decision is Decision.REVIEW:
            authorization = await self.precheck.check(authorization, upstream)

        # 4. Audit the decision. Only an allowed call goes further.
        if authorization.decision is Decision.REVIEW:
            return await self.approvals.open(authorization)
        if authorization.decision is Decision.BLOCK or upstream is None:
            await self.records.record_decision(authorization)
            return authorization.outcome
        tool, seconds = upstream.tool, self.sender.timeout_for(upstream)
        open_call = await self.records.begin(authorization, tool, seconds)

        # 5. Send the tokens, with a grant that lets the pod restore them.
        try:
            answer = await self.sender.send(authorization, upstream)
        except UnavailableError as failure:
            # No grant could be issued, and no earlier attempt has changed anything.
            unsent = PodError(failure.code, failure.message, may_have_run=False)
            await self.records.end(open_call, authorization.failed(failure_of(tool, unsent)))
            raise
        subjects = self.customers.subjects_of(answer) if isinstance(answer, PodReply) else ()

        # 6. Tokenise the result, before any other use of it, and learn whose its values are.
        outcome, outage = await self.results.take(authorization, tool, answer, subjects)

        # 7. Audit the result, before the caller sees it.
        await self.records.end(open_call, outcome, subjects, may_have_run=may_have_run(answer))
        if outage:
            raise outage
        return outcome

    async def _run_in_span(self, authorization: Authorization) -> Outcome:
        call = authorization.call
        # An unknown name is the caller's own text and may be personal data, so no span gets it.
        tool = authorization.upstream.tool.name if authorization.upstream else "unknown"
        with call.caller.trace.span(f"execute_tool {tool}") as trace:
            trace.note({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": tool})
            within = replace(call, caller=replace(call.caller, trace=trace))
            outcome = await self._run(replace(authorization, call=within))
            error = outcome.error.code if outcome.error else None
            trace.note({"axhub.decision": outcome.decision.value}, error)
            return outcome


def _mask_call(
    masker: ConversationMasker, call: ToolCall, resolved: ResolvedTool | None, schema: Field
) -> tuple[Masked, Arguments]:
    if call.typed is None:
        arguments = from_caller(masker, call.arguments or {}, schema)
    else:
        arguments = from_model(masker, call.arguments or {}, schema, call.typed)
    name = resolved.tool.name if resolved else masker.prose(call.name)
    return name, arguments


def _size(call: ToolCall, resolved: ResolvedTool | None) -> int | None:
    """How much text there is to scan. None for a model's call, which scans the history too."""
    return len(str(call.arguments)) if resolved and call.typed is None else None
