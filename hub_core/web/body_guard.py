"""Refuses a request body that is too large, too deep or not sound JSON, before any route runs."""

import json
import math
from typing import Any

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hub_core.errors import BadRequestError, HubError, TooLargeError
from hub_core.web.replies import error_response


def parse_json(data: bytes | str, max_depth: int) -> Any:
    """Parses JSON that every store and provider can take: finite numbers and whole characters."""
    too_deep = BadRequestError("JSON_TOO_DEEP", f"JSON may nest at most {max_depth} levels deep.")
    try:
        document = json.loads(data)
        level, depth = [document], 0
        while level := [child for value in level for child in _children(value)]:
            depth += 1
            if depth > max_depth:
                raise too_deep
    except RecursionError:
        raise too_deep from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise BadRequestError("MALFORMED_JSON", f"The JSON is malformed at {place}.") from None
    except UnicodeError:
        raise BadRequestError("MALFORMED_JSON", "The JSON is not valid UTF-8 text.") from None
    except ValueError:
        raise BadRequestError("MALFORMED_JSON", "The JSON has a number out of range.") from None
    return document


def _children(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return [*value, *value.values()]
    if isinstance(value, list):
        return value
    if isinstance(value, str):
        value.encode()  # Raises on half of a surrogate pair.
    elif isinstance(value, float) and not math.isfinite(value):
        raise ValueError
    return []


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
        except HubError as error:
            return await error_response(error)(scope, receive, send)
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
