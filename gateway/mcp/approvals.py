"""A call's outcome as an MCP result. A REVIEW is put to the caller, if it is theirs to decide."""

import asyncio
import hashlib
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from fastapi import Request
from mcp import MCPError
from mcp.server import ServerRequestContext
from mcp.types import (
    CallToolRequestParams,
    CallToolResult,
    ElicitRequest,
    ElicitRequestFormParams,
    ElicitResult,
    InputRequiredResult,
    TextContent,
)
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import TypeAdapter, ValidationError

from gateway.approvals.service import ApprovalService
from gateway.call.tool_call import Outcome
from gateway.mcp.handshake import shows_forms
from gateway.mcp.request import McpRequestContext
from gateway.policy.approval import Approval, Status
from gateway.policy.rules import Rule
from gateway.registry.outside_manifest import alias_of
from hub_core.customers import FOR_THE_MODEL, Customer, card_lines, customer_views
from hub_core.decision import Check
from hub_core.errors import BadRequestError, ConflictError, HubError
from hub_core.wire import JsonObject

_CHECKS = TypeAdapter(tuple[Check, ...])

_QUESTION = "approval"
# The form has a required field, because some clients accept an empty form unseen.
_FORM = {
    "type": "object",
    "properties": {"approve": {"type": "boolean", "title": "승인 (Approve)"}},
    "required": ["approve"],
}
_RELATED = "같은 대상에 대한 다른 요청이 있습니다. Another request is about the same thing."
_POLL_SECONDS = 1


def of_outcome(outcome: Outcome, conversation: str) -> CallToolResult:
    return _ended(outcome, {"conversationId": conversation})


def of_approval(approval: Approval, *, has_related: bool = False) -> CallToolResult:
    meta = {
        "conversationId": approval.conversation_id,
        "approvalId": approval.id,
        "status": approval.status.value,
    }
    if not approval.is_open:
        return _ended(approval, meta)
    path, until = f"/api/approvals/{approval.id}", approval.expires_at.isoformat(timespec="seconds")
    how = "an approver can approve it on the hub's Approvals page (/approvals) or"
    if approval.decider is Rule.REQUESTER:
        how = "the person who asked can approve it on the hub"
    warning = " Tell the user that another request is about the same thing." if has_related else ""
    if approval.warning:
        warning += f" Tell the user: {approval.warning.sentence}"
    return _failure(
        "APPROVAL_REQUIRED",
        f"The call has not run. Until {until}, {how} with"
        f" POST {path}/approve, which runs it. Do not call again: GET {path} has the outcome,"
        f" and POST {path}/withdraw takes the request back.{warning}",
        meta | _decision_meta(approval) | {"expiresAt": until},
    )


def whose(customers: Sequence[Customer]) -> str:
    """Clients show a model a result's content, but not its `_meta`."""
    return json.dumps({FOR_THE_MODEL: [one.for_the_model for one in customers]})


def of_error(error: HubError) -> CallToolResult:
    return _failure(error.code, error.message, {"retryable": error.retryable})


def _decision_meta(ended: Outcome | Approval) -> JsonObject:
    about: JsonObject = {"warning": ended.warning.value} if ended.warning else {}
    if ended.customers:
        about["customers"] = [one.for_the_model for one in ended.customers]
    return about | {
        "decision": ended.decision.value,
        "checks": _CHECKS.dump_python(ended.checks, mode="json", exclude_none=True),
    }


def _ended(ended: Outcome | Approval, meta: JsonObject) -> CallToolResult:
    meta = meta | _decision_meta(ended)
    if ended.error:
        return _failure(ended.error.code, ended.error.message, meta)
    text = json.dumps(ended.result, ensure_ascii=False)
    return CallToolResult(
        content=[TextContent(text=text)], structured_content=ended.result, meta=meta
    )


def _failure(code: str, message: str, meta: JsonObject) -> CallToolResult:
    return CallToolResult(
        content=[TextContent(text=f"{code}: {message}")],
        is_error=True,
        meta=meta | {"error": {"code": code, "message": message}},
    )


Context = ServerRequestContext[Any, Request]


