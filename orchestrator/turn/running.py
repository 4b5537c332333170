"""The turns of this replica, signals between replicas, and reading a turn from any of them."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from redis.asyncio import Redis

from hub_core.errors import ConflictError, HubError, UnavailableError
from hub_core.limits import Limits
from hub_core.principal import Principal
from hub_core.stores.redis import fail_closed
from hub_core.tasks import Tasks, repeating, uninterrupted
from orchestrator.turn.events import Ending, Event, Failed
from orchestrator.turn.journal import Holder, Journal, Numbered, TurnRef, TurnStream
from orchestrator.turn.live import (
    ABANDONED,
    CANCELLED,
    ENDED,
    LOST,
    REMOVED,
    LiveTurn,
    shutting_down,
)
from pii_gateway.vault.entries import Scope

_SIGNAL_LIFE_SECONDS = 60
_SIGNALS_A_READ = 1000
# Short, since after a failover the wait may be on a Redis that no longer gets the signals.
_SIGNAL_WAIT_SECONDS = 1
POLL_SECONDS = 0.1
WATCH_SECONDS = 2.0
"""How long one WATCHING signal from another replica keeps a turn from being abandoned."""
_STOP_WAIT_SECONDS = 2.0


class Signal(StrEnum):
    CANCEL = "cancel"
    END = "end"
    WATCHING = "watching"


_STOPS = {Signal.CANCEL: CANCELLED, Signal.END: ENDED}


class ReplicaMailbox:
    """Carries signals through Redis to the replica that runs a turn."""

    def __init__(self, redis: Redis) -> None:
        self._redis: Any = redis

    async def send(self, replica: str, signal: Signal, turn: str) -> None:
        with fail_closed("turn store"):
            await self._redis.rpush(_box(replica), f"{signal} {turn}")
            await self._redis.expire(_box(replica), _SIGNAL_LIFE_SECONDS)

    async def collect(self, replica: str) -> list[tuple[Signal, str]]:
        """Waits a little for the first signal."""
        with fail_closed("turn store"):
            if not (first := await self._redis.blpop([_box(replica)], _SIGNAL_WAIT_SECONDS)):
                return []
        lines = [first[1]]
        # The first has left Redis, so a failure here must not lose it.
        with suppress(UnavailableError), fail_closed("turn store"):
            lines += await self._redis.lpop(_box(replica), _SIGNALS_A_READ) or ()
        return [
            (Signal(signal), turn) for signal, turn in (line.decode().split() for line in lines)
        ]


def _box(replica: str) -> str:
    return f"axhub:turn-mail:{replica}"


class RunningTurns:
    def __init__(
        self,
        journal: Journal,
        mailbox: ReplicaMailbox,
        limits: Limits,
        standing_of: Callable[[Principal], Principal | None],
    ) -> None:
        self._journal = journal
        self._mailbox = mailbox
        self._limits = limits
        self._live: dict[str, LiveTurn] = {}
        self._standing_of = standing_of
        self._callers: dict[str, Principal] = {}
        self._saves = Tasks()

    @asynccontextmanager
    async def supervising(self) -> AsyncIterator[None]:
        async with (
            repeating(self._read_signals, POLL_SECONDS),
            repeating(self._supervise, POLL_SECONDS),
        ):
            yield
        await self._saves.drain(0)

    def here(self, ref: TurnRef) -> LiveTurn | None:
        live = self._live.get(ref.turn)
        return live if live and live.ref == ref else None

    @asynccontextmanager
    async def holding(
        self, ref: TurnRef, principal: Principal, on_started: Callable[[LiveTurn], None]
    ) -> AsyncIterator[LiveTurn]:
        """One turn at a time in a conversation, across replicas. The block must end the turn."""
        if not await self._journal.take(ref):
            raise ConflictError("CONVERSATION_BUSY", "This conversation has a turn under way.")
        live = self._live[ref.turn] = LiveTurn(ref, self._journal, self._limits, on_started)
        live.task, self._callers[ref.turn] = asyncio.current_task(), principal
        try:
            yield live
        except BaseException:
            with suppress(UnavailableError):
                await uninterrupted(self._journal.append(ref, 0, (), release=True))
            raise
        finally:
            del self._live[ref.turn], self._callers[ref.turn]

    async def cancel(self, scope: Scope, why: Signal = Signal.CANCEL) -> Holder | None:
        """Tells the conversation's turn to stop, wherever it runs. None if it has none."""
        if holder := await self._journal.holder(scope):
            if live := self._live.get(holder.turn):
                live.stop(_STOPS[why])
            else:
                await self._mailbox.send(holder.replica, why, holder.turn)
        return holder

    async def end(self, scope: Scope) -> None:
        """Stops the turn of a conversation that has ended, and lets go of its events."""
        await self.cancel(scope, Signal.END)
        # If this fails, the events still expire in their own time.
        with suppress(UnavailableError):
            await self._journal.expire_soon(scope)

    async def wait_until_released(self, scope: Scope, holder: Holder) -> bool:
        """False if this turn still holds the conversation after a short wait."""
        deadline = time.monotonic() + _STOP_WAIT_SECONDS
        while await self._journal.holder(scope) == holder:
            if time.monotonic() > deadline:
                return False
            await asyncio.sleep(POLL_SECONDS / 5)
        return True

    async def _read_signals(self) -> None:
        with suppress(UnavailableError):
            for signal, turn in (
                await self._mailbox.collect(self._journal.replica) if self._live else ()
            ):
                if (live := self._live.get(turn)) and signal in _STOPS:
                    live.stop(_STOPS[signal])
                elif live:
                    live.watched_remotely(WATCH_SECONDS)

    async def _supervise(self) -> None:
        now = time.monotonic()
        for live in self._live.values():
            if self._standing_of(self._callers[live.ref.turn]) is None:
                live.stop(REMOVED)
            if live.is_abandoned(now):
                live.stop(ABANDONED)
            if live.is_due_to_save(now):
                self._saves.start(live.save_or_stop())


