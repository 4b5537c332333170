"""Sends a legacy DTO over a bus such as MCI."""

from contextlib import suppress
from dataclasses import dataclass

import aiohttp

from hub_core.logs import get_logger
from hub_core.pod_protocol import Actor
from hub_core.trace import REQUEST_HEADER, Trace
from hub_core.wire import JsonObject
from tool_pods.sdk.dto import LegacyDto
from tool_pods.sdk.envelope import Envelope, LegacyAnswer, LegacyRequest
from tool_pods.sdk.errors import DeclarationError
from tool_pods.sdk.outbound import Outbound, ReplyT, refused, unavailable, unreadable
from tool_pods.sdk.transport import NoReplyError, send

log = get_logger("pod")


@dataclass(frozen=True, slots=True)
class Bus:
    session: aiohttp.ClientSession
    url: str
    envelope: Envelope
    timeout_seconds: float


class LegacyClient:
    """One call's view of a bus."""

    def __init__(self, bus: Bus, actor: Actor, outbound: Outbound) -> None:
        self._bus = bus
        self._actor = actor
        self._outbound = outbound

    async def send(self, request: LegacyDto, reply_type: type[ReplyT]) -> ReplyT:
        """Sends once and never retries. Every failure is a `ToolError`."""
        interface_id = request.interface_id()
        if reply_type.interface_id() != interface_id:
            raise DeclarationError(f"The reply to {interface_id}_I is {interface_id}_O.")
        body = await self._outbound.real_body(request, is_write=not request.read_only)
        footprint, writes = self._outbound.footprint, 0 if request.read_only else 1
        footprint.possible_writes += writes
        try:
            with self._outbound.trace.span(f"legacy {interface_id}") as trace:
                answer = await self._exchange(interface_id, body, trace)
                trace.note({}, None if answer.error_code is None else "LEGACY_ERROR")
        except NoReplyError as error:
            if not error.was_sent:
                footprint.possible_writes -= writes
            raise unavailable(timed_out=error.timed_out) from None
        if (code := answer.error_code) is not None:
            known = request.errors.get(code) or self._bus.envelope.errors.get(code)
            if known is None:
                # It could as well be the bus's own timeout, after the write was made.
                raise refused(code)
            footprint.possible_writes -= writes
            raise known.error()
        return self._outbound.read(answer.body, reply_type)

    async def _exchange(self, interface_id: str, body: JsonObject, trace: Trace) -> LegacyAnswer:
        bus, headers = self._bus, trace.next_hop()
        message = bus.envelope.wrap(
            LegacyRequest(interface_id, trace.trace_id, headers[REQUEST_HEADER], self._actor, body)
        )
        url = bus.url + bus.envelope.path(interface_id)
        reply = await send(bus.session, "POST", url, message, headers, bus.timeout_seconds)
        with suppress(ValueError):
            answer = bus.envelope.unwrap(reply.body)
            if answer.error_code is not None or 200 <= reply.status < 300:
                return answer
        log.error("a legacy reply is no envelope", interface=interface_id, status=reply.status)
        raise unavailable(timed_out=False) if reply.status >= 500 else unreadable()