@dataclass(frozen=True)
class ApprovalPrompts:
    approval_service: ApprovalService
    stopping: asyncio.Event

    async def ask_caller(
        self, context: Context, call: CallToolRequestParams, approval: Approval
    ) -> CallToolResult | InputRequiredResult:
        request_context, revision = McpRequestContext.of(context.request), context.protocol_version
        if not (
            approval.status is Status.PENDING
            and approval.may_be_decided_by(request_context.caller.principal)
            and shows_forms(context.session.client_capabilities, revision)
        ):
            return await self.tell_caller(request_context, approval)
        question = await self._question(request_context, approval)
        if revision not in MODERN_PROTOCOL_VERSIONS:
            return await self._settle(
                request_context, approval, await self._ask(context, question, approval)
            )
        form = ElicitRequestFormParams(message=question, requested_schema=_FORM)
        return InputRequiredResult(
            input_requests={_QUESTION: ElicitRequest(params=form)},
            request_state=_state(approval.id, request_context, call),
            meta=of_approval(approval).meta,
        )

    async def tell_caller(
        self, request_context: McpRequestContext, approval: Approval
    ) -> CallToolResult:
        """For a caller who cannot be asked: says where the call can be approved."""
        related = await self.approval_service.related(request_context.caller.principal, approval)
        return of_approval(approval, has_related=bool(related))

    async def resume(
        self, request_context: McpRequestContext, call: CallToolRequestParams
    ) -> CallToolResult:
        """The state only names an approval. Its record decides who may answer, and only once."""
        principal = request_context.caller.principal
        approval_id = (call.request_state or "").partition(".")[0]
        mismatch = BadRequestError(
            "REQUEST_STATE_MISMATCH", "The requestState is not from this call. Call without it."
        )
        if call.request_state != _state(approval_id, request_context, call):
            raise mismatch
        approval = await self.approval_service.read(principal, approval_id)
        names = (approval.name, alias_of(approval.name))
        if not approval.was_asked_by(principal) or call.name not in names:
            raise mismatch
        reply = (call.input_responses or {}).get(_QUESTION)
        return await self._settle(
            request_context, approval, reply if isinstance(reply, ElicitResult) else None
        )

    async def _question(self, request_context: McpRequestContext, approval: Approval) -> str:
        principal = request_context.caller.principal
        lines = ["실행할까요? Run this call?", f"{approval.title} ({approval.name})"]
        lines += card_lines(customer_views(approval.customers, principal), approval.warning)
        if approval.before:
            lines.append(f"현재 Now: {json.dumps(approval.before, ensure_ascii=False)}")
        lines.append(json.dumps(approval.arguments, ensure_ascii=False, indent=2))
        if await self.approval_service.related(principal, approval):
            lines.append(_RELATED)
        shown = "\n".join(lines)
        if masks := await self.approval_service.masks(principal, approval):
            shown = re.sub("|".join(masks), lambda token: f"{masks[token[0]]} ({token[0]})", shown)
        return shown

    async def _ask(
        self, context: Context, question: str, approval: Approval
    ) -> ElicitResult | None:
        """Asks the user. None if they do not answer, the approval ends, or the hub stops."""
        asking = asyncio.create_task(
            context.session.elicit_form(question, _FORM, context.request_id)
        )
        watching = asyncio.create_task(self._until_decided_elsewhere(approval))
        try:
            await asyncio.wait([asking, watching], return_when=asyncio.FIRST_COMPLETED)
            with suppress(MCPError, ValidationError):
                return asking.result() if asking.done() else None
            return None
        finally:
            asking.cancel()
            watching.cancel()
            await asyncio.gather(asking, watching, return_exceptions=True)

    async def _until_decided_elsewhere(self, approval: Approval) -> None:
        while not self.stopping.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self.stopping.wait(), _POLL_SECONDS)
            current = await self.approval_service.outcome_of(approval.id, wait=False)
            if current.status is not Status.PENDING:
                return

    async def _settle(
        self, request_context: McpRequestContext, approval: Approval, reply: ElicitResult | None
    ) -> CallToolResult:
        action = reply.action if reply else "cancel"
        choice = (reply.content or {}).get("approve") if reply and action == "accept" else None
        if approval.may_be_decided_by(request_context.caller.principal):
            # Decided already, expired, or blocked on the re-check: the record says which.
            with suppress(ConflictError):
                if choice is True:
                    await self.approval_service.approve(request_context.caller, approval.id)
                elif choice is False or action == "decline":
                    await self.approval_service.reject(request_context.caller, approval.id)
        return of_approval(await self.approval_service.outcome_of(approval.id, wait=True))


def _state(
    approval_id: str, request_context: McpRequestContext, call: CallToolRequestParams
) -> str:
    """Binds the state to the call, so a retry with other arguments cannot get its result."""
    asked = json.dumps(
        [approval_id, request_context.category, call.name, call.arguments], sort_keys=True
    )
    return f"{approval_id}.{hashlib.sha256(asked.encode()).hexdigest()}"
