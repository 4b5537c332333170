"""The detector that scheduled work is handed. It finds the same, and chooses where to look."""

import time
from collections.abc import Iterable, Iterator, Sequence
from operator import methodcaller
from typing import Any, TypeVar

from pii_gateway.detection.detector import Detector
from pii_gateway.detection.known import KnownValues
from pii_gateway.detection.spans import Span
from pii_gateway.masking.scheduling.pacing import LONG_CHARS, Pacer
from pii_gateway.masking.scheduling.pool import ScanPool

# A shorter scan costs less than sending it.
_WORTH_SENDING = 150
# A quiet hub scans a text like an ordinary answer itself, at its own priority.
_ORDINARY_CHARS = 1500
# A batch is cut into pieces. Those that the hub scans are smaller, since it cannot pause in one.
_PIECE_CHARS, _PIECE_CHARS_IN_HUB = 2000, 500
_ITEMS_A_STEP = 16
# What a scan costs however short its text is.
_OVERHEAD_CHARS = 20
# The processes take seconds to start, and much memory, so the hub goes without while it keeps up.
_BACKLOG, _PATIENCE_SECONDS = 2, 3
# A text up to this size does not wait for them to start.
_IMPATIENT_CHARS = 2500

T = TypeVar("T")
Texts = Sequence[tuple[str, str]]


class ScheduledDetector(Detector):
    """For one piece of work, on its thread."""

    def __init__(self, detector: Detector, pacer: Pacer, pool: ScanPool | None) -> None:
        self._detector = detector
        self._pacer = pacer
        self._pool = pool
        self._made_at = time.perf_counter()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._detector, name)

    def detect(self, text: str, cue: str = "", *, wary: bool = False) -> list[Span]:
        return self._spans(methodcaller("detect", text, cue, wary=wary), len(text), _WORTH_SENDING)

    def find_known(self, known: KnownValues, text: str) -> list[Span]:
        # A search is far quicker than a scan, and its whole index has to be sent along.
        return self._spans(methodcaller("find_known", known, text), len(text), LONG_CHARS)

    def detect_all(self, texts: Texts, *, wary: bool = False) -> list[list[Span]]:
        is_sent = self._pool and self._pool.is_ready
        pieces = _pieces(texts, _PIECE_CHARS if is_sent else _PIECE_CHARS_IN_HUB)
        jobs = [(methodcaller("detect_all", some, wary=wary), size) for some, size in pieces]
        self._pacer.expect(sum(size for _, size in jobs))
        return [spans for found in self._run(jobs, _WORTH_SENDING) for spans in found]

    def index(self, values: Iterable[tuple[str, str]]) -> KnownValues:
        return self._detector.index(self.paced(values))

    def paced(self, items: Iterable[T]) -> Iterator[T]:
        for count, item in enumerate(items, 1):
            if count % _ITEMS_A_STEP == 0:
                self._pacer.pace()
            yield item

    def is_common(self, word: str) -> bool:
        self._pacer.pace()
        return self._detector.is_common(word)

    def without_allowed(self, text: str, spans: list[Span]) -> list[Span]:
        self._pacer.pace()
        return self._detector.without_allowed(text, spans)

    def _spans(self, job: methodcaller, size: int, worth_sending: int) -> list[Span]:
        self._pacer.expect(size)
        spans: list[Span] = self._run([(job, size)], worth_sending)[0]
        return spans

    def _run(self, jobs: Sequence[tuple[methodcaller, int]], worth_sending: int) -> list[Any]:
        """Once one job is for the processes, so are all that follow it, side by side."""
        pacer, found = self._pacer, list[Any]()
        for at, (job, size) in enumerate(jobs):
            pool = self._pool_for(size, worth_sending)
            if pool is None:
                pacer.pace(size)
                # The wait may have shown a backlog, or the processes may be ready by now.
                pool = self._pool_for(size, worth_sending)
            if pool is None:
                found.append(job(self._detector))
                continue
            sent = [pool.submit(pacer.caller, *job, is_small=pacer.is_small) for job in jobs[at:]]
            found += pacer.wait_for(sent)
            break
        pacer.pace()
        return found

    def _pool_for(self, size: int, worth_sending: int) -> ScanPool | None:
        pool = self._pool
        if pool is None or not self._pacer.is_long or size < worth_sending:
            return None
        if size > LONG_CHARS:
            return pool
        if pool.is_ready:
            is_ordinary = size <= _ORDINARY_CHARS and self._pacer.is_small
            is_quiet = not (pool.is_busy or self._pacer.others_waiting)
            return None if is_ordinary and is_quiet else pool
        is_crowded = self._pacer.others_waiting >= _BACKLOG
        if is_crowded or time.perf_counter() - self._made_at > _PATIENCE_SECONDS:
            pool.warm_up()
        can_wait = size > _IMPATIENT_CHARS or not self._pacer.is_small
        return pool if pool.has_started and can_wait else None


def _pieces(texts: Texts, least: int) -> Iterator[tuple[Texts, int]]:
    """Runs of texts, each with its size."""
    start = size = 0
    for end, (text, _) in enumerate(texts, 1):
        size += len(text) + _OVERHEAD_CHARS
        if size >= least or end == len(texts):
            yield texts[start:end], size
            start, size = end, 0
