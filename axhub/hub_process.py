"""Runs a hub in this process until it is told to stop."""

import asyncio
import gc
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager, closing
from pathlib import Path

from redis.asyncio import Redis
from redis.exceptions import AuthenticationError

from axhub.config_file import HubConfig
from axhub.hub_keys import HubKeys
from axhub.schema import migrate
from axhub.settings import Settings
from axhub.wiring import Hub, LocalRun, Parts, open_hub
from hub_core.database import Database
from hub_core.errors import StartupError
from hub_core.logs import masked_logging
from hub_core.redis_store import REDIS_FAILURES
from hub_core.web.serving import serving, until_signalled
from pii_gateway.detection.detector import build_detector


def run_hub(
    listener: socket.socket,
    settings: Settings,
    keys: HubKeys,
    config: HubConfig,
    redis: Redis,
    database_url: str,
    data_dir: Path,
    announce: Callable[[Hub], Awaitable[None]],
    local: LocalRun | None = None,
) -> None:
    """`announce` runs once the hub is serving. If it raises, the hub stops."""
    with closing(Database(database_url)) as database:
        migrate(database)
        detector = build_detector(config.detection)
        parts = Parts(settings, keys, config, redis, database, detector, data_dir, local)
        with masked_logging(settings.log_level, detector.redact):
            asyncio.run(until_signalled(_served(listener, parts, announce)))


@asynccontextmanager
async def _served(
    listener: socket.socket, parts: Parts, announce: Callable[[Hub], Awaitable[None]]
) -> AsyncIterator[None]:
    async with aclosing(parts.redis):
        await _require_answer(parts.redis)
        async with open_hub(parts) as hub, serving(hub.app, listener):
            # What start-up built stays for good, so collections need not walk it again.
            gc.freeze()
            await announce(hub)
            yield
            # Still listening, since the calls under way have grants to redeem.
            await hub.drain()


async def _require_answer(redis: Redis) -> None:
    try:
        await redis.ping()
    except AuthenticationError:
        raise StartupError("Redis refused the password in AXHUB_REDIS_URL.") from None
    except REDIS_FAILURES:
        raise StartupError("Redis does not answer at AXHUB_REDIS_URL.") from None
