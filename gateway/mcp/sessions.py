"""Which MCP sessions are open. They are kept in Redis, so that any replica serves any of them."""

from collections.abc import Callable

from gateway.mcp.config import McpConfig
from gateway.mcp.request import SessionKey
from hub_core.errors import NotFoundError
from hub_core.stores.pipelining import Pipeliner
from hub_core.stores.redis import fail_closed

# KEYS[1] holds a principal's sessions, by when each was last used. ARGV has a session, the time,
# and how long one may be idle.
_OPEN = """
local session, now, idle, most = unpack(ARGV)
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - idle)
redis.call('ZADD', KEYS[1], now, session)
redis.call('ZREMRANGEBYRANK', KEYS[1], 0, -most - 1)
redis.call('PEXPIRE', KEYS[1], idle)
"""
_RESUME = """
local session, now, idle = unpack(ARGV)
local used = redis.call('ZSCORE', KEYS[1], session)
if not used or tonumber(used) <= now - idle then return 0 end
redis.call('ZADD', KEYS[1], now, session)
return redis.call('PEXPIRE', KEYS[1], idle)
"""
_END = "redis.call('ZREM', KEYS[1], ARGV[1])"


def no_such_session() -> NotFoundError:
    return NotFoundError("MCP_SESSION_NOT_FOUND", "There is no such session. Initialize a new one.")


class Sessions:
    def __init__(self, redis: Pipeliner, config: McpConfig, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._open, self._resume, self._end = map(redis.register_script, (_OPEN, _RESUME, _END))
        self._idle_ms = round(config.mcp_session_idle_seconds * 1000)
        self._most = config.mcp_max_sessions

    async def open(self, key: SessionKey) -> None:
        """Many clients never end a session, so at the limit the longest idle one makes room."""
        with fail_closed("session store"):
            await self._open([_place(key)], [*self._use_of(key), self._most])

    async def resume(self, key: SessionKey) -> bool:
        """False if there is no such session."""
        if not key.id.isalnum():
            return False
        with fail_closed("session store"):
            return bool(await self._resume([_place(key)], self._use_of(key)))

    async def end(self, key: SessionKey) -> None:
        with fail_closed("session store"):
            await self._end([_place(key)], [_member(key)])

    def _use_of(self, key: SessionKey) -> tuple[str, int, int]:
        return _member(key), round(self._clock() * 1000), self._idle_ms


def _place(key: SessionKey) -> str:
    return f"axhub:mcp-sessions:{key.principal}"


def _member(key: SessionKey) -> str:
    return f"{key.category}/{key.id}"
