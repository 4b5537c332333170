"""The MCP sessions that the hub must be able to write to, and so holds in memory."""

import asyncio
import contextvars
import math
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

import anyio
from mcp.server import Server
from mcp.server.runner import serve_loop
from starlette.types import Receive, Scope, Send

from gateway.mcp.config import McpConfig
from gateway.mcp.request import SessionKey
from hub_core.errors import HubError, RateLimitedError, UnavailableError

_ONE_PRINCIPALS_SHARE = 0.1
_CLOSING_GRACE_SECONDS = 0.25

Streams = AbstractAsyncContextManager[tuple[Any, Any]]
Receiver = Callable[[Scope, Receive, Send], Awaitable[None]]


@dataclass
class HeldSession:
    receiver: Receiver
    idle_seconds: float
    life: anyio.CancelScope = field(default_factory=anyio.CancelScope)

    def touch(self) -> None:
        self.life.deadline = anyio.current_time() + self.idle_seconds

    async def deliver(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.touch()
        await self.receiver(scope, receive, send)


class HeldSessions:
    def __init__(self, server: Server[Any], config: McpConfig, stopping: asyncio.Event) -> None:
        self._server = server
        self._stopping = stopping
        self._idle_seconds = config.mcp_session_idle_seconds
        self._most = config.mcp_max_held_sessions
        self._most_each = math.ceil(self._most * _ONE_PRINCIPALS_SHARE)
        self._sessions: dict[SessionKey, HeldSession] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def get(self, key: SessionKey) -> HeldSession | None:
        return self._sessions.get(key)

    def refusal(self, principal: str) -> HubError | None:
        """Why no further session can be held, if that is so."""
        if self._stopping.is_set():
            return UnavailableError("SHUTTING_DOWN", "This hub is stopping. Connect again.")
        own = sum(key.principal == principal for key in self._sessions)
        if own < self._most_each and len(self._sessions) < self._most:
            return None
        return RateLimitedError(
            "MCP_TOO_MANY_SESSIONS",
            f"A hub holds at most {self._most} sessions, and {self._most_each} for one principal.",
        )

    @asynccontextmanager
    async def opening(
        self, key: SessionKey, streams: Streams, receiver: Receiver
    ) -> AsyncIterator[HeldSession]:
        """The session outlives the block, unless the block raises."""
        if refusal := self.refusal(key.principal):
            raise refusal
        session = self._sessions[key] = HeldSession(receiver, self._idle_seconds)
        connected = asyncio.Event()

        async def run() -> None:
            try:
                async with streams as (inbox, outbox):
                    connected.set()
                    session.touch()
                    with session.life:
                        await serve_loop(self._server, inbox, outbox, lifespan_state={})
            finally:
                self._sessions.pop(key, None)

        task = asyncio.create_task(run(), context=contextvars.Context())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        try:
            await connected.wait()
            yield session
        except BaseException:
            self.end(key)
            raise

    def end(self, key: SessionKey) -> None:
        if session := self._sessions.pop(key, None):
            session.life.cancel()

    async def close(self) -> None:
        if self._sessions:
            # Give calls that waited for a person time to tell their clients where else to approve.
            await asyncio.sleep(_CLOSING_GRACE_SECONDS)
        for key in list(self._sessions):
            self.end(key)
        await asyncio.gather(*self._tasks, return_exceptions=True)
