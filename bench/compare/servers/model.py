"""A mock model that streams set words and then the last line of the message as it arrived."""

import asyncio
import json
import re
from collections import deque
from dataclasses import dataclass
from functools import cache
from typing import Any

from aiohttp import web

from bench.compare.payloads import answer_chunks, mark_of

_PHONE_TOKEN = re.compile(r"PHONE_[a-z2-7]{8}")
_HEAD = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "mock"}
_USAGE = {"prompt_tokens": 100, "completion_tokens": 200, "total_tokens": 300}


@dataclass(frozen=True)
class Script:
    chunks: int = 200
    gap_seconds: float = 0
    tool: str | None = None
    """If set, the model first calls it."""
    arguments: dict[str, int] | None = None
    """By default, the message's phone token."""

    def words(self, message: str) -> list[str]:
        """One more chunk follows these, with the message."""
        return answer_chunks(self.chunks - 1, message)


def _event(**fields: Any) -> bytes:
    return f"data: {json.dumps(_HEAD | fields, ensure_ascii=False)}\n\n".encode()


def _chunk(finish: str | None = None, **delta: Any) -> bytes:
    return _event(choices=[{"index": 0, "delta": delta, "finish_reason": finish}])


@cache
def _word_chunk(word: str) -> bytes:
    return _chunk(content=word)


class MockModel:
    def __init__(self) -> None:
        self._script = Script()
        self._received: deque[str] = deque(maxlen=1000)

    async def set_script(self, request: web.Request) -> web.Response:
        self._script = Script(**await request.json())
        return web.Response()

    async def received(self, request: web.Request) -> web.Response:
        """The recent message that has this mark, or null."""
        mark = await request.json()
        found = (said for said in reversed(self._received) if mark_of(said) == mark)
        return web.json_response(next(found, None))

    async def complete(self, request: web.Request) -> web.StreamResponse:
        body, script = await request.json(), self._script
        said = next(m["content"] for m in reversed(body["messages"]) if m["role"] == "user")
        self._received.append(said)
        if script.tool and body["messages"][-1]["role"] == "user":
            arguments = json.dumps(script.arguments or {"phone": _PHONE_TOKEN.findall(said)[0]})
            function = {"name": script.tool.replace(".", "_"), "arguments": arguments}
            call = {
                "index": 0,
                "id": f"call_{len(body['messages'])}",
                "type": "function",
                "function": function,
            }
            chunks, finish = [_chunk(tool_calls=[call])], "tool_calls"
        else:
            last_line = _chunk(content=said.rpartition("\n")[2])
            chunks, finish = [*map(_word_chunk, script.words(said)), last_line], "stop"
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        await response.write(_chunk(role="assistant", content=""))
        for at, chunk in enumerate(chunks):
            if at and script.gap_seconds:
                await asyncio.sleep(script.gap_seconds)
            await response.write(chunk)
        usage = _event(choices=[], usage=_USAGE)
        await response.write_eof(_chunk(finish) + usage + b"data: [DONE]\n\n")
        return response
