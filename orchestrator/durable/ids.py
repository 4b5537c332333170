"""Names a turn and its events. An event's id alone is enough to resume from."""

import re
import secrets
from collections.abc import AsyncGenerator
from dataclasses import dataclass

from hub_core.errors import BadRequestError
from orchestrator.events import Ending, Event
from pii_gateway.entries import Scope

_LAST = "end"
_EVENT_ID = re.compile(rf"([0-9a-f]{{32}})-([0-9a-f]{{12}})-([0-9]{{1,9}}|{_LAST})")


@dataclass(frozen=True, slots=True)
class Numbered:
    id: str | None
    """None for an error of this connection alone, after which the turn can still be resumed."""
    event: Event


TurnStream = AsyncGenerator[list[Numbered], None]
"""A turn's events, as many at a time as are ready. The last is an `Ending`."""


@dataclass(frozen=True, slots=True)
class TurnRef:
    scope: Scope
    turn: str

    @classmethod
    def new(cls, scope: Scope) -> "TurnRef":
        return cls(scope, secrets.token_hex(6))

    def numbered(self, number: int, event: Event) -> Numbered:
        place = _LAST if isinstance(event, Ending) else number
        return Numbered(f"{self.scope.conversation}-{self.turn}-{place}", event)


@dataclass(frozen=True, slots=True)
class LastEvent:
    conversation: str
    turn: str
    number: int | None
    """None if it was the turn's ending."""

    @classmethod
    def parse(cls, event_id: str) -> "LastEvent":
        if not (parts := _EVENT_ID.fullmatch(event_id.strip())):
            raise BadRequestError("INVALID_REQUEST", "Last-Event-ID: it is not an event's id")
        return cls(parts[1], parts[2], None if parts[3] == _LAST else int(parts[3]))
