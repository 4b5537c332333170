"""Work that outlives the request that began it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from hub_core.errors import UnavailableError

T = TypeVar("T")

_INSIST_SECONDS = 60
_PAUSE_SECONDS = 0.5


async def uninterrupted(work: Coroutine[Any, Any, T]) -> T:
    """A cancellation that comes meanwhile takes effect only when the work has ended."""
    task = asyncio.create_task(work)
    try:
        return await asyncio.shield(task)
    finally:
        while not task.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([task])


@asynccontextmanager
async def repeating(
    work: Callable[[], Awaitable[None]], seconds: float, *, first_after: float | None = None
) -> AsyncIterator[None]:
    """Does the work again and again for the length of the block. It must catch its own errors."""

    async def repeat() -> None:
        await asyncio.sleep(seconds if first_after is None else first_after)
        while True:
            await work()
            await asyncio.sleep(seconds)

    task = asyncio.create_task(repeat())
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])


class Tasks:
    def __init__(self) -> None:
        self.is_draining = False
        self._running: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task

    async def finish(self, work: Coroutine[Any, Any, T]) -> T:
        """Runs to its end even if whoever waits for it is cancelled."""
        return await asyncio.shield(self.start(work))

    async def insist(self, work: Callable[[], Awaitable[T]]) -> T:
        """For a closing step that is safe to repeat. If its store is away, it raises, and is
        tried again for a minute with nobody waiting."""
        try:
            return await work()
        except UnavailableError:
            self.start(self._try_again(work))
            raise

    async def _try_again(self, work: Callable[[], Awaitable[object]]) -> None:
        for _ in range(int(_INSIST_SECONDS / _PAUSE_SECONDS)):
            await asyncio.sleep(_PAUSE_SECONDS)
            with suppress(UnavailableError):
                await work()
                return
            if self.is_draining:
                return

    async def drain(self, seconds: float) -> None:
        """Waits this long, then cancels the rest."""
        self.is_draining = True
        if self._running:
            await asyncio.wait(self._running, timeout=seconds)
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)
