"""Reads the JSON-RPC message in a request's body."""

from fastapi import Request
from mcp.types import JSONRPCMessage, JSONRPCNotification, jsonrpc_message_adapter
from pydantic import ValidationError
from starlette.types import Message, Receive

from hub_core.errors import BadRequestError


def require_json(request: Request) -> None:
    """Only a body that is declared as JSON has been held to the hub's limits."""
    if request.headers.get("content-type", "").partition(";")[0].strip() != "application/json":
        raise BadRequestError(
            "INVALID_REQUEST", "The body must be sent with Content-Type: application/json."
        )


async def read_message(request: Request) -> JSONRPCMessage:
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


async def replayed(request: Request) -> Receive:
    """For handing on a request whose body has been read."""
    unread: list[Message] = [{"type": "http.request", "body": await request.body()}]

    async def receive() -> Message:
        return unread.pop() if unread else await request.receive()

    return receive
