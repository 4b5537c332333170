"""The MCP routes. Every request is checked and authenticated here, before the SDK sees it."""

import asyncio
import importlib
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fastapi import APIRouter, Request
from starlette.types import Receive, Scope, Send

from gateway.approvals.service import ApprovalService
from gateway.auth.authenticator import Authenticator
from gateway.auth.sign_in_log import ScopeMissingError
from gateway.call.pipeline import Gateway
from gateway.config import OidcConfig
from gateway.mcp.config import McpConfig, check_host_and_origin
from gateway.mcp.oauth import WELL_KNOWN, ProtectedResources, endpoint_of
from gateway.mcp.request import SESSION_HEADER, McpRequestContext, SessionKey
from gateway.mcp.sessions import Sessions
from gateway.registry.tools import ToolGroup
from hub_core.errors import UnauthenticatedError
from hub_core.web.replies import BODY_FAULT, error_response
from pii_gateway.vault.store import Vault

if TYPE_CHECKING:
    from gateway.mcp.service import Service


@dataclass(frozen=True)
class _AsgiRoute:
    """Starlette hands the raw connection to an endpoint that is not a function."""

    path: str
    serve: Callable[[Request, Send], Awaitable[None]]
    resources: ProtectedResources | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The access log names the path of the route that it finds here.
        scope["route"] = self
        request = Request(scope, receive)
        try:
            await self.serve(request, send)
        except (UnauthenticatedError, ScopeMissingError) as error:
            if self.resources is None:
                raise
            response = error_response(error)
            response.headers["WWW-Authenticate"] = self.resources.challenge(request, error)
            await response(scope, receive, send)


class McpEndpoints:
    def __init__(
        self,
        auth: Authenticator,
        gateway: Gateway,
        vault: Vault,
        approval_service: ApprovalService,
        sessions: Sessions,
        config: McpConfig,
        oidc: OidcConfig | None,
    ) -> None:
        self._resources = (
            ProtectedResources(oidc.issuer, oidc.people) if oidc and oidc.people else None
        )
        self._auth, self._sessions, self._config = auth, sessions, config
        self._gateway, self._vault, self._approvals = gateway, vault, approval_service
        self._service: Service | None = None
        self._loading = asyncio.Lock()
        self._stopping = asyncio.Event()
        self._closing = AsyncExitStack()

    def add_routes(self, router: APIRouter) -> None:
        for path, serve, methods in (
            ("/mcp", self._streamable, ["GET", "POST", "DELETE"]),
            ("/mcp/custom/{category}", self._streamable, ["GET", "POST", "DELETE"]),
            ("/mcp/sse/{category}", self._sse_stream, ["GET"]),
            ("/mcp/sse/{category}/{session}", self._sse_message, ["POST"]),
        ):
            route = _AsgiRoute(path, serve, self._resources)
            router.add_route(path, route, methods)  # type: ignore[arg-type]
        if self._resources:
            path = WELL_KNOWN + "/{endpoint:path}"
            router.add_api_route(path, self._resources.metadata, include_in_schema=False)

    async def drain(self) -> None:
        """Ends the open streams, which the web server would otherwise wait for."""
        self._stopping.set()
        if self._service:
            await self._service.close_sessions()

    async def aclose(self) -> None:
        await self.drain()
        await self._closing.aclose()

    async def _streamable(self, request: Request, send: Send) -> None:
        request_context = await self._admit(request)
        await (await self._loaded()).streamable.serve(request_context, send)

    async def _sse_stream(self, request: Request, send: Send) -> None:
        request_context = await self._admit(request)
        await (await self._loaded()).sse.stream(request_context, send)

    async def _sse_message(self, request: Request, send: Send) -> None:
        request_context = await self._admit(request)
        await (await self._loaded()).sse.post(request_context, request.path_params["session"], send)

    async def _admit(self, request: Request) -> McpRequestContext:
        check_host_and_origin(request.headers, self._config)
        principal = await self._auth.mcp_principal(request, endpoint_of(request))
        category, resuming = request.path_params.get("category", ""), None
        if session_id := request.headers.get(SESSION_HEADER):
            # As a task, so that one trip to Redis finds the session and counts the request.
            key = SessionKey(principal.id, category, session_id)
            resuming = asyncio.create_task(self._sessions.resume(key))
        try:
            caller = await self._auth.admit(request, principal)
        except BaseException:
            if resuming and not resuming.cancel():
                resuming.exception()
            raise
        is_session_known = resuming is not None and await resuming
        group = ToolGroup.of(caller.principal, [category] if category else None)
        if fault := request.scope.get(BODY_FAULT):
            raise fault
        return McpRequestContext(request, caller, category, group, is_session_known)

    async def _loaded(self) -> "Service":
        """Imports the SDK on first use, in a thread, because that takes half a second."""
        if self._service:
            return self._service
        async with self._loading:
            await asyncio.to_thread(importlib.import_module, "gateway.mcp.service")
            from gateway.mcp.service import open_service

            self._service = self._service or await self._closing.enter_async_context(
                open_service(
                    self._gateway,
                    self._vault,
                    self._approvals,
                    self._sessions,
                    self._config,
                    self._stopping,
                )
            )
            return self._service
