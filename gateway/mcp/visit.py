"""What the hub knows about an MCP request before the SDK reads it."""

from dataclasses import dataclass
from typing import NamedTuple

from fastapi import Request

from gateway.tool_group import ToolGroup
from hub_core.caller import Caller

CONVERSATION_HEADER = "conversation-id"
_PLACE = "axhub.mcp_visit"


class SessionKey(NamedTuple):
    """A session is found only by the principal and category that opened it."""

    principal: str
    category: str
    id: str
    """Also the id of the conversation that its tokens belong to."""


@dataclass
class Visit:
    request: Request
    caller: Caller
    category: str
    """Empty for all of the caller's tools."""
    group: ToolGroup
    session_id: str | None = None

    def __post_init__(self) -> None:
        # The SDK hands each handler a request of its own making, over the same scope.
        self.request.scope[_PLACE] = self

    @staticmethod
    def of(request: Request | None) -> "Visit":
        if request is None:
            raise ValueError("MCP is served only over HTTP")
        visit: Visit = request.scope[_PLACE]
        return visit

    @property
    def conversation(self) -> str | None:
        """The token scope for a call that names none itself."""
        return self.request.headers.get(CONVERSATION_HEADER) or self.session_id

    def join(self, session_id: str) -> SessionKey:
        self.session_id = session_id
        return SessionKey(self.caller.principal.id, self.category, session_id)
