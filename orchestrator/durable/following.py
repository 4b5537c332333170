"""Reads a turn's events in order and once each: from memory where it can, else from the journal."""

import asyncio
import time
from contextlib import nullcontext

from hub_core.errors import HubError, UnavailableError
from hub_core.tasks import Tasks
from orchestrator.durable.ids import Numbered, TurnRef, TurnStream
from orchestrator.durable.live import LOST, LiveTurn
from orchestrator.durable.mail import Note
from orchestrator.durable.running import POLL_SECONDS, WATCH_SECONDS, RunningTurns
from orchestrator.events import Ending, Event, Failed


def shutting_down() -> UnavailableError:
    return UnavailableError("SHUTTING_DOWN", "This hub is shutting down.")


class Follower:
    def __init__(
        self, running: RunningTurns, tasks: Tasks, ref: TurnRef, live: LiveTurn | None, after: int
    ) -> None:
        self._running = running
        self._tasks = tasks
        self._ref = ref
        self._live = live
        self._after = after
        self._pages = 0
        self._noted_at = float("-inf")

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
        reading = await self._running.journal.read(self._ref, self._pages)
        self._pages += reading.pages
        if reading.replica and not self._live:
            await self._say_watching(reading.replica)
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

    async def _say_watching(self, replica: str) -> None:
        if self._tasks.is_draining:
            raise shutting_down()
        if time.monotonic() - self._noted_at > WATCH_SECONDS / 2:
            self._noted_at = time.monotonic()
            await self._running.mail.send(replica, Note.WATCHING, self._ref.turn)
