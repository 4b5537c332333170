"""How a tool call ends, and the checks that led there."""

from enum import StrEnum
from functools import cache

from hub_core.masked import Problem
from hub_core.wire import WireModel


class Decision(StrEnum):
    ALLOW = "ALLOW"
    REVIEW = "REVIEW"
    BLOCK = "BLOCK"


class Check(WireModel):
    name: str
    decision: Decision
    code: str | None = None

    @classmethod
    def of(cls, name: str, refusal: Problem | None) -> "Check":
        if refusal is None:
            return _passed(name)
        return cls(name=name, decision=Decision.BLOCK, code=refusal.code)


@cache
def _passed(name: str) -> Check:
    return Check(name=name, decision=Decision.ALLOW)
