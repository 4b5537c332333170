"""Gives each request its trace, writes the access log, and turns a crash into a plain 500."""

import time
from http import HTTPMethod
from ipaddress import ip_address

import structlog
from fastapi import Request
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hub_core.logs import get_logger, log_request
from hub_core.trace import PARENT_HEADER, REQUEST_HEADER, TRACE_HEADER, Trace
from hub_core.web.replies import error_body

log = get_logger("http")

_SAFE_DEFAULTS = ((b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff"))
_ROUTINE_PATHS = (
    "/healthz",
    "/readyz",
    "/metrics",
    "/static/",
    "/tool-manifest",
    "/internal/v1/pods/",
)


def trace_of(request: Request) -> Trace:
    trace: Trace = request.scope["axhub.trace"]
    return trace


def address_of(request: Request) -> str | None:
    """None unless it is an IP address: a proxy may pass on whatever a caller wrote."""
    try:
        return str(ip_address(request.client.host.partition("%")[0])) if request.client else None
    except ValueError:
        return None


class Tracing:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        given = Headers(scope=scope).get
        trace = scope["axhub.trace"] = Trace.begin(given(TRACE_HEADER), given(PARENT_HEADER))
        started, status = time.perf_counter(), 0

        async def send_traced(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                own = {name.lower() for name, _ in message.get("headers", ())}
                message["headers"] = [
                    *message.get("headers", ()),
                    (TRACE_HEADER.encode(), trace.trace_id.encode()),
                    (REQUEST_HEADER.encode(), trace.request_id.encode()),
                    *(header for header in _SAFE_DEFAULTS if header[0] not in own),
                ]
            await send(message)

        with structlog.contextvars.bound_contextvars(
            trace_id=trace.trace_id, request_id=trace.request_id
        ):
            try:
                await self._app(scope, receive, send_traced)
            except Exception:
                log.exception("request failed")
                if not status:
                    body = error_body("INTERNAL_ERROR", "The request failed; see the log.")
                    await JSONResponse(body, 500)(scope, receive, send_traced)
            if not scope["path"].startswith(_ROUTINE_PATHS):
                # The route's template, since a path or a query can hold anything.
                method = scope["method"]
                log_request(
                    {
                        "method": method if method in HTTPMethod.__members__ else None,
                        "route": getattr(scope.get("route"), "path", None),
                        "status": status,
                        "ms": round((time.perf_counter() - started) * 1000),
                        "trace_id": trace.trace_id,
                        "request_id": trace.request_id,
                    }
                )
        return None
