"""The mock's HTTP server."""

import asyncio
import json
from collections import deque
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse, Response

from hub_core.logs import masked_logging
from hub_core.web.server import guarded_app, listen
from hub_core.web.serving import serving, until_signalled
from hub_core.wire import JsonObject
from tool_pods.mci_mock.data import Customer, load_customers
from tool_pods.mci_mock.interfaces import LegacySystems, RefusedError

JOURNAL_BYTES = 16_000_000


class Journal:
    """The newest requests, in memory only."""

    def __init__(self, max_bytes: int) -> None:
        self._entries: deque[bytes] = deque()
        self._room = max_bytes

    def add(self, entry: JsonObject) -> None:
        self._entries.append(json.dumps(entry, ensure_ascii=False).encode())
        self._room -= len(self._entries[-1])
        while self._room < 0:
            self._room += len(self._entries.popleft())

    def as_json(self) -> bytes:
        return b"[" + b",".join(self._entries) + b"]"


def mock_app(customers: Iterable[Customer]) -> FastAPI:
    app = guarded_app("MCI mock", openapi_url=None)
    systems, journal = LegacySystems(customers), Journal(JOURNAL_BYTES)

    @app.get("/healthz")
    async def health() -> Response:
        return JSONResponse({"status": "ok"})

    @app.get("/__admin/requests")
    async def received() -> Response:
        return Response(journal.as_json(), media_type="application/json")

    @app.post("/interfaces/{interface_id}")
    async def exchange(interface_id: str, envelope: JsonObject, request: Request) -> Response:
        headers = dict(request.headers)
        journal.add({"interfaceId": interface_id, "headers": headers, "body": envelope})
        try:
            body = systems.answer(interface_id, envelope)
        except RefusedError as refusal:
            header = {"resultCode": refusal.code, "resultMessage": refusal.message}
            return JSONResponse({"header": header})
        return JSONResponse({"header": {"resultCode": "0000"}, "body": body})

    return app


@asynccontextmanager
async def serve_mock(
    customers: Iterable[Customer], host: str = "127.0.0.1", port: int = 0
) -> AsyncIterator[str]:
    """Serves inside a running event loop, and yields the base URL."""
    with listen(host, port) as listener:
        async with serving(mock_app(customers), listener):
            yield f"http://{host}:{listener.getsockname()[1]}"


def run_mock(host: str, port: int, data: Path | None) -> None:
    """Prints the base URL as the only line on stdout, then serves until SIGINT or SIGTERM."""
    customers = load_customers(data)

    @asynccontextmanager
    async def announced() -> AsyncIterator[None]:
        async with serve_mock(customers, host, port) as url:
            print(url, flush=True)  # noqa: T201
            yield

    with masked_logging("WARNING"):
        asyncio.run(until_signalled(announced()))
