"""`trace-id` lasts for a whole user request; `request-id` is new on every hop."""

import re
import secrets
from dataclasses import dataclass

TRACE_HEADER = "trace-id"
REQUEST_HEADER = "request-id"
ID_PATTERN = "[0-9a-fA-F]{32}"


def new_id() -> str:
    return secrets.token_hex(16)


@dataclass(frozen=True, slots=True)
class Trace:
    trace_id: str
    request_id: str

    @classmethod
    def begin(cls, offered: str | None = None) -> "Trace":
        kept = offered if offered and re.fullmatch(ID_PATTERN, offered) else None
        return cls(kept or new_id(), new_id())

    def next_hop(self) -> dict[str, str]:
        """Headers for an outgoing request."""
        return {TRACE_HEADER: self.trace_id, REQUEST_HEADER: new_id()}
