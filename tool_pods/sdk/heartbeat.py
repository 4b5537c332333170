"""Keeps a pod registered with the hub, through restarts of either."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from pydantic import ValidationError

from hub_core.logs import get_logger
from hub_core.pod_protocol import Lease, Registration
from tool_pods.sdk.hub_client import HubClient
from tool_pods.sdk.transport import NoReplyError, Reply

log = get_logger("pod")

FIRST_RETRY_SECONDS = 0.2
LAST_RETRY_SECONDS = 1.0
_WAITING = "waiting for the hub"


@asynccontextmanager
async def registered(hub: HubClient, pod: str, url: str) -> AsyncIterator[None]:
    registration, stop = Registration(url=url), asyncio.Event()
    beating = asyncio.create_task(_beat(hub, pod, registration, stop))
    try:
        yield
    finally:
        stop.set()
        # A heartbeat that landed after the leave would register the pod again.
        with suppress(TimeoutError):
            await asyncio.wait_for(beating, 2)
        await hub.leave(registration)


async def _beat(hub: HubClient, pod: str, registration: Registration, stop: asyncio.Event) -> None:
    retry, logged = FIRST_RETRY_SECONDS, ""
    while not stop.is_set():
        lease, state = await _register(hub, registration)
        if state != logged:
            (log.info if lease or state == _WAITING else log.error)(state, pod=pod)
            logged = state
        if lease:
            pause, retry = lease.heartbeat_seconds, FIRST_RETRY_SECONDS
        else:
            pause, retry = retry, min(retry * 2, LAST_RETRY_SECONDS)
        with suppress(TimeoutError):
            await asyncio.wait_for(stop.wait(), pause)


async def _register(hub: HubClient, registration: Registration) -> tuple[Lease | None, str]:
    try:
        reply = await hub.register(registration)
        if reply.status == 200:
            return Lease.model_validate_json(reply.body), "registered with the hub"
    except NoReplyError:
        return None, _WAITING
    except ValidationError:
        return None, "AXHUB_GATEWAY_URL answers, but not as a hub"
    return None, _WAITING if reply.status >= 500 else _refusal(reply)


def _refusal(reply: Reply) -> str:
    code = re.search(rb'"code":\s*"([A-Z_]{1,64})"', reply.body)
    cause = f"HTTP {reply.status} {code[1].decode()}" if code else f"HTTP {reply.status}"
    advice = {
        401: "check AXHUB_POD_KEY",
        403: "check AXHUB_POD_KEY, and that the hub allows this pod at AXHUB_TOOL_URL",
    }.get(reply.status, "check AXHUB_GATEWAY_URL and AXHUB_TOOL_URL")
    return f"the hub refused to register this pod ({cause}): {advice}"
