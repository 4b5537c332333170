"""Sends a legacy DTO over a bus such as MCI. This is where tokens become real values."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

import aiohttp

from hub_core.logs import get_logger
from hub_core.pod_protocol import Actor
from hub_core.trace import REQUEST_HEADER, Trace
from hub_core.wire import JsonObject
from tool_pods.sdk.dto import LegacyDto
from tool_pods.sdk.envelope import Envelope, LegacyAnswer, LegacyRequest
from tool_pods.sdk.errors import DeclarationError, ToolError
from tool_pods.sdk.personal import unseal
from tool_pods.sdk.release import Release
from tool_pods.sdk.transport import NoReplyError, post

log = get_logger("pod")

ReplyT = TypeVar("ReplyT", bound=LegacyDto)


@dataclass(frozen=True, slots=True)
class Bus:
    session: aiohttp.ClientSession
    url: str
    envelope: Envelope
    timeout_seconds: float


@dataclass(repr=False)
class Footprint:
    """What a call has done so far, which is reported however it ends."""

    subjects: set[str] = field(default_factory=set)
    open_requests: int = 0
    """Requests that were sent and not refused, so each may have taken effect."""

    def touch(self, rrns: list[str]) -> None:
        self.subjects.update(re.sub("[^0-9]", "", rrn) for rrn in rrns if rrn)


class LegacyClient:
    """One call's view of a bus."""

    def __init__(
        self, bus: Bus, actor: Actor, trace: Trace, release: Release, footprint: Footprint
    ) -> None:
        self._bus = bus
        self._actor = actor
        self._trace = trace
        self._release = release
        self._footprint = footprint

    async def send(self, request: LegacyDto, reply_type: type[ReplyT]) -> ReplyT:
        """Sends once and never retries. Every failure is a `ToolError`."""
        interface_id = request.interface_id()
        if reply_type.interface_id() != interface_id:
            raise DeclarationError(f"The reply to {interface_id}_I is {interface_id}_O.")
        outgoing = unseal(request)
        body = await self._release.restore(outgoing.document)
        self._footprint.touch(await self._release.restore(outgoing.subjects))
        answer = await self._exchange(interface_id, body)
        if answer.error_code is not None:
            self._footprint.open_requests -= 1
            raise self._refusal(request, answer.error_code)
        with suppress(ValueError):
            reply = reply_type.model_validate(answer.body)
            self._footprint.touch(unseal(reply).subjects)
            return reply
        log.error("a legacy reply does not fit its DTO", dto=reply_type.__name__)
        raise _unreadable()

    async def _exchange(self, interface_id: str, body: JsonObject) -> LegacyAnswer:
        bus, headers = self._bus, self._trace.next_hop()
        message = bus.envelope.wrap(
            LegacyRequest(
                interface_id, self._trace.trace_id, headers[REQUEST_HEADER], self._actor, body
            )
        )
        url = bus.url + bus.envelope.path(interface_id)
        self._footprint.open_requests += 1
        try:
            reply = await post(bus.session, url, message, headers, bus.timeout_seconds)
        except NoReplyError as error:
            if not error.was_sent:
                self._footprint.open_requests -= 1
            raise _unavailable(timed_out=error.timed_out) from None
        with suppress(ValueError):
            answer = bus.envelope.unwrap(reply.body)
            if answer.error_code is not None or 200 <= reply.status < 300:
                return answer
        log.error("a legacy reply is no envelope", interface=interface_id, status=reply.status)
        raise _unavailable(timed_out=False) if reply.status >= 500 else _unreadable()

    def _refusal(self, request: LegacyDto, code: str) -> ToolError:
        if known := request.errors.get(code) or self._bus.envelope.errors.get(code):
            return known.error()
        shown = f" with code {code}" if re.fullmatch("[A-Z]{0,5}[0-9]{1,5}", code) else ""
        message = f"The legacy system refused the request{shown}. Tell the user; do not retry."
        return ToolError("LEGACY_ERROR", message)


def _unavailable(*, timed_out: bool) -> ToolError:
    code = "LEGACY_TIMEOUT" if timed_out else "LEGACY_UNAVAILABLE"
    return ToolError(code, "The legacy system did not answer. Try again later.", retryable=True)


def _unreadable() -> ToolError:
    message = "The legacy system's answer could not be read. Tell the user; do not retry."
    return ToolError("LEGACY_BAD_REPLY", message)
