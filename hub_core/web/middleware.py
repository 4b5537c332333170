"""The middleware that a request passes on its way to a route. `guarded_app` sets the order."""

import time
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from http import HTTPMethod
from ipaddress import ip_address
from typing import Protocol

import structlog
from fastapi import Request
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hub_core.bounded_json import parse_json
from hub_core.errors import BadRequestError, HubError, TooLargeError
from hub_core.logs import get_logger, log_request
from hub_core.trace import PARENT_HEADER, REQUEST_HEADER, TRACE_HEADER, SpanSink, Trace
from hub_core.web.replies import BODY_FAULT, error_body, error_response

log = get_logger("http")

OVER_THE_LIMIT = "axhub.over_the_limit"
"""In a request's scope: the limit that its body exceeds, which only files may make it do."""

_LONGEST_ADDRESS = 100
_SAFE_DEFAULTS = ((b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff"))
# These are polled so often that they get neither an access log line nor a span.
_ROUTINE_PATHS = (
    "/healthz",
    "/readyz",
    "/metrics",
    "/static/",
    "/tool-manifest",
    "/internal/v1/pods/",
)


class RequestObserver(Protocol):
    def streams_changed(self, by: int) -> None: ...

    def answered(self, method: str, route: str, status: int, seconds: float) -> None:
        """Called when the reply begins, so that a stream's length does not count as latency."""


class Tracing:
    """Gives a request its trace ids, its access log line, and a plain 500 if it fails."""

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
                # Log the route's template, because a path or a query can hold personal data.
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


class ServerSpan:
    """Exports a span for the request."""

    def __init__(self, app: ASGIApp, sink: SpanSink) -> None:
        self._app = app
        self._sink = sink

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"].startswith(_ROUTINE_PATHS):
            return await self._app(scope, receive, send)
        with replace(scope["axhub.trace"], sink=self._sink).span("", "SERVER") as trace:
            scope["axhub.trace"] = trace

            async def send_noted(message: Message) -> None:
                if status := message.get("status"):
                    error = str(status) if status >= 500 else None
                    trace.note({"http.response.status_code": status}, error)
                await send(message)

            try:
                return await self._app(scope, receive, send_noted)
            finally:
                method, route = _labels(scope)
                trace.current.name = f"{method} {route}"
                trace.note({"http.request.method": method, "http.route": route})


class RequestMetrics:
    """Counts replies and open event streams."""

    def __init__(self, app: ASGIApp, observer: RequestObserver) -> None:
        self._app = app
        self._observer = observer

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        observer, started = self._observer, time.perf_counter()
        is_answered = is_stream = False

        async def send_counted(message: Message) -> None:
            nonlocal is_answered, is_stream
            if not is_answered:
                is_answered = True
                observer.answered(*_labels(scope), message["status"], time.perf_counter() - started)
                for name, value in message.get("headers", ()):
                    if name == b"content-type" and value.startswith(b"text/event-stream"):
                        is_stream = True
                        observer.streams_changed(1)
            await send(message)

        try:
            return await self._app(scope, receive, send_counted)
        except Exception:
            if not is_answered:
                observer.answered(*_labels(scope), 500, time.perf_counter() - started)
            raise
        finally:
            if is_stream:
                observer.streams_changed(-1)


@dataclass(frozen=True)
class LargeBodies:
    """The routes that take files."""

    raw_paths: Collection[str]
    """These read their body themselves, after they have authenticated its sender."""
    json_paths: Collection[str]
    max_bytes: int
    admitting: Callable[[Request], AbstractAsyncContextManager[None]]
    """Raises unless the sender may go over the usual limit. It is left when the reply ends."""


class BodyGuard:
    """Refuses a body that is too large, or JSON that is malformed or too deep."""

    def __init__(
        self, app: ASGIApp, max_bytes: int, max_depth: int, large: LargeBodies | None = None
    ) -> None:
        self._app = app
        self._max_bytes = max_bytes
        self._max_depth = max_depth
        self._large = large

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        with suppress(ClientDisconnect):
            if self._large and scope["path"] in self._large.raw_paths:
                return await self._app(scope, receive, send)
            async with AsyncExitStack() as admission:
                try:
                    body = await self._read(Request(scope, receive), admission)
                except HubError as error:
                    return await error_response(error)(scope, receive, send)
                unread: list[Message] = [{"type": "http.request", "body": self._valid(scope, body)}]

                async def replay() -> Message:
                    return unread.pop() if unread else await receive()

                await self._app(scope, replay, send)
        return None

    async def _read(self, request: Request, admission: AsyncExitStack) -> bytes:
        body, chunks, large = bytearray(), request.stream(), self._large
        if await read_body(chunks, body, self._max_bytes):
            return bytes(body)
        if not (large and request.scope["path"] in large.json_paths):
            raise body_too_large(self._max_bytes)
        await admission.enter_async_context(large.admitting(request))
        if not await read_body(chunks, body, large.max_bytes):
            reason = f"A request with files may be at most {large.max_bytes} bytes."
            raise TooLargeError("BODY_TOO_LARGE", reason)
        # A file is one string, which parses quickly. Millions of values would not.
        if sum(map(body.count, b",[{")) > self._max_bytes:
            raise body_too_large(self._max_bytes)
        request.scope[OVER_THE_LIMIT] = self._max_bytes
        return bytes(body)

    def _valid(self, scope: Scope, body: bytes) -> bytes:
        try:
            if body and "json" in Headers(scope=scope).get("content-type", "").lower():
                parse_json(body, self._max_depth)
        except BadRequestError as error:
            # A caller must be authenticated before being told what is wrong with the body. So
            # pass on a body that fails every route's validation, whose handler reports the fault.
            scope[BODY_FAULT], body = error, b"0"
        return body


async def read_body(chunks: AsyncIterator[bytes], body: bytearray, max_bytes: int) -> bool:
    """Adds to `body`. False, with the rest unread, as soon as that is over `max_bytes`."""
    while len(body) <= max_bytes:
        if (chunk := await anext(chunks, None)) is None:
            return True
        body += chunk
    return False


def body_too_large(max_bytes: int) -> TooLargeError:
    return TooLargeError("BODY_TOO_LARGE", f"A request body may be at most {max_bytes} bytes.")


def trace_of(request: Request) -> Trace:
    trace: Trace = request.scope["axhub.trace"]
    return trace


def address_of(request: Request) -> str | None:
    """The caller's IP address. A proxy may pass on any text, so anything else gives None."""
    client = request.scope.get("client")
    return _address(client[0]) if client and len(client[0]) <= _LONGEST_ADDRESS else None


@lru_cache(1024)
def _address(host: str) -> str | None:
    try:
        return str(ip_address(host.partition("%")[0]))
    except ValueError:
        return None


def _labels(scope: Scope) -> tuple[str, str]:
    method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "OTHER"
    return method, getattr(scope.get("route"), "path", "other")
