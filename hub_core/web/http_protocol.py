"""uvicorn's fast HTTP protocol, made as strict as its slow one."""

import asyncio
import re
from contextlib import suppress
from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_MAX_HEADER_BYTES = 64 * 1024
_MAX_PIPELINED = 100
_UPGRADE = b"upgrade:"
# Before a line that begins with this header's name, or with as much of it as has arrived.
_BEFORE_UPGRADE = re.compile(rb"(?im)^(?=upgrade:|u[pgrade]{0,6}\Z)")


class HttpProtocol(asyncio.Protocol):
    """Refuses what a proxy in front may have read differently, and declines any upgrade.

    httptools drops the body of a request with an `Upgrade` header, which Java's client sends. So
    the header is renamed on its way in. A second parser reads each piece before the server does.
    """

    def __init__(self, **options: Any) -> None:
        self._server = HttpToolsProtocol(**options)
        self._parser = httptools.HttpRequestParser(self)
        self._is_in_head = False
        self._is_at_line_start = True
        self._header_bytes = 0
        """What has come since the last byte of a body, or the last request's end."""
        self._hosts = 0
        self._refusal: str | None = None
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
            if not (self._is_in_head and self._is_at_line_start and _UPGRADE.startswith(opening)):
                self._pass_on(piece)
            elif opening == _UPGRADE:
                self._pass_on(b"ignored:" + piece[len(_UPGRADE) :])
            else:
                self._held = piece

    def _pass_on(self, data: bytes) -> None:
        self._header_bytes += len(data)
        self._is_at_line_start = data.endswith(b"\n")
        # The server's own parser meets the same fault, and answers it.
        with suppress(httptools.HttpParserError, httptools.HttpParserUpgrade):
            self._parser.feed_data(data)
        if self._refusal:
            self._server.send_400_response(self._refusal)
        # The server reads on after each answer, however many requests are still waiting.
        elif self._header_bytes > _MAX_HEADER_BYTES or len(self._server.pipeline) > _MAX_PIPELINED:
            self._transport.close()
        else:
            self._server.data_received(data)

    def on_message_begin(self) -> None:
        self._is_in_head, self._hosts = True, 0

    def on_header(self, name: bytes, value: bytes) -> None:
        name = name.lower()
        self._hosts += name == b"host"
        if not self._is_in_head:
            # The server would add it to the headers, past a proxy that filters those.
            self._refusal = "A request may not have trailers."
        elif name == b"transfer-encoding" and value.strip().lower() != b"chunked":
            self._refusal = "Transfer-Encoding may only be chunked."

    def on_headers_complete(self) -> None:
        self._is_in_head = False
        if self._hosts > 1 or not (self._hosts or self._parser.get_http_version() == "1.0"):
            self._refusal = "A request must have one Host header."
        elif self._parser.should_upgrade():
            # Its body would be read as the next request.
            self._refusal = "CONNECT is not supported."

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
