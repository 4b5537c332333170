"""Lets concurrent requests share one trip to a store."""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")

# In turns of the event loop. A request takes about this many from one wait to its next.
_QUIET_TURNS, _MOST_TURNS = 3, 12


class Batcher(Generic[Item, Answer]):
    """Items that arrive while a trip is under way are sent together on the next one.

    So no caller waits for a timer, and none is given an answer from before it asked.
    """

    def __init__(self, trip: Callable[[list[Item]], Awaitable[Sequence[Answer | Exception]]]):
        self._trip = trip
        self._waiting: list[tuple[Item, asyncio.Future[Answer]]] = []
        self._runner: asyncio.Task[None] | None = None
        self._was_shared = False

    def ask(self, item: Item) -> asyncio.Future[Answer]:
        """The item is sent even if the task that awaits its answer is cancelled."""
        answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, answer))
        if self._runner is None or self._runner.done():
            # The runner serves many requests, so an empty context keeps their trace ids off it.
            self._runner = asyncio.create_task(self._run(), context=contextvars.Context())
        return answer

    async def aclose(self) -> None:
        if self._runner is not None:
            await self._runner

    async def _run(self) -> None:
        while self._waiting:
            if self._was_shared or len(self._waiting) > 1:
                await self._gather()
            batch, self._waiting = self._waiting, []
            self._was_shared = len(batch) > 1
            try:
                answers = await self._trip([item for item, _ in batch])
            except Exception as error:  # noqa: BLE001 - every caller gets the error
                answers = [error] * len(batch)
            for (_, future), answer in zip(batch, answers, strict=True):
                if future.done():
                    continue
                if isinstance(answer, Exception):
                    future.set_exception(answer)
                else:
                    future.set_result(answer)

    async def _gather(self) -> None:
        """Under load, lets the requests that are ready to run join this trip.

        They then take their next steps together too, which costs far less CPU than one at a time.
        """
        quiet = 0
        for _ in range(_MOST_TURNS):
            before = len(self._waiting)
            await asyncio.sleep(0)
            quiet = quiet + 1 if len(self._waiting) == before else 0
            if quiet == _QUIET_TURNS:
                return
