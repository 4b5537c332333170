"""What every client shares. This is where tokens become real values."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import ValidationError

from hub_core.logs import get_logger
from hub_core.pod_protocol import ReportedCustomer, Touched
from hub_core.tokens import TokenGrammar
from hub_core.trace import Trace
from hub_core.wire import JsonObject
from tool_pods.sdk.dto import LegacyDto, is_text_check
from tool_pods.sdk.errors import DeclarationError, ToolError
from tool_pods.sdk.hub_client import grant_refused
from tool_pods.sdk.personal import Stage, customers_in, unseal
from tool_pods.sdk.schemas import invalid_arguments
from tool_pods.sdk.values import subject_of

Redeem = Callable[[], Awaitable[Mapping[str, str]]]


class Release:
    def __init__(
        self,
        arguments: JsonObject,
        grammar: TokenGrammar,
        redeem: Redeem | None,
        check: Callable[[JsonObject], None],
    ) -> None:
        self._arguments = arguments
        self._grammar = grammar
        self._redeem = redeem
        self._check = check
        self._needed = set(grammar.find(json.dumps(arguments)))
        self._lock = asyncio.Lock()
        self._outcome: Mapping[str, str] | ToolError | None = None

    @property
    def has_tokens(self) -> bool:
        return bool(self._needed)

    async def restore(self, document: Any) -> Any:
        """A copy with real values for the call's tokens, once the real arguments have passed."""
        async with self._lock:
            if self._outcome is None:
                try:
                    self._outcome = await self._values()
                except ToolError as error:
                    self._outcome = error
        if isinstance(self._outcome, ToolError):
            raise self._outcome
        return self._substitute(document, self._outcome)

    def restore_echoes(self, result: JsonObject) -> JsonObject:
        """A result may repeat an argument. Nothing is redeemed for that alone."""
        values = self._outcome if isinstance(self._outcome, Mapping) else {}
        return {key: self._substitute(child, values) for key, child in result.items()}

    async def _values(self) -> Mapping[str, str]:
        values = await self._redeem() if self._needed and self._redeem else {}
        if not self._needed <= values.keys():
            raise grant_refused()
        self._check(self._substitute(self._arguments, values))
        return values

    def _substitute(self, node: Any, values: Mapping[str, str]) -> Any:
        if isinstance(node, str):
            return self._grammar.replace(node, values)
        if isinstance(node, dict):
            return {key: self._substitute(child, values) for key, child in node.items()}
        if isinstance(node, list):
            return [self._substitute(child, values) for child in node]
        return node


log = get_logger("pod")

ReplyT = TypeVar("ReplyT", bound=LegacyDto)


@dataclass(repr=False)
class Footprint:
    """What a call has done so far, which is reported however it ends."""

    subjects: set[str] = field(default_factory=set)
    customers: dict[str, ReportedCustomer] = field(default_factory=dict)
    possible_writes: int = 0
    """Requests that were sent and not refused, so each may have taken effect."""

    def touch(self, rrns: Iterable[str]) -> None:
        self.subjects.update(re.sub("[^0-9]", "", rrn) for rrn in rrns if rrn)

    def touched(self) -> Touched:
        named = (one for rrn, one in self.customers.items() if rrn in self.subjects)
        return Touched(subjects=tuple(sorted(self.subjects)), customers=tuple(named))


@dataclass(frozen=True, slots=True, repr=False)
class Outbound:
    """One call's way out of the pod."""

    trace: Trace
    release: Release
    footprint: Footprint
    may_write: bool = True

    def permit(self, *, is_write: bool) -> None:
        if is_write and not self.may_write:
            raise DeclarationError("A description may send only requests with read_only = True.")

    def record(self, rrn: str, name: str | None = None, phone: str | None = None) -> None:
        """Notes a customer whose records a reply holds."""
        self.footprint.touch([rrn])
        if name or phone:
            customer = ReportedCustomer(rrn=rrn, name=name or "", phone=phone or "")
            self.footprint.customers[rrn] = customer

    async def real_body(self, request: LegacyDto, *, is_write: bool) -> JsonObject:
        self.permit(is_write=is_write)
        outgoing = unseal(request)
        body: JsonObject = await self.release.restore(outgoing.document)
        _check_restored(type(request), body)
        self.footprint.touch(await self.release.restore(outgoing.subjects))
        return body

    def read(self, body: Any, reply_type: type[ReplyT]) -> ReplyT:
        with suppress(ValueError):
            reply = reply_type.model_validate(body, context=Stage.REPLY)
            asked = frozenset(self.footprint.subjects)
            self.footprint.touch(subject_of(shown, asked) for shown in unseal(reply).subjects)
            self.footprint.customers.update((one.rrn, one) for one in customers_in(reply, asked))
            return reply
        log.error("a legacy reply does not fit its DTO", dto=reply_type.__name__)
        raise unreadable()


def _check_restored(request_type: type[LegacyDto], body: JsonObject) -> None:
    """Makes the checks that were put off while the request held tokens."""
    try:
        request_type.model_validate(body, context=Stage.REAL_VALUES)
        return
    except ValidationError as error:
        faults = [f"{d['loc'][0]} ({d['type']})" for d in error.errors() if is_text_check(d)]
    if faults:
        raise invalid_arguments(", ".join(faults[:5]))


def unavailable(*, timed_out: bool) -> ToolError:
    code = "LEGACY_TIMEOUT" if timed_out else "LEGACY_UNAVAILABLE"
    return ToolError(code, "The legacy system did not answer. Try again later.", retryable=True)


def unreadable() -> ToolError:
    message = "The legacy system's answer could not be read. Tell the user; do not retry."
    return ToolError("LEGACY_BAD_REPLY", message)


def refused(code: str) -> ToolError:
    shown = f" with code {code}" if re.fullmatch("[A-Z]{0,5}[0-9]{1,5}", code) else ""
    message = f"The legacy system refused the request{shown}. Tell the user; do not retry."
    return ToolError("LEGACY_ERROR", message)
