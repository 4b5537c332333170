"""Sends a legacy DTO over a bus such as MCI. This is where tokens become real values."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

import aiohttp
from pydantic import ValidationError

from hub_core.logs import get_logger
from hub_core.pod_protocol import Actor
from hub_core.trace import REQUEST_HEADER, Trace
from hub_core.wire import JsonObject
from tool_pods.sdk.dto import LegacyDto, is_text_check
from tool_pods.sdk.envelope import Envelope, LegacyAnswer, LegacyRequest
from tool_pods.sdk.errors import DeclarationError, ToolError
from tool_pods.sdk.personal import Stage, unseal
from tool_pods.sdk.release import Release
from tool_pods.sdk.schemas import invalid_arguments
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
    possible_writes: int = 0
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
        _check_restored(type(request), body)
        self._footprint.touch(await self._release.restore(outgoing.subjects))
        writes = 0 if request.read_only else 1
        self._footprint.possible_writes += writes
        try:
            answer = await self._exchange(interface_id, body)
        except NoReplyError as error:
            if not error.was_sent:
                self._footprint.possible_writes -= writes
            raise _unavailable(timed_out=error.timed_out) from None
        if answer.error_code is not None:
            self._footprint.possible_writes -= writes
            raise self._refusal(request, answer.error_code)
        with suppress(ValueError):
            reply = reply_type.model_validate(answer.body, context=Stage.REAL_VALUES)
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
        reply = await post(bus.session, url, message, headers, bus.timeout_seconds)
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


def _check_restored(request_type: type[LegacyDto], body: JsonObject) -> None:
    """Makes the checks that were put off while the request held tokens."""
    try:
        request_type.model_validate(body, context=Stage.REAL_VALUES)
        return
    except ValidationError as error:
        faults = [f"{d['loc'][0]} ({d['type']})" for d in error.errors() if is_text_check(d)]
    if faults:
        raise invalid_arguments(", ".join(faults[:5]))


def _unavailable(*, timed_out: bool) -> ToolError:
    code = "LEGACY_TIMEOUT" if timed_out else "LEGACY_UNAVAILABLE"
    return ToolError(code, "The legacy system did not answer. Try again later.", retryable=True)


def _unreadable() -> ToolError:
    message = "The legacy system's answer could not be read. Tell the user; do not retry."
    return ToolError("LEGACY_BAD_REPLY", message)
