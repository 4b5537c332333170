"""`tools/list` and `tools/call` for whichever caller the request is from, on each transport."""

import asyncio
import contextvars
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any

import structlog
from mcp import MCPError, types
from mcp.server import Server
from mcp.server.context import CallNext, HandlerResult
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic import ValidationError

from gateway.approvals.service import ApprovalService
from gateway.call.pipeline import Gateway
from gateway.call.tool_call import ToolCall
from gateway.mcp.approvals import ApprovalPrompts, Context, of_error, of_outcome, whose
from gateway.mcp.config import McpConfig
from gateway.mcp.handshake import INSTRUCTIONS
from gateway.mcp.held_sessions import HeldSessions
from gateway.mcp.request import McpRequestContext
from gateway.mcp.sessions import Sessions
from gateway.mcp.transports import SseTransport, StreamableTransport
from gateway.policy.approval import Approval
from gateway.registry.tools import Tool
from hub_core.errors import BadRequestError, HubError
from hub_core.logs import get_logger
from hub_core.trace import new_id
from hub_core.wire import JsonObject
from pii_gateway.vault.store import Vault, no_such_conversation

log = get_logger("mcp")

CONVERSATION_ARGUMENT = "axhubConversationId"
_CONVERSATION_SCHEMA = {
    "type": "string",
    "description": "From an earlier result. Give it to use that result's tokens.",
}
_MAX_NAME_CHARS = 200

_Result = types.CallToolResult | types.InputRequiredResult


