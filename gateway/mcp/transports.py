"""Streamable HTTP, and the older HTTP+SSE transport.

For the revisions with a handshake, the SDK's stateless mode would start a transport, a dispatcher
and their tasks for every request. Its SSE transport forgets the category in the path.
"""

import re
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from http import HTTPStatus
from typing import Any

import anyio
from fastapi import Request, Response
from fastapi.responses import JSONResponse
from mcp.server import Server
from mcp.server.connection import Connection
from mcp.server.runner import modern_error_data, serve_one
from mcp.server.streamable_http import StreamableHTTPServerTransport, check_accept_headers
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.dispatcher import CallOptions
from mcp.shared.exceptions import NoBackChannelError
from mcp.shared.inbound import MCP_PROTOCOL_VERSION_HEADER
from mcp.shared.message import MessageMetadata, ServerMessageMetadata, SessionMessage
from mcp.shared.transport_context import TransportContext
from mcp.types import (
    DEFAULT_NEGOTIATED_VERSION,
    InitializeRequestParams,
    JSONRPCMessage,
    JSONRPCNotification,
    JSONRPCRequest,
    RequestId,
    jsonrpc_message_adapter,
)
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from pydantic import ValidationError
from pydantic_core import to_json
from sse_starlette import EventSourceResponse
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from gateway.mcp.handshake import shows_forms
from gateway.mcp.held_sessions import HeldSessions
from gateway.mcp.request import (
    SESSION_HEADER,
    McpRequestContext,
    SessionKey,
    replayed,
    require_json,
)
from gateway.mcp.sessions import Sessions, no_such_session
from hub_core.errors import BadRequestError, ConflictError
from hub_core.wire import JsonObject
from pii_gateway.vault.store import Vault

_REVISION = re.compile(r"20[2-9][0-9]-[0-9]{2}-[0-9]{2}")
_STALLED_READER_SECONDS = 5


@dataclass
class _JsonReplyContext:
    """The SDK's `DispatchContext` for a reply that is one JSON body."""

    request_id: RequestId | None
    message_metadata: MessageMetadata
    transport: TransportContext
    cancel_requested: anyio.Event = field(default_factory=anyio.Event)
    can_send_request: bool = False

    async def send_raw_request(
        self, method: str, params: Mapping[str, Any] | None, opts: CallOptions | None = None
    ) -> JsonObject:
        raise NoBackChannelError(method)

    async def notify(
        self, method: str, params: Mapping[str, Any] | None, opts: CallOptions | None = None
    ) -> None:
        raise NoBackChannelError(method)

    async def progress(
        self, progress: float, total: float | None = None, message: str | None = None
    ) -> None:
        raise NoBackChannelError("notifications/progress")


async def answer(
    server: Server[Any], request: Request, message: JSONRPCRequest, revision: str
) -> JsonObject:
    context = _JsonReplyContext(
        message.id,
        ServerMessageMetadata(request_context=request),
        TransportContext(kind="streamable-http", can_send_request=False),
    )
    connection = Connection.from_envelope(revision, None, None)
    serving = serve_one(
        server, context, message.method, message.params, connection=connection, lifespan_state={}
    )
    return await _reply_to(message, serving)


async def _reply_to(message: JSONRPCRequest, serving: Awaitable[JsonObject]) -> JsonObject:
    reply = {"jsonrpc": "2.0", "id": message.id}
    try:
        result = await serving
    except Exception as error:  # noqa: BLE001 - the SDK logs those that it does not know
        return reply | {"error": modern_error_data(error).model_dump(exclude_none=True)}
    return reply | {"result": result}


