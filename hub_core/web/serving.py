"""Runs an app so that its owner, not the web server, decides what happens on a signal."""

import asyncio
import signal
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager, suppress

import uvicorn
from starlette.types import ASGIApp
from uvicorn.server import HANDLED_SIGNALS

from hub_core.web.http_protocol import HttpProtocol

_DRAIN_SECONDS = 10


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


@asynccontextmanager
async def serving(app: ASGIApp, listener: socket.socket) -> AsyncIterator[None]:
    """Serves for the length of the block, then lets running requests finish."""
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        http=HttpProtocol,
        ws="none",
        # Anyone could fill the log with warnings of malformed requests.
        log_level="error",
        # The owner opens and closes what the app needs, around this block.
        lifespan="off",
        # Longer than a pooled client keeps a connection, so the client always closes first.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    server = _Server(config)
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
    """Enters the service, and leaves it on SIGINT or SIGTERM, also one that comes as it starts."""
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    # Windows has no `loop.add_signal_handler`.
    previous = {
        number: signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
        for number in HANDLED_SIGNALS
    }

    async def serve() -> None:
        async with service:
            started.set()
            await stop.wait()

    started, running = asyncio.Event(), asyncio.create_task(serve())
    running.add_done_callback(lambda _: stop.set())
    try:
        await stop.wait()
        if not started.is_set():
            running.cancel()
        with suppress(asyncio.CancelledError):
            await running
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
