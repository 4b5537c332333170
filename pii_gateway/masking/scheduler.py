"""Decides where and when masking work runs, so that no caller's long texts hold up short ones."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import TypeVar
from weakref import WeakValueDictionary

from pii_gateway.detection.detector import Detector
from pii_gateway.masking.scheduling.fair_queue import FairQueue
from pii_gateway.masking.scheduling.pacing import Pacer
from pii_gateway.masking.scheduling.pool import ScanPool
from pii_gateway.masking.scheduling.scheduled_detector import ScheduledDetector
from pii_gateway.masking.scheduling.threads import Threads

T = TypeVar("T")

# Work this small runs on the event loop, since handing it to a thread would cost as much.
_SLIGHT_CHARS = 100
# Long work waits asleep, each piece on a thread of its own.
_THREADS_A_CALLER = 64
# One caller may take a quarter of the places for short work.
_SHORT_A_CALLER, _CALLERS = 2, 4
# An operator's plug-in may wait on the network, and then more threads do get more done.
_AT_ONCE_WITH_PLUGINS = 8


class _Share:
    """One caller's limits. Work holds a `short` place only until it proves long."""

    def __init__(self, short: int) -> None:
        self.threads = asyncio.Semaphore(_THREADS_A_CALLER)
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
            await share.threads.acquire()
            held.callback(share.threads.release)
            while_short = held.enter_context(ExitStack())
            for places in (share.short, self._short):
                await places.acquire()
                while_short.callback(places.release)
            pacer = Pacer(caller, self.queue, partial(loop.call_soon_threadsafe, while_short.close))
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

    def _finished(self, _share: _Share) -> None:
        """Takes the share so that it stays alive, and so in force, until then."""
        self.unfinished -= 1
