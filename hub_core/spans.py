"""A timed step of a request. It holds only names and codes of our own, never text from outside."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

SpanKind = Literal["SERVER", "CLIENT", "INTERNAL"]


@dataclass(slots=True)
class Span:
    name: str
    kind: SpanKind
    trace_id: str
    span_id: str
    parent_id: str | None
    attributes: dict[str, str | int] = field(default_factory=dict)
    error: str | None = None
    """A code, or the name of an exception's type."""
    started_ns: int = field(default_factory=time.time_ns)


SpanSink = Callable[[Span], None]
"""Is given each span as it ends."""
