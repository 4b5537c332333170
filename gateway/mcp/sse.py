"""The older HTTP+SSE transport: replies come down one stream, and requests are posted beside it.

The SDK's transport for it forgets the category in the path, and logs a session id that is wrong.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

import anyio
from fastapi import Request, Response
from mcp.shared.message import ServerMessageMetadata, SessionMessage
from sse_starlette import EventSourceResponse
from starlette.types import Receive, Scope, Send

from gateway.mcp.held import HeldSessions
from gateway.mcp.messages import read_message
from gateway.mcp.sessions import no_such_session
from gateway.mcp.visit import SessionKey, Visit
from pii_gateway.vault import Vault

_STALLED_READER_SECONDS = 5


@dataclass(frozen=True)
class SseTransport:
    held: HeldSessions
    vault: Vault

    async def stream(self, visit: Visit, send: Send) -> None:
        key = visit.join(self.vault.scope(visit.caller.owner).conversation)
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
                await to_server.send(SessionMessage(await read_message(request), metadata))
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
            async with self.held.opening(_apart(key), streams(), accept):
                await response(visit.request.scope, visit.request.receive, send)
                self.held.end(_apart(key))

    async def post(self, visit: Visit, session_id: str, send: Send) -> None:
        session = self.held.get(_apart(visit.join(session_id)))
        if session is None:
            raise no_such_session()
        await session.deliver(visit.request.scope, visit.request.receive, send)


def _apart(key: SessionKey) -> SessionKey:
    """So that this transport's routes cannot reach a Streamable HTTP session."""
    return key._replace(category=f"sse/{key.category}")
