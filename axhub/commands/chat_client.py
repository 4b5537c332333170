"""One conversation with a hub, over its chat API."""

import json
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, Literal

import aiohttp

from hub_core.wire import JsonObject

# The hub sends a ping every 15 seconds while a turn is under way.
_TIMEOUT = aiohttp.ClientTimeout(sock_connect=10, sock_read=60)


class ChatError(Exception):
    """Its message is one line for the user."""


class ChatClient:
    def __init__(self, url: str, key: str) -> None:
        self.url = url.strip().rstrip("/")
        self._headers = {"Authorization": f"Bearer {key}"}
        self._conversation: str | None = None

    async def turn(self, message: str | None) -> AsyncGenerator[tuple[str, JsonObject], None]:
        """With no message, it resumes after an approval."""
        body = {"message": message, "resume": message is None, "conversationId": self._conversation}
        async with self._request("POST", "/api/chat", body) as response:
            async for name, data in _events(response.content):
                if name == "error":
                    raise _refusal(data)
                if name == "done":
                    return
                if name == "start":
                    self._conversation = data["conversationId"]
                yield name, data
        raise ChatError("The answer broke off before its end.")

    async def approval(self, approval_id: str) -> JsonObject:
        async with self._request("GET", f"/api/approvals/{approval_id}") as response:
            return dict(await response.json())

    async def decide(self, approval_id: str, verb: Literal["approve", "reject"]) -> None:
        async with self._request("POST", f"/api/approvals/{approval_id}/{verb}", {}):
            pass

    async def end(self) -> None:
        if self._conversation:
            async with self._request("DELETE", f"/api/conversations/{self._conversation}"):
                self._conversation = None

    @asynccontextmanager
    async def _request(
        self, method: str, path: str, body: JsonObject | None = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        try:
            async with (
                aiohttp.ClientSession(headers=self._headers, timeout=_TIMEOUT) as http,
                http.request(method, self.url + path, json=body, allow_redirects=False) as reply,
            ):
                if reply.status != 200:
                    raise _refusal((await reply.json())["error"])
                yield reply
        except (aiohttp.InvalidURL, aiohttp.NonHttpUrlClientError):
            raise ChatError("The hub's URL must be like http://host:port.") from None
        except aiohttp.ClientSSLError:
            raise ChatError(f"No trusted TLS connection could be made to {self.url}.") from None
        except aiohttp.ClientConnectorError:
            raise ChatError(f"No hub answers at {self.url}. Is it running?") from None
        except (aiohttp.ContentTypeError, ValueError, KeyError, TypeError):
            raise ChatError(f"What answers at {self.url} is not an AX Hub.") from None
        except (aiohttp.ClientError, TimeoutError):
            raise ChatError("The connection to the hub broke off.") from None


def _refusal(error: Any) -> ChatError:
    return ChatError(" ".join(f"{error['message']} ({error['code']})".split()))


async def _events(stream: aiohttp.StreamReader) -> AsyncIterator[tuple[str, JsonObject]]:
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
