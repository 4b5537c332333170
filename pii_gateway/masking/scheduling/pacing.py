"""Keeps long work on the hub's threads from taking the interpreter lock away from short work."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future
from typing import Any

from pii_gateway.masking.scheduling.fair_queue import FairQueue, Request

SHORT_CHARS, LONG_CHARS = 600, 8000
# Work that has used this much CPU is long, whatever it has scanned.
_SHORT_SECONDS = 0.015
_SLICE_SECONDS = 0.002
# A slice costs about as much as a scan of this many characters.
_SLICE_CHARS = 100
# While the rest of the hub is busy, long work rests up to three times as long as it has run.
_REST = 3
# If the other threads use less CPU than this during a slice, the hub is quiet.
_QUIET_SECONDS = 0.00015


class Pacer:
    """Paces one piece of work, on that work's thread.

    Short work runs freely. Once it proves long, it runs only while it holds a place in `queue`,
    which it gives up between slices and whenever it waits for another process.
    """

    def __init__(self, caller: str, queue: FairQueue, on_long: Callable[[], object]) -> None:
        self.caller = caller
        self.is_long = False
        self._queue = queue
        self._on_long = on_long
        self._chars = 0
        self._place: Request | None = None
        self._awaited: Sequence[Future[Any]] = ()
        self._is_abandoned = False
        self._slice_ends = self._own_cpu = self._all_cpu = 0.0

    @property
    def is_small(self) -> bool:
        return self._chars <= LONG_CHARS

    @property
    def others_waiting(self) -> int:
        return self._queue.waiting

    def begin(self, size: int | None) -> None:
        self._start_slice()
        self.expect(size or 0)
        self.pace()

    def expect(self, chars: int) -> None:
        """The work reads at least this many characters."""
        self._chars = max(self._chars, chars)
        if chars > SHORT_CHARS:
            self._become_long()

    def pace(self, chars: int = 0) -> None:
        """Returns when the work may go on in the hub, to scan `chars` characters."""
        if self._is_abandoned:
            raise CancelledError
        if not self.is_long:
            if time.thread_time() - self._own_cpu < _SHORT_SECONDS:
                return
            self._become_long()
        if self._place:
            if chars <= SHORT_CHARS and time.perf_counter() < self._slice_ends:
                return
            self._rest()
            self._chars += _SLICE_CHARS
        self.release()
        cost = max(chars, _SLICE_CHARS)
        place = Request(self.caller, cost, self.is_small, lambda r: r.outcome.set_result(None))
        self._queue.join(place)
        self.wait_for([place.outcome])
        self._place = place
        self._start_slice()

    def wait_for(self, futures: Sequence[Future[Any]]) -> list[Any]:
        self.release()
        self._awaited = futures
        if self._is_abandoned:
            self.abandon()
        try:
            return [future.result() for future in futures]
        finally:
            for future in futures:
                future.cancel()

    def release(self) -> None:
        if self._place:
            self._queue.leave(self._place)
            self._place = None

    def abandon(self) -> None:
        """From any thread. What has not begun is dropped, and the work stops at its next scan."""
        self._is_abandoned = True
        for future in self._awaited:
            future.cancel()

    def _become_long(self) -> None:
        if not self.is_long:
            self.is_long = True
            self._on_long()

    def _start_slice(self) -> None:
        self._slice_ends = time.perf_counter() + _SLICE_SECONDS
        self._own_cpu, self._all_cpu = time.thread_time(), time.process_time()

    def _rest(self) -> None:
        """A thread that wants the interpreter lock back waits for it after every system call, so
        an event loop beside a busy thread gets far less than half of the time."""
        own, before = time.thread_time() - self._own_cpu, time.process_time()
        others = before - self._all_cpu - own
        rest_ends = time.perf_counter() + own * _REST
        while others > _QUIET_SECONDS and time.perf_counter() < rest_ends:
            time.sleep(_SLICE_SECONDS)
            now = time.process_time()
            others, before = now - before, now
