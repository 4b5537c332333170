"""Answers one request of a handshake revision, with nothing kept and nothing set up.

The SDK's stateless mode starts a transport, a dispatcher and their tasks for every request.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import anyio
from fastapi import Request
from mcp.server import Server
from mcp.server.connection import Connection
from mcp.server.runner import modern_error_data, serve_one
from mcp.shared.dispatcher import CallOptions
from mcp.shared.exceptions import NoBackChannelError
from mcp.shared.message import MessageMetadata, ServerMessageMetadata
from mcp.shared.transport_context import TransportContext
from mcp.types import JSONRPCRequest, RequestId

from hub_core.wire import JsonObject


@dataclass
class _NoWayBack:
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
    context = _NoWayBack(
        message.id,
        ServerMessageMetadata(request_context=request),
        TransportContext(kind="streamable-http", can_send_request=False),
    )
    connection = Connection.from_envelope(revision, None, None)
    reply = {"jsonrpc": "2.0", "id": message.id}
    try:
        result = await serve_one(
            server,
            context,
            message.method,
            message.params,
            connection=connection,
            lifespan_state={},
        )
    except Exception as error:  # noqa: BLE001 - the SDK logs those that it does not know
        return reply | {"error": modern_error_data(error).model_dump(exclude_none=True)}
    return reply | {"result": result}
