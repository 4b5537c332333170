"""HTTP to the pods, over one pooled session."""

import aiohttp
from pydantic import ValidationError

from gateway.config import PodConfig
from hub_core.bounded_json import parse_json
from hub_core.errors import BadRequestError
from hub_core.limits import Limits
from hub_core.pod_protocol import CALL_PATH, MANIFEST_PATH, PodCall, PodReply
from hub_core.trace import Trace

_MAX_MANIFEST_BYTES = 16_000_000
# The statuses with which a pod turns a call away before running it.
_REFUSALS = frozenset({400, 401, 403, 404, 405, 413})
_MANIFEST_TIMEOUT = aiohttp.ClientTimeout(total=5)


class PodError(Exception):
    """The pod gave no usable answer. The message holds nothing that the pod sent."""

    def __init__(self, code: str, message: str, *, may_have_run: bool = True) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.may_have_run = may_have_run


class PodClient:
    def __init__(self, gateway_secret: bytes, limits: Limits) -> None:
        self._gateway_secret = gateway_secret
        self._limits = limits
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0), cookie_jar=aiohttp.DummyCookieJar()
        )

    async def manifest(self, pod: PodConfig, origin: str, trace: Trace) -> bytes:
        url = origin + MANIFEST_PATH
        return await self._fetch(pod, url, None, trace, _MANIFEST_TIMEOUT, _MAX_MANIFEST_BYTES)

    async def call(
        self, pod: PodConfig, origin: str, tool: str, call: PodCall, trace: Trace, seconds: float
    ) -> PodReply:
        body = await self._fetch(
            pod,
            origin + CALL_PATH.format(tool_name=tool),
            call.model_dump_json().encode(),
            trace,
            aiohttp.ClientTimeout(total=seconds, connect=min(3, seconds / 2)),
            self._limits.max_result_bytes,
        )
        try:
            reply = PodReply.model_validate(parse_json(body, self._limits.max_json_depth))
        except (BadRequestError, ValidationError):
            reply = PodReply()
        if (reply.result is None) == (reply.error is None):
            raise PodError("INVALID_RESULT", "its answer does not follow the pod protocol")
        return reply

    async def aclose(self) -> None:
        await self._session.close()

    async def _fetch(
        self,
        pod: PodConfig,
        url: str,
        body: bytes | None,
        trace: Trace,
        patience: aiohttp.ClientTimeout,
        max_bytes: int,
    ) -> bytes:
        headers = trace.next_hop() | {
            "Authorization": f"Bearer {pod.gateway_key(self._gateway_secret)}",
            "Content-Type": "application/json",
        }
        method = "GET" if body is None else "POST"
        try:
            async with self._session.request(
                method, url, data=body, headers=headers, timeout=patience, allow_redirects=False
            ) as response:
                if response.status != 200:
                    reason = f"its pod answered with HTTP {response.status}"
                    raise PodError(
                        "TOOL_FAILED", reason, may_have_run=response.status not in _REFUSALS
                    )
                return await _read_at_most(response, max_bytes)
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError):
            raise PodError("TOOL_UNAVAILABLE", "its pod is down", may_have_run=False) from None
        except TimeoutError:
            reason = f"it gave no answer within {patience.total:.2g} seconds"
            raise PodError("TOOL_TIMEOUT", reason) from None
        except aiohttp.ClientError:
            raise PodError("TOOL_FAILED", "the connection to its pod broke") from None


async def _read_at_most(response: aiohttp.ClientResponse, max_bytes: int) -> bytes:
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if len(body) > max_bytes:
            raise PodError("RESULT_TOO_LARGE", f"its answer is over the limit of {max_bytes} bytes")
    return bytes(body)
