"""Runs a hub in this process until it is told to stop."""

import asyncio
import signal
import socket
from collections.abc import Awaitable, Callable, Collection
from contextlib import closing

from redis.asyncio import Redis
from redis.exceptions import AuthenticationError, RedisError

from axhub.config_file import HubConfig
from axhub.hub_keys import HubKeys
from axhub.schema import migrate
from axhub.settings import Settings
from axhub.wiring import Hub, Parts, open_hub
from hub_core.database import Database
from hub_core.errors import StartupError
from hub_core.logs import masked_logging
from hub_core.web.server import http_server
from pii_gateway.detection.detector import build_detector
from ui.demo import Demo


def run_hub(
    listener: socket.socket,
    settings: Settings,
    keys: HubKeys,
    config: HubConfig,
    redis: Redis,
    database_url: str,
    announce: Callable[[Hub], Awaitable[None]],
    awaited_pods: Collection[str] = (),
    demo: Demo | None = None,
) -> None:
    """`announce` runs beside the server once it is serving. If it raises, the hub stops."""
    with closing(Database(database_url)) as database:
        migrate(database)
        detector = build_detector(config.detection)
        parts = Parts(settings, keys, config, redis, database, detector, awaited_pods, demo)
        with masked_logging(settings.log_level, detector.redact):
            asyncio.run(_serve(listener, parts, announce))


async def _serve(
    listener: socket.socket, parts: Parts, announce: Callable[[Hub], Awaitable[None]]
) -> None:
    async with parts.redis:
        await _require_answer(parts.redis)
        async with open_hub(parts) as hub:
            server = http_server(hub.app)

            def stop(*_: object) -> None:
                server.should_exit = True

            # uvicorn raises the signal again when it has drained; the rest must still be closed.
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, stop)
            announcing = asyncio.ensure_future(announce(hub))
            announcing.add_done_callback(lambda done: stop() if _failed(done) else None)
            await server.serve([listener])
            if announcing.done():
                announcing.result()
            announcing.cancel()


def _failed(task: asyncio.Future[None]) -> bool:
    return not task.cancelled() and task.exception() is not None


async def _require_answer(redis: Redis) -> None:
    try:
        await redis.ping()
    except AuthenticationError:
        raise StartupError("Redis refused the password in AXHUB_REDIS_URL.") from None
    except (RedisError, OSError):
        raise StartupError("Redis does not answer at AXHUB_REDIS_URL.") from None
