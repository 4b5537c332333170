"""Shares a few places among callers."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any


@dataclass(eq=False)
class Request:
    caller: str
    cost: int
    is_small: bool
    begin: Callable[["Request"], object]
    """Called once the request has a place. It must not block, nor use the queue."""
    outcome: Future[Any] = field(default_factory=Future)
    """Cancelling it withdraws a request that is still waiting."""
    made_at: float = field(default_factory=time.perf_counter)


@dataclass
class _Account:
    served: int
    running: int = 0
    small: deque[Request] = field(default_factory=deque)
    large: deque[Request] = field(default_factory=deque)


class FairQueue:
    """Self-clocked fair queuing: the next place goes to the caller who will have had the least.

    There is one place more than `places`, and large requests never fill it, so a small one does
    not wait for a large one to end. Threads may share a queue.
    """

    def __init__(self, places: int, on_wait: Callable[[float], None] = lambda _: None) -> None:
        self._places = places
        self._on_wait = on_wait
        self._lock = threading.Lock()
        self._accounts: dict[str, _Account] = {}
        # A caller who arrives starts from here, so that being idle earns no credit.
        self._clock = 0
        self._running_large = 0
        self.running = self.waiting = 0

    def join(self, request: Request) -> None:
        with self._lock:
            account = self._accounts.setdefault(request.caller, _Account(self._clock))
            if not (account.small or account.large):
                account.served = max(account.served, self._clock)
            (account.small if request.is_small else account.large).append(request)
            self.waiting += 1
            self._fill()

    def leave(self, request: Request) -> None:
        """Gives back the place of a request that has begun."""
        with self._lock:
            self._count(request, -1)
            self._forget_if_idle(request.caller)
            self._fill()

    def _fill(self) -> None:
        while self.running <= self._places:
            request = min(self._candidates(), key=self._rank, default=None)
            if request is None:
                return
            account = self._accounts[request.caller]
            (account.small if request.is_small else account.large).popleft()
            self.waiting -= 1
            if not request.outcome.set_running_or_notify_cancel():
                self._forget_if_idle(request.caller)
                continue
            # Small requests move the clock on while large ones wait. That earns one turn, no more.
            self._clock = account.served = max(self._clock, account.served + request.cost)
            self._count(request, 1)
            self._on_wait(time.perf_counter() - request.made_at)
            request.begin(request)

    def _candidates(self) -> Iterator[Request]:
        """Each caller's oldest request that may begin."""
        for account in self._accounts.values():
            lines = [account.small]
            if self._running_large < self._places:
                lines.append(account.large)
            if heads := [line[0] for line in lines if line]:
                yield min(heads, key=lambda request: request.made_at)

    def _rank(self, request: Request) -> tuple[int, int]:
        account = self._accounts[request.caller]
        return account.served + request.cost, account.running

    def _count(self, request: Request, change: int) -> None:
        self._accounts[request.caller].running += change
        self.running += change
        self._running_large += 0 if request.is_small else change

    def _forget_if_idle(self, caller: str) -> None:
        account = self._accounts[caller]
        if not (account.running or account.small or account.large):
            del self._accounts[caller]
