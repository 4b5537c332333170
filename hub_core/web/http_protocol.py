"""uvicorn's fast HTTP protocol, with two things that it lacks."""

import asyncio
import re
from contextlib import suppress
from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_MAX_HEADER_BYTES = 64 * 1024
_UPGRADE = b"upgrade:"
# Before a line that begins with this header's name, or with as much of it as has arrived.
_BEFORE_UPGRADE = re.compile(rb"(?im)^(?=upgrade:|u[pgrade]{0,6}\Z)")


class HttpProtocol(asyncio.Protocol):
    """Hangs up on headers that never end, and declines any offer of an upgrade.

    httptools drops the body of a request with an `Upgrade` header, which Java's client sends. So
    the header is renamed on its way in. A second parser tells the heads from the bodies.
    """

    def __init__(self, **options: Any) -> None:
        self._server = HttpToolsProtocol(**options)
        self._parser = httptools.HttpRequestParser(self)
        self._is_in_head = False
        self._header_bytes = 0
        """What has come since the last byte of a body, or the last request's end."""
        self._held = b""

    def connection_made(self, transport: Any) -> None:
        self._transport: asyncio.Transport = transport
        self._server.connection_made(transport)

    def data_received(self, data: bytes) -> None:
        data, self._held = self._held + data, b""
        for piece in filter(None, _BEFORE_UPGRADE.split(data)):
            if self._transport.is_closing():
                return
            opening = piece[: len(_UPGRADE)].lower()
            if not (self._is_in_head and _UPGRADE.startswith(opening)):
                self._pass_on(piece)
            elif opening == _UPGRADE:
                self._pass_on(b"ignored:" + piece[len(_UPGRADE) :])
            else:
                self._held = piece

    def _pass_on(self, data: bytes) -> None:
        self._header_bytes += len(data)
        # The server's own parser meets the same fault, and answers it.
        with suppress(httptools.HttpParserError, httptools.HttpParserUpgrade):
            self._parser.feed_data(data)
        if self._header_bytes > _MAX_HEADER_BYTES:
            self._transport.close()
        else:
            self._server.data_received(data)

    def on_message_begin(self) -> None:
        self._is_in_head = True

    def on_headers_complete(self) -> None:
        self._is_in_head = False

    def on_body(self, _body: bytes) -> None:
        self._header_bytes = 0

    def on_message_complete(self) -> None:
        self._header_bytes = 0

    def connection_lost(self, exc: Exception | None) -> None:
        self._server.connection_lost(exc)
        # The parser refers back to this object, which would otherwise wait for a collection.
        del self._parser

    def pause_writing(self) -> None:
        self._server.pause_writing()

    def resume_writing(self) -> None:
        self._server.resume_writing()
