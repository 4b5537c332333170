"""Server-sent events, as every protocol of ours sends them."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from sse_starlette import EventSourceResponse

from hub_core.limits import Limits
from orchestrator.durable.ids import Numbered, TurnStream

# A reader that takes nothing for this long is cut off, and can resume.
_STALLED_SECONDS = 30


def event_stream(frames: AsyncGenerator[bytes, None], limits: Limits) -> EventSourceResponse:
    """It pings, and tells nginx not to buffer."""
    return EventSourceResponse(
        frames, sep="\n", ping=limits.ping_seconds, send_timeout=_STALLED_SECONDS
    )


async def native_frames(stream: TurnStream) -> AsyncGenerator[bytes, None]:
    async with aclosing(stream):
        async for ready in stream:
            yield "".join(map(_frame, ready)).encode()


def _frame(one: Numbered) -> str:
    data = one.event.model_dump_json(exclude_none=True)
    name = f"id: {one.id}\n" if one.id else ""
    return f"{name}event: {one.event.event}\ndata: {data}\n\n"
