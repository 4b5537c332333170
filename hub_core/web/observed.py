"""Tells metrics and traces of each request: its route's template, never its path or query."""

import time
from dataclasses import replace
from http import HTTPMethod
from typing import Protocol

from fastapi import FastAPI
from starlette.middleware import Middleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hub_core.spans import SpanSink

_METHODS = frozenset(HTTPMethod)
_UNTRACED = ("/healthz", "/readyz", "/metrics", "/static/", "/tool-manifest", "/internal/v1/pods/")


class RequestObserver(Protocol):
    def streams_changed(self, by: int) -> None: ...

    def answered(self, method: str, route: str, status: int, seconds: float) -> None:
        """When the reply begins, so that a stream's length does not count as latency."""


def observe_requests(app: FastAPI, observer: RequestObserver | None, sink: SpanSink | None) -> None:
    # Just inside the outermost layer, which gives a request its trace.
    if observer:
        app.user_middleware.insert(1, Middleware(_Counted, observer))
    if sink:
        app.user_middleware.insert(1, Middleware(_Spanned, sink))


def _labels(scope: Scope) -> tuple[str, str]:
    method = scope["method"] if scope["method"] in _METHODS else "OTHER"
    return method, getattr(scope.get("route"), "path", "other")


class _Counted:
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


class _Spanned:
    def __init__(self, app: ASGIApp, sink: SpanSink) -> None:
        self._app = app
        self._sink = sink

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"].startswith(_UNTRACED):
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
