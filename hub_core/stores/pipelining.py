"""Sends the Lua scripts of concurrent requests to Redis in one trip."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, Protocol

from redis.asyncio import Redis, RedisCluster
from redis.commands.core import AsyncScript
from redis.exceptions import NoScriptError

from hub_core.stores.batching import Batcher

Argument = str | bytes | int | float


class Script(Protocol):
    async def __call__(self, keys: Sequence[str], args: Iterable[Argument], /) -> Any: ...


class Pipeliner:
    """A trip costs the hub several times what one more command in it does.

    A script runs even if the task that awaits it is cancelled.
    """

    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._trips: Batcher[tuple[Argument, ...], Any] = Batcher(self._send)

    def register_script(self, source: str) -> Script:
        script = self._redis.register_script(source)
        # In a shared trip, a cluster's dead node would hold up the commands for its live ones.
        return script if isinstance(self._redis, RedisCluster) else partial(self._run, script)

    async def _run(self, script: AsyncScript, keys: Sequence[str], args: Iterable[Argument]) -> Any:
        # Encoded here, so that a string which cannot be encoded fails its own request alone.
        words = [word.encode() if isinstance(word, str) else word for word in (*keys, *args)]
        try:
            return await self._trips.ask((script.sha, len(keys), *words))
        except NoScriptError:
            return await script(keys, words[len(keys) :])

    async def _send(self, commands: list[tuple[Argument, ...]]) -> list[Any]:
        trip = self._redis.pipeline(transaction=False)
        for command in commands:
            trip.execute_command("EVALSHA", *command)
        return await trip.execute(raise_on_error=False)
