"""What the run's witnesses saw: the clients, the model, the legacy system and the stores."""

from dataclasses import dataclass, field
from typing import Any

PLACES = ("model requests", "streams", "logs", "metrics", "traces", "database", "Redis dumps")


@dataclass(frozen=True)
class Frame:
    id: str
    name: str
    data: dict[str, Any]


@dataclass
class Turn:
    """As one client saw it, over all of its connections."""

    frames: list[Frame] = field(default_factory=list)
    asides: list[str] = field(default_factory=list)
    """Refusals, and errors of a single connection."""
    ending: str | None = None
    seconds: float = 0
    repeats: "Turn | None" = None
    """The turn whose `Idempotency-Key` this one sent again."""

    def data(self, name: str) -> list[dict[str, Any]]:
        return [frame.data for frame in self.frames if frame.name == name]

    @property
    def conversation(self) -> str | None:
        return next((start["conversationId"] for start in self.data("start")), None)

    @property
    def has_result(self) -> bool:
        return self.ending == "completed" and any("result" in r for r in self.data("tool_result"))


@dataclass(frozen=True)
class LegacyRequest:
    interface: str
    trace: str
    body: dict[str, Any]


@dataclass(frozen=True)
class Record:
    trace: str
    action: str
    code: str | None


@dataclass(frozen=True)
class Recovery:
    fault: str
    seconds: float | None
    """From the fault's start until each hub ran each pod's tool again. None if it never did."""


@dataclass
class Evidence:
    planted: set[str]
    texts: dict[str, str]
    """By place."""
    turns: list[Turn]
    approved: set[str]
    legacy: list[LegacyRequest]
    records: list[Record]
    chain_fault: str | None
    recoveries: list[Recovery]
