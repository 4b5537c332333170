"""Sends one request to a server that speaks OpenAI's chat completions, and gives the chunks.

Nothing needs translating, so LiteLLM is left out: it would cost more than the rest of a turn, and
its stream turns `finish_reason: "error"` into `"stop"`.
"""

import asyncio
import os
import urllib.request
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from functools import cached_property
from urllib.parse import urlsplit

import aiohttp
import httpx
from pydantic_core import to_json

from hub_core.logs import get_logger
from hub_core.wire import JsonObject
from orchestrator.model.config import OPENROUTER, Endpoint
from orchestrator.model.failures import WORDING_READ, Failure, from_status
from orchestrator.model.request_body import RequestBody
from orchestrator.model.response_stream import Arrivals, server_sent_chunks

log = get_logger("model")

_KEEP_ALIVE_SECONDS = 120
_ATTRIBUTION = {"HTTP-Referer": "OR_SITE_URL", "X-Title": "OR_APP_NAME"}
_BROKEN_OFF = (aiohttp.ClientError, OSError)


class OpenAiClient:
    def __init__(self, endpoint: Endpoint, wait_seconds: float) -> None:
        self._url = f"{endpoint.base_url}/chat/completions"
        self._wait_seconds = wait_seconds
        self._headers = {
            "Authorization": f"Bearer {endpoint.api_key}",
            "Content-Type": "application/json",
            "User-Agent": "axhub",
        }
        self._fields: JsonObject = {
            "model": endpoint.name.partition("/")[2],
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if endpoint.prefix == OPENROUTER:
            # With this, OpenRouter reports the cost too.
            self._fields["usage"] = {"include": True}
            named = ((header, os.environ.get(name)) for header, name in _ATTRIBUTION.items())
            self._headers |= {header: value for header, value in named if value}

    @cached_property
    def _http(self) -> aiohttp.ClientSession:
        # httpx's context trusts SSL_CERT_FILE, or else certifi, as the other models' clients do.
        tls = httpx.create_ssl_context() if self._url.startswith("https:") else True
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=tls, keepalive_timeout=_KEEP_ALIVE_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            proxy=proxy_for(self._url),
        )

    async def aclose(self) -> None:
        if "_http" in vars(self):
            await self._http.close()

    @asynccontextmanager
    async def reply_to(self, body: RequestBody) -> AsyncIterator[tuple[Arrivals, str | None]]:
        """The chunks, and the generation's id if a header gives it. Leaving ends the reply."""
        response = await self._send(body)
        async with response, aclosing(server_sent_chunks(response.content.iter_any())) as arrivals:
            yield arrivals, response.headers.get("x-generation-id")

    async def _send(self, body: RequestBody) -> aiohttp.ClientResponse:
        fields = self._fields | body.options.parameters | body.tool_fields
        data = to_json(fields | {"messages": body.messages})
        try:
            async with asyncio.timeout(self._wait_seconds):
                # A redirect would send the conversation to a host that the operator never named.
                response = await self._http.post(
                    self._url, data=data, headers=self._headers, allow_redirects=False
                )
                if response.status < 300:
                    return response
                async with response:
                    wording = await _start_of(response)
            cause = f"HTTP {response.status}"
            failure = from_status(response.status, response.headers.get("retry-after"), wording)
        except TimeoutError:
            cause, failure = "TimeoutError", Failure.TIMEOUT.error()
        except _BROKEN_OFF as error:
            cause, failure = type(error).__name__, Failure.UNAVAILABLE.error()
        log.warning("model request failed", cause=cause)
        # Raised outside `except`, so that the error holds no link to one that may quote input.
        raise failure


async def _start_of(response: aiohttp.ClientResponse) -> str:
    data = b""
    with suppress(*_BROKEN_OFF):
        while more := await response.content.read(WORDING_READ - len(data)):
            data += more
    return data.decode(errors="replace")


def proxy_for(url: str) -> str | None:
    """From HTTPS_PROXY and its like. aiohttp would look them up in a thread for each request."""
    parts, proxies = urlsplit(url), urllib.request.getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    # NO_PROXY may name a port, and names an IPv6 address without its brackets.
    if not proxy or any(map(urllib.request.proxy_bypass, (parts.netloc, parts.hostname or ""))):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
