"""Decides where and when masking work runs."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from pii_gateway.detection.detector import Detector

T = TypeVar("T")

# More threads than cores, so that a few long texts cannot make short ones queue.
_THREADS = 8
# Work this small runs on the event loop. It takes less than the interpreter's switch interval, so a
# thread would hold up the loop for just as long.
_SLIGHT_CHARS = 100


class Scheduler:
    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._threads = ThreadPoolExecutor(_THREADS, "detection")

    async def run(self, caller: str, work: Callable[[Detector], T], size: int | None) -> T:
        """`size` is how many characters the work reads, if that is known."""
        if size is not None and size <= _SLIGHT_CHARS and self._detector.is_quick:
            return work(self._detector)
        return await asyncio.wrap_future(self._threads.submit(work, self._detector))

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
