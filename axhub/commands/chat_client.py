"""One conversation with a hub, over its chat API."""

import json
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Literal

import aiohttp

from axhub.commands.hub_client import HubClient, HubRequestError, refusal
from hub_core.wire import JsonObject


class ChatClient(HubClient):
    def __init__(self, url: str, key: str) -> None:
        super().__init__(url, key)
        self._conversation: str | None = None

    async def turn(self, message: str | None) -> AsyncGenerator[tuple[str, JsonObject], None]:
        """With no message, it resumes after an approval."""
        body = {"message": message, "resume": message is None, "conversationId": self._conversation}
        async with self.request("POST", "/api/chat", body) as response:
            async for name, data in read_events(response.content):
                if name == "error":
                    raise refusal(data)
                if name == "done":
                    return
                if name == "start":
                    self._conversation = data["conversationId"]
                yield name, data
        raise HubRequestError("The answer broke off before its end.")

    async def approval(self, approval_id: str) -> JsonObject:
        async with self.request("GET", f"/api/approvals/{approval_id}") as response:
            return dict(await response.json())

    async def decide(self, approval_id: str, verb: Literal["approve", "reject"]) -> None:
        async with self.request("POST", f"/api/approvals/{approval_id}/{verb}", {}):
            pass

    async def end(self) -> None:
        if self._conversation:
            async with self.request("DELETE", f"/api/conversations/{self._conversation}"):
                self._conversation = None


async def read_events(stream: aiohttp.StreamReader) -> AsyncIterator[tuple[str, JsonObject]]:
    # Not read by line, since a tool result can be longer than aiohttp's limit for one.
    rest, name = b"", ""
    async for chunk in stream.iter_any():
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            field, _, value = line.decode().partition(":")
            if field == "event":
                name = value.strip()
            elif field == "data":
                yield name, json.loads(value)
