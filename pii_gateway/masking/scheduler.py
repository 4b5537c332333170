"""Decides where and when masking work runs, so that no caller's long texts hold up short ones."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import TypeVar
from weakref import WeakValueDictionary

from pii_gateway.detection.detector import Detector
from pii_gateway.masking.scheduling.fair_queue import FairQueue
from pii_gateway.masking.scheduling.pacing import LONG_CHARS, Pacer
from pii_gateway.masking.scheduling.pool import ScanPool
from pii_gateway.masking.scheduling.scheduled_detector import ScheduledDetector
from pii_gateway.masking.scheduling.threads import Threads

T = TypeVar("T")

# Work this small runs on the event loop, since handing it to a thread would cost as much.
_SLIGHT_CHARS = 100
# Long work waits asleep, each piece on a thread of its own.
_THREADS_A_CALLER, _LONG = 64, 256
# Work that is known to be large may take half of those threads. The rest of it waits without one.
_LARGE_A_CALLER, _LARGE = 32, 128
# One caller may take a quarter of the places for short work.
_SHORT_A_CALLER, _CALLERS = 2, 4
# An operator's plug-in may wait on the network, and then more threads do get more done.
_AT_ONCE_WITH_PLUGINS = 8


class _Share:
    """One caller's limits. Work holds a `short` place until it proves long."""

    def __init__(self, short: int) -> None:
        self.threads = asyncio.Semaphore(_THREADS_A_CALLER)
        self.large = asyncio.Semaphore(_LARGE_A_CALLER)
        self.short = asyncio.Semaphore(short)


class Scheduler:
    def __init__(
        self,
        detector: Detector,
        pool: ScanPool | None = None,
        on_wait: Callable[[float], None] = lambda _: None,
    ) -> None:
        """With no `pool`, everything is scanned in this process."""
        self.queue = FairQueue(1 if detector.is_quick else _AT_ONCE_WITH_PLUGINS, on_wait)
        self.unfinished = 0
        self._detector = detector
        self._pool = pool
        self._short_a_caller = _SHORT_A_CALLER if detector.is_quick else _AT_ONCE_WITH_PLUGINS
        self._short = asyncio.Semaphore(self._short_a_caller * _CALLERS)
        self._large = asyncio.Semaphore(_LARGE)
        self._long: list[ExitStack] = []
        """The short places of the work that has proved long, oldest first."""
        self._threads = Threads(kept=self._short_a_caller * _CALLERS)
        self._shares = WeakValueDictionary[str, _Share]()

    async def run(self, caller: str, work: Callable[[Detector], T], size: int | None) -> T:
        """`size` is how many characters the work reads, if that is known."""
        if size is not None and size <= _SLIGHT_CHARS and self._detector.is_quick:
            return work(self._detector)
        if (share := self._shares.get(caller)) is None:
            share = self._shares[caller] = _Share(self._short_a_caller)
        loop = asyncio.get_running_loop()
        with ExitStack() as held:
            self.unfinished += 1
            held.callback(self._finished, share)
            if size is not None and size > LONG_CHARS:
                await _take(held, share.large, self._large)
            await _take(held, share.threads)
            while_short = held.enter_context(ExitStack())
            await _take(while_short, share.short, self._short)
            held.callback(self._make_room, while_short)
            on_long = partial(loop.call_soon_threadsafe, self._proved_long, while_short)
            pacer = Pacer(caller, self.queue, on_long)
            running = self._threads.submit(partial(self._paced, pacer, work, size))
            try:
                return await asyncio.wrap_future(running)
            except asyncio.CancelledError:
                pacer.abandon()
                # A thread cannot be cancelled, so it counts until it has really stopped.
                release = held.pop_all().close
                running.add_done_callback(lambda _: loop.call_soon_threadsafe(release))
                raise

    def close(self) -> None:
        if self._pool:
            self._pool.stop()
        self._threads.close()
        if self._pool:
            self._pool.close()

    def _paced(self, pacer: Pacer, work: Callable[[Detector], T], size: int | None) -> T:
        try:
            pacer.begin(size)
            return work(ScheduledDetector(self._detector, pacer, self._pool))
        finally:
            pacer.release()

    def _proved_long(self, while_short: ExitStack) -> None:
        """Past the limit, work keeps its short place for now, so that no more threads start."""
        self._long.append(while_short)
        if len(self._long) <= _LONG:
            while_short.close()

    def _make_room(self, ended: ExitStack) -> None:
        if ended in self._long:
            self._long.remove(ended)
            if len(self._long) >= _LONG:
                self._long[_LONG - 1].close()

    def _finished(self, _share: _Share) -> None:
        """Takes the share so that it stays alive, and so in force, until then."""
        self.unfinished -= 1


async def _take(held: ExitStack, *limits: asyncio.Semaphore) -> None:
    for places in limits:
        await places.acquire()
        held.callback(places.release)
