"""Streamable HTTP. A session is held in memory only if its client may be asked to approve."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from fastapi.responses import JSONResponse, Response
from mcp.server import Server
from mcp.server.streamable_http import (
    MCP_SESSION_ID_HEADER,
    StreamableHTTPServerTransport,
    check_accept_headers,
)
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.inbound import MCP_PROTOCOL_VERSION_HEADER
from mcp.types import (
    DEFAULT_NEGOTIATED_VERSION,
    InitializeRequestParams,
    JSONRPCNotification,
    JSONRPCRequest,
)
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.exceptions import HTTPException
from starlette.types import Send

from gateway.mcp.conventions import shows_forms
from gateway.mcp.exchange import answer
from gateway.mcp.held import HeldSessions
from gateway.mcp.messages import read_message, replayed, require_json
from gateway.mcp.sessions import Sessions
from gateway.mcp.visit import SessionKey, Visit
from hub_core.errors import BadRequestError, ConflictError
from pii_gateway.vault import Vault

_REVISION = re.compile(r"20[2-9][0-9]-[0-9]{2}-[0-9]{2}")


@dataclass(frozen=True)
class StreamableTransport:
    server: Server[Any]
    stateless: StreamableHTTPSessionManager
    sessions: Sessions
    held: HeldSessions
    vault: Vault

    async def serve(self, visit: Visit, send: Send) -> None:
        request = visit.request
        revision = request.headers.get(MCP_PROTOCOL_VERSION_HEADER, DEFAULT_NEGOTIATED_VERSION)
        if not _REVISION.fullmatch(revision):
            # The SDK's own refusal would repeat the header.
            raise BadRequestError(
                "INVALID_REQUEST", "MCP-Protocol-Version must name a revision, such as 2026-07-28."
            )
        if revision in HANDSHAKE_PROTOCOL_VERSIONS:
            if response := await self._with_handshake(visit, revision, send):
                await response(request.scope, request.receive, send)
        elif request.method == "POST":
            require_json(request)
            await self.stateless.handle_request(request.scope, request.receive, send)
        else:
            raise HTTPException(HTTPStatus.METHOD_NOT_ALLOWED, headers={"Allow": "POST"})

    async def _with_handshake(self, visit: Visit, revision: str, send: Send) -> Response | None:
        """None if a held session has answered."""
        request, key = visit.request, None
        if session_id := request.headers.get(MCP_SESSION_ID_HEADER):
            key = visit.join(session_id)
            await self.sessions.resume(key)
        if key and request.method == "DELETE":
            await self.sessions.end(key)
            self.held.end(key)
            return Response()
        if request.method != "POST":
            # The hub speaks only when spoken to, so it offers no stream to listen on.
            raise HTTPException(HTTPStatus.METHOD_NOT_ALLOWED, headers={"Allow": "POST, DELETE"})
        message = await read_message(request)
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
            return await self._open(visit, message, revision, send)
        return JSONResponse(await answer(self.server, request, message, revision))

    async def _open(
        self, visit: Visit, message: JSONRPCRequest, revision: str, send: Send
    ) -> Response | None:
        request, principal = visit.request, visit.caller.principal
        reply = await answer(self.server, request, message, revision)
        if "error" in reply:
            return JSONResponse(reply)
        key = visit.join(self.vault.scope(visit.caller.owner).conversation)
        await self.sessions.open(key)
        may_be_asked = (
            principal.is_person
            and all(check_accept_headers(request))
            and _shows_forms(message, reply["result"]["protocolVersion"])
        )
        if not may_be_asked or self.held.refusal(principal.id):
            return JSONResponse(reply, headers={MCP_SESSION_ID_HEADER: key.id})
        await self._hold(key, visit, send)
        return None

    async def _hold(self, key: SessionKey, visit: Visit, send: Send) -> None:
        transport = StreamableHTTPServerTransport(key.id)

        @asynccontextmanager
        async def streams() -> AsyncIterator[tuple[Any, Any]]:
            async with transport.connect() as connected:
                yield connected
                await transport.terminate()

        async with self.held.opening(key, streams(), transport.handle_request) as session:
            await session.deliver(visit.request.scope, await replayed(visit.request), send)


def _shows_forms(initialize: JSONRPCRequest, revision: str) -> bool:
    params = InitializeRequestParams.model_validate(initialize.params, by_name=False)
    return shows_forms(params.capabilities, revision)
