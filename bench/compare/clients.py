"""The one MCP client and the one chat client that every system is measured with."""

import json
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from aiohttp import ClientResponse, ClientSession

from bench.compare.payloads import Hides, Message, require
from bench.compare.servers.echo import REVISION
from bench.compare.servers.model import Script


def bearer(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"}


async def require_success(response: ClientResponse) -> None:
    if not response.ok:
        require(False, f"HTTP {response.status} from {response.url.path}", await response.text())


async def _lines(response: ClientResponse) -> AsyncIterator[bytes]:
    """aiohttp's own reader refuses a line as long as a large result."""
    rest = b""
    async for piece in response.content.iter_any():
        *lines, rest = (rest + piece).split(b"\n")
        for line in lines:
            yield line


async def _events(response: ClientResponse) -> AsyncIterator[tuple[str, str]]:
    name = ""
    async for line in _lines(response):
        label, _, value = line.decode().partition(":")
        if label == "event":
            name = value.strip()
        elif label == "data" and value.strip():
            yield name, value.strip()


class McpClient:
    """One session of Streamable HTTP."""

    def __init__(self, http: ClientSession, url: str, key: str, tool: str) -> None:
        self._http, self._url, self._tool = http, url, tool
        self._headers = bearer(key) | {"Accept": "application/json, text/event-stream"}
        self._ids = count(1)

    async def open(self) -> None:
        client = {"name": "bench", "version": "1"}
        await self._ask("initialize", protocolVersion=REVISION, capabilities={}, clientInfo=client)
        self._headers["MCP-Protocol-Version"] = REVISION
        ready = {"jsonrpc": "2.0", "method": "notifications/initialized"}
        async with self._http.post(self._url, json=ready, headers=self._headers) as response:
            await require_success(response)

    async def echo(self, text: str) -> None:
        result = await self._ask("tools/call", name=self._tool, arguments={"text": text})
        require(not result.get("isError"), "the call failed", result)
        require(_echoed(result) == text, "the echo differs from what was sent", result)

    async def _ask(self, method: str, **params: Any) -> Any:
        body = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
        async with self._http.post(self._url, json=body, headers=self._headers) as response:
            await require_success(response)
            if session := response.headers.get("Mcp-Session-Id"):
                self._headers["Mcp-Session-Id"] = session
            if response.content_type == "text/event-stream":
                replies = [json.loads(data) async for _, data in _events(response)]
            else:
                replies = [await response.json()]
        results = [r["result"] for r in replies if r.get("id") == body["id"] and "result" in r]
        require(len(results) == 1, f"{method} has no result", replies)
        return results[0]


def _echoed(result: dict[str, Any]) -> object:
    """The hub wraps what a tool said in `structuredContent`."""
    match result.get("structuredContent") or result:
        case {"text": text} | {"content": [{"text": text}]} | {"content": [text]}:
            return text
    return None


@dataclass
class Answer:
    started: float = field(default_factory=time.perf_counter)
    first_token_seconds: float = 0
    text: str = ""
    events: dict[str, Any] = field(default_factory=dict)
    """The last of each kind."""

    def add(self, text: str | None) -> None:
        if text:
            self.first_token_seconds = self.first_token_seconds or (
                time.perf_counter() - self.started
            )
            self.text += text

    def check(self, script: Script, message: Message, hides: Hides) -> None:
        """The answer ends with the message as the model received it."""
        words = "".join(script.words(self.text))
        require(self.text.startswith(words), "the answer is not the model's", self.text)
        received = self.text.removeprefix(words)
        require(message.is_echoed_in(received), "the answer is to another message", received)
        message.require_hidden(received, hides)


@dataclass(frozen=True)
class ChatClient:
    http: ClientSession
    url: str
    key: str

    async def complete(self, messages: list[dict[str, str]], model: str) -> Answer:
        """OpenAI's chat completions, streamed."""
        answer, finish = Answer(), None
        body = {"model": model, "messages": messages, "stream": True}
        async with self._post("/v1/chat/completions", body) as response:
            await require_success(response)
            async for _, data in _events(response):
                chunk = {} if data == "[DONE]" else json.loads(data)
                require("error" not in chunk, "the stream failed", chunk)
                for choice in chunk.get("choices", ()):
                    answer.add(choice["delta"].get("content"))
                    finish = choice.get("finish_reason") or finish
        require(finish == "stop", "the stream was cut", finish)
        return answer

    async def turn(self, text: str, conversation: str | None, answer: Answer) -> Answer:
        """The hub's own chat API. It fills `answer` as the events arrive."""
        async with self._post("/api/chat", {"message": text, "conversationId": conversation}) as r:
            await require_success(r)
            async for name, data in _events(r):
                answer.events[name] = event = json.loads(data)
                answer.add(event["text"] if name == "delta" else None)
        status = answer.events.get("done", {}).get("status")
        require(status == "completed", "the turn failed", answer.events.get("error"))
        return answer

    def _post(self, path: str, body: object) -> Any:
        return self.http.post(self.url + path, json=body, headers=bearer(self.key))
