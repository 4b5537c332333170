"""What the run's witnesses saw: the clients, the model, the legacy system and the stores."""

from dataclasses import dataclass, field
from typing import Any

from bench.faults.customers import Customer
from bench.faults.search import Place
from bench.faults.workload import Ask


@dataclass(slots=True)
class Turn:
    """As one client saw it, over all of its connections."""

    ask: Ask
    is_person: bool
    conversation: str | None = None
    repeats: "Turn | None" = None
    """The turn whose `Idempotency-Key` this one sent again."""
    has_begun: bool = False
    ids: list[str] = field(default_factory=list)
    events: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    """Only the events and fields that a check reads."""
    said: str = ""
    aside: str = ""
    """The last refusal, or error of a single connection."""
    ending: str | None = None
    seconds: float = 0

    def data(self, wanted: str) -> list[dict[str, Any]]:
        return [data for name, data in self.events if name == wanted]


@dataclass(frozen=True, slots=True)
class LegacyRequest:
    interface: str
    trace: str
    body: dict[str, Any]
    is_over_tcp: bool


@dataclass(frozen=True, slots=True)
class Record:
    trace: str
    action: str
    code: str | None
    conversation: str | None
    subjects: tuple[str, ...]
    """The references of all under whom a reviewer's search finds it, and of those that it links."""


@dataclass(frozen=True)
class Recovery:
    fault: str
    seconds: float | None
    """From the fault's start until each hub served again. None if one never did."""


@dataclass
class Evidence:
    customers: dict[str, Customer]
    """By the audit log's reference."""
    planted: int
    places: dict[str, Place]
    turns: list[Turn]
    asked: dict[str, Ask]
    """By trace id. The client chose each id."""
    approved: set[str]
    """The marks of the writes that someone tried to approve."""
    done: set[str]
    """The names of the errands that were done to their end at least once."""
    legacy: list[LegacyRequest]
    is_legacy_whole: bool
    records: list[Record]
    chain_fault: str | None
    recoveries: list[Recovery]
