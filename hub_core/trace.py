"""`trace-id` lasts for a whole user request; `request-id` is new on every hop."""

import re
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Literal

from hub_core.errors import HubError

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


TRACE_HEADER = "trace-id"
REQUEST_HEADER = "request-id"
PARENT_HEADER = "traceparent"
ID_PATTERN = "[0-9a-fA-F]{32}"

_PARENT = re.compile("00-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-([0-9a-f]{2})")


def new_id() -> str:
    return secrets.token_hex(16)


@dataclass(frozen=True, slots=True)
class Trace:
    trace_id: str
    request_id: str
    parent: str | None = None
    """The W3C `traceparent` of what happens next. A process that exports nothing passes it on."""
    sink: SpanSink | None = field(default=None, compare=False)
    current: Span | None = field(default=None, compare=False)

    @classmethod
    def begin(cls, offered: str | None = None, parent: str | None = None) -> "Trace":
        kept = offered if offered and re.fullmatch(ID_PATTERN, offered) else None
        found = _PARENT.fullmatch(parent) if parent else None
        if found and (kept is None or kept.lower() == found[1]):
            return cls(kept or found[1], new_id(), parent)
        return cls(kept or new_id(), new_id())

    def next_hop(self) -> dict[str, str]:
        """Headers for an outgoing request."""
        headers = {TRACE_HEADER: self.trace_id, REQUEST_HEADER: new_id()}
        if self.parent:
            headers[PARENT_HEADER] = self.parent
        return headers

    def span(self, name: str, kind: SpanKind = "CLIENT") -> AbstractContextManager["Trace"]:
        """Gives the trace as it is within the step."""
        return self._recorded(name, kind, self.sink) if self.sink else nullcontext(self)

    def note(self, attributes: dict[str, str | int], error: str | None = None) -> None:
        if self.current:
            self.current.attributes |= attributes
            self.current.error = error or self.current.error

    @contextmanager
    def _recorded(self, name: str, kind: SpanKind, sink: SpanSink) -> Iterator["Trace"]:
        parent_id = self.parent.split("-")[2] if self.parent else None
        span = Span(name, kind, self.trace_id.lower(), secrets.token_hex(8), parent_id)
        parent = f"00-{span.trace_id}-{span.span_id}-01"
        try:
            yield Trace(self.trace_id, self.request_id, parent, sink, span)
        except BaseException as error:
            span.error = error.code if isinstance(error, HubError) else type(error).__name__
            raise
        finally:
            sink(span)
