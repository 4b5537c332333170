"""A thread for each piece of work, of which only a few are kept."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from queue import SimpleQueue
from typing import TypeVar

T = TypeVar("T")


class Threads:
    """`ThreadPoolExecutor` would keep every thread that a burst has made, and Kiwi holds some
    megabytes for each thread that has used it."""

    def __init__(self, kept: int) -> None:
        self._kept = kept
        self._lock = threading.Lock()
        self._jobs = SimpleQueue[Callable[[], None] | None]()
        self._idle = 0
        self._alive: set[threading.Thread] = set()

    def submit(self, work: Callable[[], T]) -> Future[T]:
        with self._lock:
            if self._idle:
                self._idle -= 1
            else:
                thread = threading.Thread(target=self._serve, name="masking", daemon=True)
                thread.start()
                self._alive.add(thread)
            self._jobs.put(partial(_run, work, outcome := Future[T]()))
        return outcome

    def close(self) -> None:
        """Waits for the work that is under way."""
        with self._lock:
            for _ in range(self._idle):
                self._jobs.put(None)
            self._kept = self._idle = 0
            alive = list(self._alive)
        for thread in alive:
            thread.join()

    def _serve(self) -> None:
        while job := self._jobs.get():
            job()
            # An idle thread must not keep the last text in memory.
            del job
            with self._lock:
                if self._idle >= self._kept:
                    self._alive.remove(threading.current_thread())
                    return
                self._idle += 1


def _run(work: Callable[[], T], outcome: Future[T]) -> None:
    if outcome.set_running_or_notify_cancel():
        try:
            outcome.set_result(work())
        except BaseException as error:  # noqa: BLE001
            outcome.set_exception(error)