@dataclass(frozen=True)
class StreamableTransport:
    server: Server[Any]
    call_tool: Callable[[McpRequestContext, JsonObject | None], Awaitable[JsonObject]]
    stateless: StreamableHTTPSessionManager
    sessions: Sessions
    held: HeldSessions
    vault: Vault

    async def serve(self, request_context: McpRequestContext, send: Send) -> None:
        request = request_context.request
        revision = request.headers.get(MCP_PROTOCOL_VERSION_HEADER, DEFAULT_NEGOTIATED_VERSION)
        if not _REVISION.fullmatch(revision):
            # Refuse here, because the SDK's own refusal would quote the header.
            raise BadRequestError(
                "INVALID_REQUEST", "MCP-Protocol-Version must name a revision, such as 2026-07-28."
            )
        if revision in HANDSHAKE_PROTOCOL_VERSIONS:
            if response := await self._with_handshake(request_context, revision, send):
                await response(request.scope, request.receive, send)
        elif request.method == "POST":
            require_json(request)
            await self.stateless.handle_request(request.scope, request.receive, send)
        else:
            raise HTTPException(HTTPStatus.METHOD_NOT_ALLOWED, headers={"Allow": "POST"})

    async def _with_handshake(
        self, request_context: McpRequestContext, revision: str, send: Send
    ) -> Response | None:
        """Serves the revisions with a handshake. None if a held session has already replied."""
        request, key = request_context.request, None
        if session_id := request.headers.get(SESSION_HEADER):
            if not request_context.is_session_known:
                raise no_such_session()
            key = request_context.join(session_id)
        if key and request.method == "DELETE":
            await self.sessions.end(key)
            self.held.end(key)
            return Response()
        if request.method != "POST":
            # The hub sends messages only in reply to a request, so it offers no GET stream.
            raise HTTPException(HTTPStatus.METHOD_NOT_ALLOWED, headers={"Allow": "POST, DELETE"})
        message = await _read_message(request)
        if key and (session := self.held.get(key)):
            await session.deliver(request.scope, await replayed(request), send)
            return None
        if isinstance(message, JSONRPCNotification):
            return Response(status_code=HTTPStatus.ACCEPTED)
        if not isinstance(message, JSONRPCRequest):
            raise ConflictError(
                "MCP_QUESTION_NOT_HERE",
                "This replica asked no such question. Decide the approval at /api/approvals.",
            )
        if message.method == "initialize" and not key:
            return await self._open(request_context, message, revision, send)
        if message.method == "tools/call":
            reply = await _reply_to(message, self.call_tool(request_context, message.params))
        else:
            reply = await answer(self.server, request, message, revision)
        return Response(to_json(reply), media_type="application/json")

    async def _open(
        self, request_context: McpRequestContext, message: JSONRPCRequest, revision: str, send: Send
    ) -> Response | None:
        request, principal = request_context.request, request_context.caller.principal
        reply = await answer(self.server, request, message, revision)
        if "error" in reply:
            return JSONResponse(reply)
        key = request_context.join(self.vault.scope(request_context.caller.owner).conversation)
        await self.sessions.open(key)
        may_be_asked = (
            principal.is_person
            and all(check_accept_headers(request))
            and _shows_forms(message, reply["result"]["protocolVersion"])
        )
        if not may_be_asked or self.held.refusal(principal.id):
            return JSONResponse(reply, headers={SESSION_HEADER: key.id})
        await self._hold(key, request_context, send)
        return None

    async def _hold(self, key: SessionKey, request_context: McpRequestContext, send: Send) -> None:
        transport = StreamableHTTPServerTransport(key.id)

        @asynccontextmanager
        async def streams() -> AsyncIterator[tuple[Any, Any]]:
            async with transport.connect() as connected:
                yield connected
                await transport.terminate()

        async with self.held.opening(key, streams(), transport.handle_request) as session:
            await session.deliver(
                request_context.request.scope, await replayed(request_context.request), send
            )


def _shows_forms(initialize: JSONRPCRequest, revision: str) -> bool:
    params = InitializeRequestParams.model_validate(initialize.params, by_name=False)
    return shows_forms(params.capabilities, revision)


@dataclass(frozen=True)
class SseTransport:
    held: HeldSessions
    vault: Vault

    async def stream(self, request_context: McpRequestContext, send: Send) -> None:
        key = request_context.join(self.vault.scope(request_context.caller.owner).conversation)
        if refusal := self.held.refusal(key.principal):
            raise refusal
        to_server, inbox = anyio.create_memory_object_stream[SessionMessage]()
        outbox, to_client = anyio.create_memory_object_stream[SessionMessage]()

        @asynccontextmanager
        async def streams() -> AsyncIterator[tuple[Any, Any]]:
            with inbox, outbox:
                yield inbox, outbox

        async def accept(scope: Scope, receive: Receive, send: Send) -> None:
            request = Request(scope, receive)
            metadata = ServerMessageMetadata(request_context=request)
            try:
                await to_server.send(SessionMessage(await _read_message(request), metadata))
            except (anyio.BrokenResourceError, anyio.ClosedResourceError):
                raise no_such_session() from None
            await Response(status_code=HTTPStatus.ACCEPTED)(scope, receive, send)

        async def events() -> AsyncIterator[dict[str, str]]:
            yield {"event": "endpoint", "data": f"/mcp/sse/{key.category}/{key.id}"}
            async for sent in to_client:
                data = sent.message.model_dump_json(by_alias=True, exclude_unset=True)
                yield {"event": "message", "data": data}

        response = EventSourceResponse(events(), send_timeout=_STALLED_READER_SECONDS)
        with to_server, to_client:
            async with self.held.opening(_sse_key(key), streams(), accept):
                await response(request_context.request.scope, request_context.request.receive, send)
                self.held.end(_sse_key(key))

    async def post(self, request_context: McpRequestContext, session_id: str, send: Send) -> None:
        session = self.held.get(_sse_key(request_context.join(session_id)))
        if session is None:
            raise no_such_session()
        await session.deliver(request_context.request.scope, request_context.request.receive, send)


def _sse_key(key: SessionKey) -> SessionKey:
    """Gives SSE sessions their own keys, so that SSE routes reach no Streamable HTTP session."""
    return key._replace(category=f"sse/{key.category}")


async def _read_message(request: Request) -> JSONRPCMessage:
    require_json(request)
    invalid = BadRequestError("INVALID_REQUEST", "The body must be one JSON-RPC 2.0 message.")
    try:
        message = jsonrpc_message_adapter.validate_json(await request.body(), by_name=False)
    except ValidationError:
        raise invalid from None
    # A request with an unusable id reads as a notification, and would get no answer.
    if isinstance(message, JSONRPCNotification) and not message.method.startswith("notifications/"):
        raise invalid
    return message
