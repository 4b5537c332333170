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
from tool_pods.mci_mock.faults import Fault, Faults
from tool_pods.mci_mock.interfaces import LegacySystems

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
    systems, journal, faults = LegacySystems(customers), Journal(JOURNAL_BYTES), Faults()

    @app.get("/healthz")
    async def health() -> Response:
        return JSONResponse({"status": "ok"})

    @app.get("/__admin/requests")
    async def received() -> Response:
        return Response(journal.as_json(), media_type="application/json")

    @app.get("/__admin/faults")
    async def pending_faults() -> Response:
        return JSONResponse([fault.to_json() for fault in faults.pending.values()])

    @app.post("/__admin/faults")
    async def add_fault(fault: Fault) -> Response:
        if fault.interface_id not in systems.interfaces:
            known = ", ".join(sorted(systems.interfaces))
            error = {"code": "UNKNOWN_INTERFACE", "message": f"interfaceId is one of {known}."}
            return JSONResponse({"error": error}, status_code=404)
        faults.pending[fault.interface_id] = fault
        return JSONResponse(fault.to_json())

    @app.delete("/__admin/faults")
    async def clear_faults() -> Response:
        faults.pending.clear()
        return Response(status_code=204)

    @app.post("/interfaces/{interface_id}")
    async def exchange(interface_id: str, envelope: JsonObject, request: Request) -> Response:
        headers = dict(request.headers)
        journal.add({"interfaceId": interface_id, "headers": headers, "body": envelope})
        return await faults.respond(interface_id, lambda: systems.answer(interface_id, envelope))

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
