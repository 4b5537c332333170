"""A mock model that streams set words and then the user's message as it arrived."""

import asyncio
import json
import re
from dataclasses import dataclass
from typing import Any

from aiohttp import web

from bench.compare.payloads import answer_chunks

_PHONE_TOKEN = re.compile(r"PHONE_[a-z2-7]{8}")
_HEAD = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1, "model": "mock"}
_USAGE = {"prompt_tokens": 100, "completion_tokens": 200, "total_tokens": 300}


@dataclass(frozen=True)
class Script:
    chunks: int = 200
    gap_seconds: float = 0
    tool: str | None = None
    """If set, the model first calls it with the message's phone token."""

    @property
    def words(self) -> list[str]:
        """One more chunk follows these, with the message."""
        return answer_chunks(self.chunks - 1)


def _event(**fields: Any) -> bytes:
    return f"data: {json.dumps(_HEAD | fields, ensure_ascii=False)}\n\n".encode()


def _chunk(finish: str | None = None, **delta: Any) -> bytes:
    return _event(choices=[{"index": 0, "delta": delta, "finish_reason": finish}])


class MockModel:
    def __init__(self) -> None:
        self._script = Script()
        self._chunks: list[bytes] = []

    async def set_script(self, request: web.Request) -> web.Response:
        self._script = Script(**await request.json())
        self._chunks = [_chunk(content=word) for word in self._script.words]
        return web.Response()

    async def complete(self, request: web.Request) -> web.StreamResponse:
        body, script = await request.json(), self._script
        said = next(m["content"] for m in reversed(body["messages"]) if m["role"] == "user")
        if script.tool and body["messages"][-1]["role"] == "user":
            arguments = json.dumps({"phone": _PHONE_TOKEN.findall(said)[0]})
            function = {"name": script.tool, "arguments": arguments}
            call = {"index": 0, "id": "call_1", "type": "function", "function": function}
            chunks, finish = [_chunk(tool_calls=[call])], "tool_calls"
        else:
            chunks, finish = [*self._chunks, _chunk(content=said)], "stop"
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
