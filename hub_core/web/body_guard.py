"""Keeps a request body that is too large, too deep or not sound JSON from every route."""

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hub_core.bounded_json import parse_json
from hub_core.errors import BadRequestError, TooLargeError
from hub_core.web.replies import BODY_FAULT, error_response


class BodyGuard:
    def __init__(self, app: ASGIApp, max_bytes: int, max_depth: int) -> None:
        self._app = app
        self._max_bytes = max_bytes
        self._max_depth = max_depth

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        try:
            body = await self._read(Request(scope, receive))
            if body and "json" in Headers(scope=scope).get("content-type", "").lower():
                parse_json(body, self._max_depth)
        except ClientDisconnect:
            return None
        except TooLargeError as error:
            return await error_response(error)(scope, receive, send)
        except BadRequestError as error:
            # No route takes a bare number, so each refuses this one, once it knows the caller.
            scope[BODY_FAULT], body = error, b"0"
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, replay, send)

    async def _read(self, request: Request) -> bytes:
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > self._max_bytes:
                limit = f"A request body may be at most {self._max_bytes} bytes."
                raise TooLargeError("BODY_TOO_LARGE", limit)
        return bytes(body)