@dataclass(frozen=True)
class ToolServer:
    gateway: Gateway
    vault: Vault
    prompts: ApprovalPrompts

    def build(self) -> Server[Any]:
        server: Server[Any] = Server(
            "axhub",
            title="AX Hub",
            version=version("axhub"),
            instructions=INSTRUCTIONS,
            on_list_tools=self._list,
            on_call_tool=self._call,
            # Otherwise the SDK lists the tools before each call, for headers that we never read.
            get_tool_input_schema=lambda name: None,
        )
        # In place of the SDK's tracing, which names its spans after what the caller sent.
        server.middleware = [_quoting_nothing]
        return server

    async def _list(
        self, context: Context, params: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        request_context = McpRequestContext.of(context.request)
        tools = await self.gateway.tools(request_context.group)
        return types.ListToolsResult(tools=[_listing(tool, request_context) for tool in tools])

    async def _call(self, context: Context, call: types.CallToolRequestParams) -> _Result:
        ask = partial(self.prompts.ask_caller, context, call)
        return await self._outcome(McpRequestContext.of(context.request), call, ask)

    async def call_plainly(
        self, request_context: McpRequestContext, params: JsonObject | None
    ) -> JsonObject:
        """The usual call: on a revision with a handshake, by a caller who is asked nothing.

        The SDK's runner would check the params twice, and convert the result three times.
        """
        try:
            call = types.CallToolRequestParams.model_validate(params or {}, by_name=False)
            tell = partial(self.prompts.tell_caller, request_context)
            result = await self._outcome(request_context, call, tell)
        except Exception as error:  # noqa: BLE001 - each kind becomes an MCP error
            raise _without_quotes(error) from None
        return result.model_dump(
            mode="json", by_alias=True, exclude_none=True, exclude={"result_type"}
        )

    async def _outcome(
        self,
        request_context: McpRequestContext,
        call: types.CallToolRequestParams,
        on_review: Callable[[Approval], Awaitable[_Result]],
    ) -> _Result:
        try:
            if call.request_state is not None:
                return await self.prompts.resume(request_context, call)
            return await self._new_call(request_context, call, on_review)
        except HubError as error:
            return of_error(error)

    async def _new_call(
        self,
        request_context: McpRequestContext,
        call: types.CallToolRequestParams,
        on_review: Callable[[Approval], Awaitable[_Result]],
    ) -> _Result:
        if len(call.name) > _MAX_NAME_CHARS:
            limit = f"A tool's name has at most {_MAX_NAME_CHARS} characters."
            raise BadRequestError("INVALID_REQUEST", limit)
        arguments = dict(call.arguments or {})
        in_arguments = arguments.pop(CONVERSATION_ARGUMENT, None)
        in_transport = (call.meta or {}).get("conversationId") or request_context.conversation
        named = in_transport or in_arguments or None
        if not isinstance(named, str | None):
            raise no_such_conversation()
        scope = self.vault.scope(request_context.caller.owner, named)
        outcome = await self.gateway.call(
            ToolCall(
                new_id(), request_context.caller, scope, request_context.group, call.name, arguments
            )
        )
        if outcome.approval:
            return await on_review(outcome.approval)
        result = of_outcome(outcome, scope.conversation)
        if outcome.held and outcome.result and not in_transport:
            # Clients show a model the content, but not `_meta`.
            hint = f'To use these tokens, pass {CONVERSATION_ARGUMENT}: "{scope.conversation}".'
            result.content.append(types.TextContent(text=hint))
        if outcome.customers and outcome.result is not None:
            result.content.append(types.TextContent(text=whose(outcome.customers)))
        return result


def _listing(tool: Tool, request_context: McpRequestContext) -> types.Tool:
    listing: JsonObject = tool.listing(request_context.caller.principal) | {
        # Clients pass names on to model providers, which refuse a dot.
        "name": tool.alias,
        "_meta": {"name": tool.name, "categoryKey": tool.manifest.category_key},
    }
    if not request_context.conversation:
        schema = listing["inputSchema"]
        properties = schema.get("properties", {}) | {CONVERSATION_ARGUMENT: _CONVERSATION_SCHEMA}
        listing["inputSchema"] = schema | {"properties": properties}
    return types.Tool.model_validate(listing)


async def _quoting_nothing(ctx: Context, call_next: CallNext) -> HandlerResult:
    trace = McpRequestContext.of(ctx.request).caller.trace
    # A held session's handlers do not run in their request's task.
    with structlog.contextvars.bound_contextvars(
        trace_id=trace.trace_id, request_id=trace.request_id
    ):
        try:
            return await call_next(ctx)
        except Exception as error:  # noqa: BLE001 - each kind becomes an MCP error
            raise _without_quotes(error) from None


def _without_quotes(error: Exception) -> MCPError:
    """Replaces the SDK's errors, which can quote a method's name or an exception's text."""
    if isinstance(error, MCPError):
        return MCPError(error.code, error.message)
    if isinstance(error, ValidationError):
        return MCPError(types.INVALID_PARAMS, "The params do not fit the method.")
    if isinstance(error, HubError):
        detail = {"code": error.code, "retryable": error.retryable}
        return MCPError(types.INTERNAL_ERROR, error.message, detail)
    log.error("request failed", exc_info=error)
    return MCPError(types.INTERNAL_ERROR, "The request failed; see the log.")


@dataclass(frozen=True)
class Service:
    streamable: StreamableTransport
    sse: SseTransport
    close_sessions: Callable[[], Awaitable[None]]


@asynccontextmanager
async def open_service(
    gateway: Gateway,
    vault: Vault,
    approval_service: ApprovalService,
    sessions: Sessions,
    config: McpConfig,
    stopping: asyncio.Event,
) -> AsyncIterator[Service]:
    tools = ToolServer(gateway, vault, ApprovalPrompts(approval_service, stopping))
    server = tools.build()
    stateless = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
    held = HeldSessions(server, config, stopping)
    started, closed = asyncio.Event(), asyncio.Event()

    async def run() -> None:
        async with stateless.run():
            started.set()
            await closed.wait()

    # The manager must be left by the task that entered it, and a request's task will be gone.
    running = asyncio.create_task(run(), context=contextvars.Context())
    try:
        await started.wait()
        yield Service(
            StreamableTransport(server, tools.call_plainly, stateless, sessions, held, vault),
            SseTransport(held, vault),
            held.close,
        )
    finally:
        closed.set()
        await running
