"""The routes of the hub that a pod calls."""

from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urlsplit

import aiohttp
from pydantic import SecretStr, ValidationError

from hub_core.pod_protocol import (
    LEAVE_PATH,
    REDEEM_PATH,
    REGISTER_PATH,
    Redemption,
    Registration,
    ReleasedValues,
)
from hub_core.trace import Trace
from hub_core.wire import WireModel
from tool_pods.sdk.console import HUB_PATH
from tool_pods.sdk.errors import ToolError
from tool_pods.sdk.transport import NoReplyError, Reply, send


class HubClient:
    def __init__(self, session: aiohttp.ClientSession, url: str, pod_key: SecretStr) -> None:
        self._session = session
        self._url = url
        self._pod_key = pod_key

    async def register(self, registration: Registration) -> Reply:
        return await self._post(REGISTER_PATH, registration, Trace.begin(), seconds=10)

    async def leave(self, registration: Registration) -> None:
        # If the hub cannot be told, the lease runs out instead.
        with suppress(NoReplyError):
            await self._post(LEAVE_PATH, registration, Trace.begin(), seconds=2)

    async def redeem(self, redemption: Redemption, trace: Trace) -> Mapping[str, str]:
        with suppress(NoReplyError, ValidationError):
            reply = await self._post(REDEEM_PATH, redemption, trace, seconds=5)
            if reply.status == 200:
                return ReleasedValues.model_validate_json(reply.body).values
            if reply.status in (401, 403):
                raise grant_refused()
        message = "The personal data could not be restored just now, so nothing was sent."
        raise ToolError("RESTORE_UNAVAILABLE", f"{message} Try again shortly.", retryable=True)

    async def console_of(self, pod: str) -> str | None:
        """Where calls can be tried. Only `axhub up` has such a page, and it is on loopback."""
        url = f"{self._url}{HUB_PATH}/{pod}"
        if urlsplit(url).hostname in ("127.0.0.1", "localhost"):
            with suppress(NoReplyError):
                if (await send(self._session, "GET", url, None, {}, 2)).status == 200:
                    return url
        return None

    async def _post(self, path: str, message: WireModel, trace: Trace, seconds: float) -> Reply:
        headers = trace.next_hop() | {"Authorization": f"Bearer {self._pod_key.get_secret_value()}"}
        url = self._url + path
        return await send(self._session, "POST", url, message.to_json(), headers, seconds)


def grant_refused() -> ToolError:
    message = "This call was not granted the personal data that it needs, so nothing was sent."
    return ToolError("GRANT_REFUSED", f"{message} Ask the user for the value again.")