@dataclass
class Follower:
    """Reads a turn's events: from memory if it runs here, and otherwise from the journal."""

    _journal: Journal
    _mailbox: ReplicaMailbox
    _tasks: Tasks
    _ref: TurnRef
    _live: LiveTurn | None
    _after: int
    _pages: int = 0
    _signalled_at: float = float("-inf")

    async def stream(self) -> TurnStream:
        with self._live.watched() if self._live else nullcontext():
            while True:
                try:
                    found = await self._next()
                except HubError as error:
                    yield [Numbered(None, Failed.of(error))]
                    return
                if found:
                    self._after, last = found[-1]
                    yield [self._ref.numbered(*one) for one in found]
                    if isinstance(last, Ending):
                        return

    async def _next(self) -> list[tuple[int, Event]]:
        if self._live and (found := await self._live.events_after(self._after)):
            return found
        reading = await self._journal.read(self._ref, self._pages)
        self._pages += reading.pages
        if reading.replica and not self._live:
            await self._signal_watching(reading.replica)
        if reading.pages:
            return self._unseen(reading.events)
        if reading.replica is None:
            return [(self._after + 1, LOST)]
        await asyncio.sleep(POLL_SECONDS / 2)
        return []

    def _unseen(self, events: list[tuple[int, Event]]) -> list[tuple[int, Event]]:
        unseen: list[tuple[int, Event]] = []
        for number, event in events:
            expected = self._after + len(unseen) + 1
            if number > expected:
                # A page is gone, so the rest would read as a different answer.
                return [*unseen, (expected, LOST)]
            if number == expected or isinstance(event, Ending):
                unseen.append((expected, event))
        return unseen

    async def _signal_watching(self, replica: str) -> None:
        if self._tasks.is_draining:
            raise shutting_down()
        if time.monotonic() - self._signalled_at > WATCH_SECONDS / 2:
            self._signalled_at = time.monotonic()
            await self._mailbox.send(replica, Signal.WATCHING, self._ref.turn)
