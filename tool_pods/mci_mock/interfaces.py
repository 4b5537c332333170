"""Opens an envelope, and hands its message to the system that serves the interface."""

from collections.abc import Iterable
from datetime import date, datetime
from zoneinfo import ZoneInfo

from pydantic import ValidationError

from hub_core.pod_protocol import Actor
from hub_core.wire import JsonObject, StrictModel
from tool_pods.mci_mock.book import CustomerBook
from tool_pods.mci_mock.data import Customer
from tool_pods.mci_mock.exchange import Interfaces, RefusedError, Today
from tool_pods.mci_mock.systems.customers import CustomerSystem
from tool_pods.mci_mock.systems.messages import MessageSystem
from tool_pods.mci_mock.systems.office import OfficeSystem
from tool_pods.mci_mock.systems.payments import PaymentSystem
from tool_pods.mci_mock.systems.sales import SalesSystem


class _Header(StrictModel):
    interface_id: str
    trace_id: str
    request_id: str
    actor: Actor


class _Message(StrictModel):
    header: _Header
    body: JsonObject


def _today_in_korea() -> date:
    return datetime.now(ZoneInfo("Asia/Seoul")).date()


class LegacySystems:
    def __init__(self, customers: Iterable[Customer], today: Today = _today_in_korea) -> None:
        book = CustomerBook(customers)
        self.interfaces: Interfaces = {
            **CustomerSystem(book).interfaces,
            **PaymentSystem(book, today).interfaces,
            **MessageSystem(book).interfaces,
            **SalesSystem(book, today).interfaces,
            **OfficeSystem(today).interfaces,
        }

    def answer(self, interface_id: str, envelope: JsonObject) -> JsonObject:
        """The reply's envelope, which holds a refusal's code too."""
        try:
            body = self._serve(interface_id, envelope)
        except RefusedError as refusal:
            return {"header": {"resultCode": refusal.code, "resultMessage": refusal.message}}
        return {"header": {"resultCode": "0000"}, "body": body}

    def _serve(self, interface_id: str, envelope: JsonObject) -> JsonObject:
        if interface_id not in self.interfaces:
            raise RefusedError("E501", "등록되지 않은 인터페이스입니다.")
        try:
            message = _Message.model_validate(envelope)
            return self.interfaces[interface_id](message.body, message.header.actor.user)
        except ValidationError:
            raise RefusedError("E400", "전문 형식이 올바르지 않습니다.") from None
