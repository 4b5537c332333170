"""One turn at a time in a conversation, across replicas."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from redis.asyncio import Redis
from redis.asyncio.lock import Lock
from redis.exceptions import RedisError

from hub_core.errors import ConflictError
from hub_core.redis_store import fail_closed
from pii_gateway.entries import Scope

# How long a replica that dies keeps the conversation busy.
_LEASE_SECONDS = 15


class TurnLocks:
    def __init__(self, redis: Redis) -> None:
        self._redis = redis

    @asynccontextmanager
    async def hold(self, scope: Scope) -> AsyncIterator[None]:
        lock = self._redis.lock(
            f"axhub:turn:{scope.conversation}", _LEASE_SECONDS, blocking=False, thread_local=False
        )
        with fail_closed("vault"):
            if not await lock.acquire():
                raise ConflictError("CONVERSATION_BUSY", "This conversation has a turn under way.")
        renewing = asyncio.create_task(_renew(lock))
        try:
            yield
        finally:
            renewing.cancel()
            with suppress(RedisError, OSError):
                await asyncio.shield(lock.release())


async def _renew(lock: Lock) -> None:
    while True:
        await asyncio.sleep(_LEASE_SECONDS / 3)
        with suppress(RedisError, OSError):
            await lock.reacquire()
