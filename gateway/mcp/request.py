"""What the hub reads from an MCP request, and checks, before the SDK sees it."""

from dataclasses import dataclass
from typing import NamedTuple

from fastapi import Request
from starlette.types import Message, Receive

from gateway.registry.tools import ToolGroup
from hub_core.caller import Caller
from hub_core.errors import BadRequestError

CONVERSATION_HEADER = "conversation-id"
SESSION_HEADER = "mcp-session-id"
_SCOPE_KEY = "axhub.mcp_request"


class SessionKey(NamedTuple):
    """A session is found only by the principal and category that opened it."""

    principal: str
    category: str
    id: str
    """Also the id of the conversation that its tokens belong to."""


@dataclass
class McpRequestContext:
    request: Request
    caller: Caller
    category: str
    """Empty for all of the caller's tools."""
    group: ToolGroup
    is_session_known: bool
    """Whether the request's session header names a live session of this caller and category."""
    session_id: str | None = None

    def __post_init__(self) -> None:
        # The SDK gives handlers a new Request over the same ASGI scope, so store this there.
        self.request.scope[_SCOPE_KEY] = self

    @staticmethod
    def of(request: Request | None) -> "McpRequestContext":
        if request is None:
            raise ValueError("MCP is served only over HTTP")
        request_context: McpRequestContext = request.scope[_SCOPE_KEY]
        return request_context

    @property
    def conversation(self) -> str | None:
        """The token scope for a call that names none itself."""
        return self.request.headers.get(CONVERSATION_HEADER) or self.session_id

    def join(self, session_id: str) -> SessionKey:
        self.session_id = session_id
        return SessionKey(self.caller.principal.id, self.category, session_id)


def require_json(request: Request) -> None:
    """Only a body that is declared as JSON has been held to the hub's limits."""
    if request.headers.get("content-type", "").partition(";")[0].strip() != "application/json":
        raise BadRequestError(
            "INVALID_REQUEST", "The body must be sent with Content-Type: application/json."
        )


async def replayed(request: Request) -> Receive:
    """A `receive` that yields the body again, so that the SDK can read it after the hub."""
    unread: list[Message] = [{"type": "http.request", "body": await request.body()}]

    async def receive() -> Message:
        return unread.pop() if unread else await request.receive()

    return receive
