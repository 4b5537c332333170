"""How a tool call ends, and the checks that led there."""

from enum import StrEnum

from hub_core.wire import WireModel


class Decision(StrEnum):
    ALLOW = "ALLOW"
    REVIEW = "REVIEW"
    BLOCK = "BLOCK"


class Check(WireModel):
    name: str
    decision: Decision
    code: str | None = None
