"""Reads one reply as it arrives, giving up when the model falls silent."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Iterator
from contextlib import suppress

import aiohttp

from orchestrator.model.chunks import Chunk, ChunkReader, parse_chunk
from orchestrator.model.failures import Failure
from orchestrator.model.interface import ModelError, TextDelta, Thinking
from orchestrator.model.reply import ReplyBuilder

Arrivals = AsyncGenerator[Iterable[Chunk], None]
"""The chunks of a reply, as many at a time as arrive. A keep-alive arrives as none."""

# After the finish reason only the usage is still to come. After `[DONE]` the rest of the body is
# read only so that the connection can be used again.
_USAGE_WAIT_SECONDS = 2.0
_END_WAIT_SECONDS = 0.05
# Providers open every reply with a keep-alive, so only a later one shows that the model thinks.
_NOTICEABLE_SECONDS = 1.0


async def read_reply(
    arrivals: Arrivals, reply: ReplyBuilder, *, silence_seconds: float, thinking_seconds: float
) -> AsyncGenerator[TextDelta | Thinking, None]:
    """Feeds the chunks to `reply`, and yields its text. Keep-alives buy a longer, bounded wait."""
    clock = asyncio.get_running_loop().time
    progress_at, is_thinking = clock(), False
    deadline = progress_at + silence_seconds
    while (chunks := await _next(arrivals, deadline, reply)) is not None:
        before = reply.produced, reply.finish_reason
        for item in _items(chunks, reply):
            if isinstance(item, TextDelta) or not is_thinking:
                is_thinking = isinstance(item, Thinking)
                yield item
        now = clock()
        if before != (reply.produced, reply.finish_reason):
            progress_at = now
        if reply.finish_reason:
            deadline = progress_at + _USAGE_WAIT_SECONDS
            continue
        deadline = min(now + silence_seconds, progress_at + thinking_seconds)
        if now - progress_at >= _NOTICEABLE_SECONDS and not is_thinking:
            is_thinking = True
            yield Thinking()


def _items(chunks: Iterable[Chunk], reply: ReplyBuilder) -> Iterator[TextDelta | Thinking]:
    """Text that arrived together is one delta, so that it is masked and sent in one piece."""
    texts: list[str] = []
    failure = None
    try:
        for chunk in chunks:
            reasoned = reply.reasoning.size
            if text := reply.add(chunk):
                texts.append(text)
            elif reply.reasoning.size > reasoned:
                if texts:
                    yield TextDelta("".join(texts))
                    texts.clear()
                yield Thinking()
    except ModelError as error:
        failure = error
    if texts:
        yield TextDelta("".join(texts))
    if failure:
        raise failure


async def _next(arrivals: Arrivals, deadline: float, reply: ReplyBuilder) -> Iterable[Chunk] | None:
    try:
        async with asyncio.timeout_at(deadline):
            return await anext(arrivals, None)
    except TimeoutError:
        failure = Failure.TIMEOUT.error()
    except (aiohttp.ClientError, OSError):
        failure = Failure.STREAM_CUT.error()
    except ModelError as error:
        failure = error
    if reply.finish_reason:
        return None
    raise failure


async def server_sent_chunks(body: AsyncIterator[bytes]) -> Arrivals:
    """From the bytes of a response in OpenAI's format."""
    reader = ChunkReader()
    async for data in body:
        yield map(parse_chunk, reader.payloads(data))
        if reader.done:
            with suppress(TimeoutError):
                async with asyncio.timeout(_END_WAIT_SECONDS):
                    await anext(body, None)
            return
    yield map(parse_chunk, reader.payloads(b"\n"))
