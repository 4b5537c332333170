"""The hub's tools for a client that has only stdio, or that should not hold the key."""

import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import aiohttp
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from axhub.relays.endpoint import Endpoint, tool_server
from axhub.relays.hub_tools import Answer, HubTools
from gateway.mcp.config import McpConfig
from gateway.mcp.conventions import INSTRUCTIONS, shows_forms
from gateway.mcp.rebinding import check_host_and_origin

Address = Callable[[], tuple[str, str]]
Context = ServerRequestContext[Any, Any]

_IDLE_SECONDS = 24 * 60 * 60


@dataclass(frozen=True)
class _Bridge:
    hub: HubTools

    async def list(self, _context: Context, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=(await self.hub.list()).tools)

    async def call(self, context: Context, call: types.CallToolRequestParams) -> Answer:
        answer = await self.hub.call(call)
        if isinstance(answer, types.CallToolResult):
            return answer
        has_forms = shows_forms(context.session.client_capabilities, context.protocol_version)
        if has_forms and context.protocol_version in MODERN_PROTOCOL_VERSIONS:
            return answer
        # With no reply the approval stays pending, and the hub says where to decide it.
        replies = {}
        for key, question in (answer.input_requests or {}).items():
            if has_forms and isinstance(form := question.params, types.ElicitRequestFormParams):
                with suppress(MCPError, ValidationError):
                    replies[key] = await context.session.elicit_form(
                        form.message, form.requested_schema, context.request_id
                    )
        resumed = {"request_state": answer.request_state, "input_responses": replies}
        return await self.hub.call(call.model_copy(update=resumed))


@asynccontextmanager
async def _server(address: Address, category: str) -> AsyncIterator[Server[Any]]:
    async with aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as http:
        bridge = _Bridge(HubTools(http, address, category))
        yield tool_server(
            "axhub", instructions=INSTRUCTIONS, on_list_tools=bridge.list, on_call_tool=bridge.call
        )


async def bridge_stdio(address: Address, category: str) -> None:
    async with _server(address, category) as server, stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


@asynccontextmanager
async def bridging(address: Address, category: str, listener: socket.socket) -> AsyncIterator[None]:
    async with _server(address, category) as server:
        manager = StreamableHTTPSessionManager(server, session_idle_timeout=_IDLE_SECONDS)
        admit = partial(check_host_and_origin, config=McpConfig())
        async with Endpoint(manager, admit).served(listener):
            yield
