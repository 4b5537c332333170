"""The time by Redis's clock, for the deadlines that one replica sets and another reads."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime

from redis.asyncio import Redis

from hub_core.stores.redis import REDIS_FAILURES
from hub_core.tasks import repeating

_ASK_SECONDS = 10
# The key is never written. In a cluster it leads every replica to the same node.
_ASK = ("return redis.call('TIME')", 1, "axhub:clock")


class SharedClock:
    """Runs on the monotonic clock between readings, so setting this machine's changes nothing."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._offset = time.time() - time.monotonic()

    def now(self) -> float:
        return time.monotonic() + self._offset

    def utc_now(self) -> datetime:
        return datetime.fromtimestamp(self.now(), UTC)

    @asynccontextmanager
    async def following(self) -> AsyncIterator[None]:
        """Asks before the block begins, since a wrong time would expire others' approvals."""
        await self.correct()
        async with repeating(self.correct, _ASK_SECONDS):
            yield

    async def correct(self) -> None:
        """Moves no further than the reading proves, so a slow reply does no harm."""
        with suppress(*REDIS_FAILURES):
            asked = time.monotonic()
            seconds, microseconds = await self._redis.eval(*_ASK)
            reading = int(seconds) + int(microseconds) / 1e6
            self._offset = min(max(self._offset, reading - time.monotonic()), reading - asked)
