"""Sends the Lua scripts of concurrent requests to Redis in one trip."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Protocol

import hiredis
from redis.asyncio import Redis, RedisCluster, SentinelConnectionPool
from redis.asyncio.connection import AbstractConnection
from redis.commands.core import AsyncScript
from redis.exceptions import NoScriptError, ResponseError

from hub_core.stores.batching import Batcher

Argument = str | bytes | int | float


class Script(Protocol):
    async def __call__(self, keys: Sequence[str], args: Sequence[Argument], /) -> Any: ...


class Pipeliner:
    """A trip costs the hub several times what one more command in it does.

    A script runs even if the task that awaits it is cancelled.
    """

    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._trips: Batcher[bytes, Any] = Batcher(self._send)
        self._kept: AbstractConnection | None = None

    def register_script(self, source: str) -> Script:
        script = self._redis.register_script(source)
        # In a shared trip, a cluster's dead node would hold up the commands for its live ones.
        return script if isinstance(self._redis, RedisCluster) else partial(self._run, script)

    async def _run(self, script: AsyncScript, keys: Sequence[str], args: Sequence[Argument]) -> Any:
        # Packed here, so that a string which cannot be encoded fails its own request alone.
        words: Any = ("EVALSHA", script.sha, len(keys), *keys, *args)
        command = hiredis.pack_command(words)
        try:
            return await self._trips.ask(command)
        except NoScriptError:
            return await script(keys, args)

    async def _send(self, commands: list[bytes]) -> list[Any]:
        """redis-py's own pipeline spends longer packing a command than Redis does running it."""
        pool = self._redis.connection_pool
        connection = self._kept or await pool.get_connection()  # type: ignore[no-untyped-call]
        try:
            replies: list[Any] = await connection.retry.call_with_retry(
                partial(_exchange, connection, commands), lambda _: connection.disconnect()
            )
        except BaseException:
            # Replies may still come, and the next user would take them for its own.
            await connection.disconnect(nowait=True)
            raise
        finally:
            # Borrowing costs as much as a trip, but only a returned connection follows a failover.
            self._kept = None if isinstance(pool, SentinelConnectionPool) else connection
            if self._kept is None:
                await pool.release(connection)
        return replies


async def _exchange(connection: AbstractConnection, commands: list[bytes]) -> list[Any]:
    await connection.send_packed_command(b"".join(commands))
    replies = []
    for _ in commands:
        try:
            replies.append(await connection.read_response())
        except ResponseError as error:
            replies.append(error)
    return replies
