"""Remembers what has been worked out about a message or a tool, since neither ever changes."""

from collections.abc import Callable
from typing import Generic, TypeVar

Subject = TypeVar("Subject")
Answer = TypeVar("Answer")


class Memo(Generic[Subject, Answer]):
    """Goes by identity: hashing or comparing a large result would cost as much as the work."""

    def __init__(self, work: Callable[[Subject], Answer]) -> None:
        self._work = work
        # Each subject is kept, so that no other object can get its id.
        self._answers: dict[int, tuple[Subject, Answer]] = {}

    def __call__(self, subject: Subject) -> Answer:
        if not (known := self._answers.get(id(subject))):
            known = self._answers[id(subject)] = subject, self._work(subject)
        return known[1]
