"""Requests from a command to a running hub."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import aiohttp

from hub_core.wire import JsonObject

# The hub sends pings while a turn is under way.
_TIMEOUT = aiohttp.ClientTimeout(sock_connect=10, sock_read=60)


class HubRequestError(Exception):
    """Its message is one line for the user."""


class RefusedError(HubRequestError):
    """The hub has answered, and asking again at once would not help."""


class BrokenOffError(HubRequestError):
    """The hub may have received the request."""


class HubClient:
    def __init__(self, url: str, key: str) -> None:
        self.url = url.strip().rstrip("/")
        self._headers = {"Authorization": f"Bearer {key}"}

    def json(self, method: str, path: str, body: JsonObject | None = None) -> JsonObject:
        """One request, for a command that has no event loop."""

        async def fetch() -> JsonObject:
            async with self.request(method, path, body) as response:
                return dict(await response.json())

        return asyncio.run(fetch())

    @asynccontextmanager
    async def request(
        self,
        method: str,
        path: str,
        body: JsonObject | None = None,
        headers: dict[str, str] | None = None,
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        headers = self._headers | (headers or {})
        try:
            async with (
                aiohttp.ClientSession(headers=headers, timeout=_TIMEOUT) as http,
                http.request(method, self.url + path, json=body, allow_redirects=False) as reply,
            ):
                if reply.status != 200:
                    raise refusal((await reply.json())["error"], may_pass=reply.status == 503)
                yield reply
        except (aiohttp.InvalidURL, aiohttp.NonHttpUrlClientError):
            raise HubRequestError("The hub's URL must be like http://host:port.") from None
        except aiohttp.ClientSSLError:
            raise HubRequestError(
                f"No trusted TLS connection could be made to {self.url}."
            ) from None
        except aiohttp.ClientConnectorError:
            raise HubRequestError(f"No hub answers at {self.url}. Is it running?") from None
        except (aiohttp.ContentTypeError, ValueError, KeyError, TypeError):
            raise HubRequestError(f"What answers at {self.url} is not an AX Hub.") from None
        except (aiohttp.ClientError, TimeoutError):
            raise BrokenOffError("The connection to the hub broke off.") from None


def refusal(error: Any, *, may_pass: bool = False) -> HubRequestError:
    kind = HubRequestError if may_pass else RefusedError
    return kind(" ".join(f"{error['message']} ({error['code']})".split()))
