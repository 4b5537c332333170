"""Reads one HTTP response as it arrives, giving up when the model falls silent."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator

import aiohttp
import httpx

from orchestrator.model.chunks import ChunkReader, parse_chunk
from orchestrator.model.failures import Failure
from orchestrator.model.reply_builder import ReplyBuilder

# After the finish reason only usage is due. After `[DONE]` only the end of the body is, and
# reading that lets the connection be used again.
_USAGE_WAIT_SECONDS = 2.0
_END_WAIT_SECONDS = 0.05


async def read_text(
    body: AsyncIterator[bytes], reply: ReplyBuilder, silence_seconds: float
) -> AsyncGenerator[str, None]:
    """Feeds the body to `reply`, and yields its text. Comments and empty chunks are silence."""
    clock, reader = asyncio.get_running_loop().time, ChunkReader()
    deadline = clock() + silence_seconds
    while True:
        data = await _next_bytes(body, deadline, finished=reply.finish_reason is not None)
        before = (reply.produced, reply.finish_reason, reader.done)
        for payload in reader.payloads(b"\n" if data is None else data):
            if text := reply.add(parse_chunk(payload)):
                yield text
        if data is None or (reader.done and reply.finish_reason is None):
            return
        if before != (reply.produced, reply.finish_reason, reader.done):
            closing_wait = _END_WAIT_SECONDS if reader.done else _USAGE_WAIT_SECONDS
            deadline = clock() + (closing_wait if reply.finish_reason else silence_seconds)


async def _next_bytes(
    body: AsyncIterator[bytes], deadline: float, *, finished: bool
) -> bytes | None:
    try:
        async with asyncio.timeout_at(deadline):
            return await anext(body, None)
    except (TimeoutError, httpx.TimeoutException):
        failure = Failure.TIMEOUT
    except (httpx.HTTPError, aiohttp.ClientError, OSError):
        failure = Failure.STREAM_CUT
    if finished:
        return None
    raise failure.error()
