"""A server on the official SDK. With `PORT`, it speaks only the revision that has no handshake."""

import os

import uvicorn
from mcp import MCPError, types
from mcp.server.mcpserver import MCPServer
from pydantic import BaseModel, Field
from starlette.responses import Response

server = MCPServer("made-up")


class Person(BaseModel):
    phone: str | None = None


@server.tool()
def compare(
    to: Person, cc: Person | None = None, most: int = Field(1, le=2**63 - 1)
) -> dict[str, int]:
    return {"digits": sum(map(str.isdigit, to.phone))}


@server.tool()
def refuse() -> str:
    raise MCPError(types.INVALID_PARAMS, "Not today.")


def newest_only(app):
    async def guarded(scope, receive, send):
        is_old = scope["type"] == "http" and b"mcp-method" not in dict(scope["headers"])
        await (Response(status_code=400) if is_old else app)(scope, receive, send)

    return guarded


if port := os.environ.get("PORT"):
    uvicorn.run(newest_only(server.streamable_http_app()), host="127.0.0.1", port=int(port))
else:
    server.run()
