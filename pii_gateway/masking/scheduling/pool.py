"""Runs scans in other processes, which start on first need and are replaced when they fail."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from operator import methodcaller
from queue import Empty, LifoQueue
from typing import Any

from hub_core.logs import get_logger
from pii_gateway.masking.scheduling.fair_queue import FairQueue, Request
from pii_gateway.masking.scheduling.processes import (
    Launcher,
    ProcessDiedError,
    ScanError,
    ScanProcess,
    encoded,
)

log = get_logger("masking")

# A process that takes longer hangs. This leaves room for a plug-in to load, on a busy machine.
_SECONDS, _SECONDS_A_CHAR = 120, 0.002


class ScanPool:
    """`count` processes take any scan, and one more is kept for small ones."""

    def __init__(
        self,
        launcher: Launcher,
        count: int,
        on_wait: Callable[[float], None] = lambda _: None,
        patience: float = _SECONDS,
    ) -> None:
        self.queue = FairQueue(count, on_wait)
        self.has_started = self.is_ready = False
        """Once it is ready, a scan does not wait for the models to load."""
        self._launcher = launcher
        self._patience = patience
        self._threads = ThreadPoolExecutor(count + 1, "scan")
        self._idle = LifoQueue[ScanProcess]()
        self._warming: Future[Any] | None = None

    @property
    def is_busy(self) -> bool:
        return self.queue.running > 0

    def submit(self, caller: str, job: methodcaller, size: int, *, is_small: bool) -> Future[Any]:
        """`job` is called with the process's detector."""
        self.has_started = True
        serve = partial(self._serve, encoded(job))
        request = Request(caller, size, is_small, lambda own: self._threads.submit(serve, own))
        self.queue.join(request)
        return request.outcome

    def warm_up(self) -> None:
        """Returns at once. It is tried only once, so that a launch that fails does not recur."""
        if self._warming is None:
            self._warming = self.submit("", methodcaller("detect", ""), 0, is_small=True)

    def stop(self) -> None:
        """From now on every scan fails, those under way included."""
        self._launcher.close()

    def close(self) -> None:
        self._threads.shutdown()
        while not self._idle.empty():
            self._idle.get().close()

    def _serve(self, job: bytes, request: Request) -> None:
        try:
            found = self._scan(job, self._patience + request.cost * _SECONDS_A_CHAR)
        except Exception as error:  # noqa: BLE001
            report = partial(request.outcome.set_exception, error)
        else:
            report = partial(request.outcome.set_result, found)
        self.queue.leave(request)
        report()

    def _scan(self, job: bytes, seconds: float) -> Any:
        try:
            return self._ask(self._idle_process() or self._launch(), job, seconds)
        except ProcessDiedError:
            # The others that are idle may have gone the same way.
            process = self._launch()
        log.warning("a scanning process ended, and was replaced")
        return self._ask(process, job, seconds)

    def _idle_process(self) -> ScanProcess | None:
        try:
            return self._idle.get_nowait()
        except Empty:
            return None

    def _launch(self) -> ScanProcess:
        try:
            return self._launcher.launch()
        except (OSError, ScanError):
            self.has_started = self.is_ready = False
            raise

    def _ask(self, process: ScanProcess, job: bytes, seconds: float) -> Any:
        found, failure = process.exchange(job, seconds)
        self._idle.put(process)
        self.is_ready = True
        if failure:
            log.error("a scan failed in its process", failure=failure)
            raise ScanError("the detector raised an error")
        return found
