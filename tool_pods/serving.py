"""Runs an app so that its owner, not the web server, decides what happens on a signal."""

import asyncio
import signal
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager

import uvicorn
from starlette.types import ASGIApp
from uvicorn.server import HANDLED_SIGNALS

from hub_core.web.server import http_server


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


@asynccontextmanager
async def serving(app: ASGIApp, listener: socket.socket) -> AsyncIterator[None]:
    """Serves for the length of the block, then lets running requests finish."""
    server = _Server(http_server(app).config)
    running = asyncio.create_task(server.serve([listener]))
    try:
        while not server.started:
            if (await asyncio.wait([running], timeout=0.005))[0]:
                running.result()
        yield
    finally:
        server.should_exit = True
        await running


async def until_signalled(service: AbstractAsyncContextManager[object]) -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    # Windows has no `loop.add_signal_handler`.
    previous = {
        number: signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
        for number in HANDLED_SIGNALS
    }
    try:
        async with service:
            await stop.wait()
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
