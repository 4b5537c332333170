"""The outside MCP servers, for admins."""

from fastapi import APIRouter, Depends

from gateway.auth import Authenticator
from gateway.outside.servers import ServerView
from gateway.routing import Routing
from hub_core.wire import WireModel


class Servers(WireModel):
    servers: list[ServerView]


def server_routes(auth: Authenticator, routing: Routing) -> APIRouter:
    router = APIRouter(tags=["admin"], dependencies=[Depends(auth.admin)])

    @router.get("/api/admin/servers")
    async def list_servers() -> Servers:
        """Each server with its tools, or with why it is not ready."""
        return Servers(servers=(await routing.catalogues())[1].servers)

    return router
