"""Runs a hub in this process until it is told to stop."""

import gc
import socket
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager, closing
from pathlib import Path

from redis.asyncio import Redis

from axhub.config_file import ConfigFile
from axhub.hub_keys import HubKeys
from axhub.migrations.schema import migrate
from axhub.ops.redis_safety import require_answer, survey_redis
from axhub.settings import Settings
from axhub.wiring.hub import Hub, open_hub
from axhub.wiring.parts import LocalRun, Parts
from hub_core import certificates
from hub_core.logs import get_logger, masked_logging
from hub_core.stores.database import Database
from hub_core.web.serving import serving, until_signalled
from pii_gateway.detection.build import build_detector

if sys.platform == "win32":
    from asyncio import run as _run
else:
    from uvloop import run as _run

# After each system call, the event loop waits this long for a busy thread to hand back the
# interpreter lock. One chat makes hundreds of such calls, and Python's default is 5 ms.
_SWITCH_SECONDS = 0.0005


def run_hub(
    listener: socket.socket,
    settings: Settings,
    keys: HubKeys,
    file: ConfigFile,
    redis: Redis,
    database_url: str,
    data_dir: Path,
    announce: Callable[[Hub], Awaitable[None]],
    local: LocalRun | None = None,
) -> None:
    """`announce` runs once the hub is serving. If it raises, the hub stops."""
    certificates.require_usable()
    sys.setswitchinterval(_SWITCH_SECONDS)
    with closing(Database(database_url)) as database:
        migrate(database)
        detector = build_detector(file.config.detection)
        parts = Parts(settings, keys, file, redis, database, detector, data_dir, local)
        with masked_logging(settings.log_level, detector.redact):
            _run(until_signalled(_served(listener, parts, announce)))


@asynccontextmanager
async def _served(
    listener: socket.socket, parts: Parts, announce: Callable[[Hub], Awaitable[None]]
) -> AsyncIterator[None]:
    async with aclosing(parts.redis):
        await require_answer(parts.redis)
        if parts.settings.redis_url:
            await _require_safe_redis(parts.settings.redis_url.get_secret_value())
        async with open_hub(parts) as hub, serving(hub.app, listener):
            # What start-up built stays for good, so collections need not walk it again.
            gc.freeze()
            await announce(hub)
            yield
            # Still listening, since the calls under way have grants to redeem.
            await hub.drain()


async def _require_safe_redis(redis_url: str) -> None:
    survey = await survey_redis(redis_url)
    survey.require_safe()
    for doubt in survey.doubts:
        get_logger("hub").warning("Redis may write the vault to disk", reason=doubt)
