"""How a company's bus wraps a message. Give `Pod` your own `Envelope` to speak another."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from hub_core.pod_protocol import Actor
from hub_core.wire import JsonObject, WireModel
from tool_pods.sdk.errors import LegacyCode


@dataclass(frozen=True, slots=True)
class LegacyRequest:
    interface_id: str
    trace_id: str
    request_id: str
    actor: Actor
    body: JsonObject = field(repr=False)


@dataclass(frozen=True, slots=True)
class LegacyAnswer:
    error_code: str | None
    """None on success. The legacy system's own message is dropped, since it can quote values."""
    body: JsonObject = field(repr=False)


class Envelope(Protocol):
    @property
    def errors(self) -> Mapping[str, LegacyCode]:
        """The result codes that every interface shares."""

    def path(self, interface_id: str) -> str:
        """Appended to the bus's base URL."""

    def wrap(self, request: LegacyRequest) -> JsonObject: ...

    def unwrap(self, reply: bytes) -> LegacyAnswer:
        """Raises `ValueError` if the reply is not an envelope."""


class _ReplyHeader(WireModel):
    result_code: str


class _Reply(WireModel):
    header: _ReplyHeader
    body: JsonObject | None = None


class StandardEnvelope:
    """`{"header", "body"}`, as the MCI mock speaks it."""

    errors: Mapping[str, LegacyCode] = {
        "E400": LegacyCode(
            "LEGACY_REJECTED",
            "The legacy system rejected the request as invalid. Ask the user to check the values.",
        ),
        "E403": LegacyCode(
            "ACCESS_DENIED",
            "The user may not access these records. Tell them so, and do not try again.",
        ),
        "E404": LegacyCode(
            "CUSTOMER_NOT_FOUND",
            "No customer matches. Ask the user to check the number and give it again.",
        ),
        "E503": LegacyCode(
            "LEGACY_UNAVAILABLE",
            "The legacy system is busy or under maintenance. Try again later.",
            retryable=True,
        ),
    }

    def path(self, interface_id: str) -> str:
        return f"/interfaces/{interface_id}"

    def wrap(self, request: LegacyRequest) -> JsonObject:
        header = {
            "interfaceId": request.interface_id,
            "traceId": request.trace_id,
            "requestId": request.request_id,
            "actor": request.actor.to_json(),
        }
        return {"header": header, "body": request.body}

    def unwrap(self, reply: bytes) -> LegacyAnswer:
        parsed = _Reply.model_validate_json(reply)
        code = parsed.header.result_code
        return LegacyAnswer(None if code == "0000" else code, parsed.body or {})
