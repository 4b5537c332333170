"""Text messages, which the real company sends over EAI."""

from typing import Annotated

from pydantic import Field

from hub_core.pod_protocol import Actor
from hub_core.principal import PrincipalKind
from hub_core.wire import JsonObject, StrictModel
from tool_pods.mci_mock.book import CustomerBook
from tool_pods.mci_mock.exchange import Interfaces, RefusedError, TelNo, only
from tool_pods.mci_mock.systems.customers import whose


class _Sms(StrictModel):
    rcv_tel_no: TelNo
    msg_cn: Annotated[str, Field(min_length=1, max_length=1000)]


class _ByMessage(StrictModel):
    msg_id: str


class MessageSystem:
    def __init__(self, book: CustomerBook) -> None:
        self._book = book
        self._sent: dict[tuple[str, str], JsonObject] = {}
        """By sender and message id: who the recipient is, if the number is one customer's."""
        self.interfaces: Interfaces = {"SMS00000001": self._send, "SMS00000002": self._delivery}

    def _send(self, body: JsonObject, actor: Actor) -> JsonObject:
        phone = _Sms.model_validate(body).rcv_tel_no
        owners = [c for c in self._book.visible_to(actor) if c.phone == phone]
        if actor.kind is PrincipalKind.CUSTOMER and not owners:
            raise RefusedError("E403", "본인의 번호로만 발송할 수 있습니다.")
        message_id = f"SMS{len(self._sent) + 1:08}"
        self._sent[actor.id, message_id] = owner = whose(owners[0]) if len(owners) == 1 else {}
        return {"msgId": message_id, "sndStatCd": "10"} | owner

    def _delivery(self, body: JsonObject, actor: Actor) -> JsonObject:
        key = (actor.id, _ByMessage.model_validate(body).msg_id)
        owner = only([self._sent[key]] if key in self._sent else [])
        return {"msgId": key[1], "sndStatCd": "20"} | owner
