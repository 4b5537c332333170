"""The legacy interfaces. Their messages are defined apart from the pods', as real ones are."""

from collections.abc import Callable, Iterable, Mapping
from typing import Annotated

from pydantic import Field, ValidationError

from hub_core.pod_protocol import Actor
from hub_core.principal import PrincipalKind
from hub_core.wire import JsonObject, StrictModel
from tool_pods.mci_mock.data import ClaimStatus, Customer

_STATUS_CODES: Mapping[ClaimStatus, str] = {
    "RECEIVED": "10",
    "IN_REVIEW": "20",
    "PAID": "30",
    "DENIED": "90",
}


class RefusedError(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(code)
        self.code = code
        self.message = message


class _Header(StrictModel):
    interface_id: str
    trace_id: str
    request_id: str
    actor: Actor


class _Message(StrictModel):
    header: _Header
    body: JsonObject


class _ByRrn(StrictModel):
    rrno: Annotated[str, Field(pattern="^[0-9]{13}$")]


class _ClaimSearch(_ByRrn):
    page_no: Annotated[int, Field(ge=1)]
    page_size: Annotated[int, Field(ge=1, le=100)]


class _AccountChange(_ByRrn):
    acct_no: Annotated[str, Field(pattern="^[0-9]{7,20}$")]


class _Sms(StrictModel):
    rcv_tel_no: Annotated[str, Field(pattern="^[0-9]{7,15}$")]
    msg_cn: Annotated[str, Field(min_length=1, max_length=1000)]


class _ByMessage(StrictModel):
    msg_id: str


class LegacySystems:
    """Writes are kept in memory, for as long as the mock runs."""

    def __init__(self, customers: Iterable[Customer]) -> None:
        self._customers = {customer.rrn: customer for customer in customers}
        self._payout_accounts: dict[str, str] = {}
        self._sms_senders: dict[str, str] = {}
        self._interfaces: Mapping[str, Callable[[JsonObject, Actor], JsonObject]] = {
            "SMP00000001": self._sample,
            "CUS00000001": self._profile,
            "CLM00000001": self._claims,
            "PAY00000001": self._payout_account,
            "PAY00000002": self._change_payout_account,
            "SMS00000001": self._send_sms,
            "SMS00000002": self._delivery,
        }

    def answer(self, interface_id: str, envelope: JsonObject) -> JsonObject:
        if interface_id not in self._interfaces:
            raise RefusedError("E501", "등록되지 않은 인터페이스입니다.")
        try:
            message = _Message.model_validate(envelope)
            return self._interfaces[interface_id](message.body, message.header.actor)
        except ValidationError:
            raise RefusedError("E400", "전문 형식이 올바르지 않습니다.") from None

    def _customer(self, rrn: str, actor: Actor) -> Customer:
        customer = self._customers.get(rrn)
        # Checked first, so that a customer cannot learn who else is insured here.
        is_own = customer is not None and customer.number == actor.customer_number
        if actor.kind is PrincipalKind.CUSTOMER and not is_own:
            raise RefusedError("E403", "본인의 정보만 조회할 수 있습니다.")
        if customer is None:
            raise RefusedError("E404", "해당 고객이 없습니다.")
        return customer

    def _sample(self, body: JsonObject, actor: Actor) -> JsonObject:
        customer = self._customer(_ByRrn.model_validate(body).rrno, actor)
        count = len(customer.contracts)
        return {"rrno": customer.rrn, "custNm": customer.name, "contractCnt": count}

    def _profile(self, body: JsonObject, actor: Actor) -> JsonObject:
        customer = self._customer(_ByRrn.model_validate(body).rrno, actor)
        return {
            "custNo": customer.number,
            "rrno": customer.rrn,
            "custNm": customer.name,
            "telNo": customer.phone,
            "brthDt": customer.birth_date.isoformat().replace("-", ""),
        }

    def _claims(self, body: JsonObject, actor: Actor) -> JsonObject:
        search = _ClaimSearch.model_validate(body)
        customer = self._customer(search.rrno, actor)
        claims = sorted(customer.claims, key=lambda claim: claim.claim_no, reverse=True)
        end = search.page_no * search.page_size
        rows = [
            {"clmNo": c.claim_no, "clmStatCd": _STATUS_CODES[c.status], "memoCn": c.memo}
            for c in claims[end - search.page_size : end]
        ]
        return {"rrno": customer.rrn, "clmList": rows, "nextYn": "Y" if end < len(claims) else "N"}

    def _payout_account(self, body: JsonObject, actor: Actor) -> JsonObject:
        rrn = self._customer(_ByRrn.model_validate(body).rrno, actor).rrn
        return {"rrno": rrn, "acctNo": self._payout_accounts.get(rrn)}

    def _change_payout_account(self, body: JsonObject, actor: Actor) -> JsonObject:
        change = _AccountChange.model_validate(body)
        rrn = self._customer(change.rrno, actor).rrn
        is_new = self._payout_accounts.get(rrn) != change.acct_no
        self._payout_accounts[rrn] = change.acct_no
        return {"rrno": rrn, "chgYn": "Y" if is_new else "N"}

    def _send_sms(self, body: JsonObject, actor: Actor) -> JsonObject:
        phone = _Sms.model_validate(body).rcv_tel_no
        if actor.kind is PrincipalKind.CUSTOMER and not any(
            (c.number, c.phone) == (actor.customer_number, phone) for c in self._customers.values()
        ):
            raise RefusedError("E403", "본인의 번호로만 발송할 수 있습니다.")
        message_id = f"SMS{len(self._sms_senders) + 1:08}"
        self._sms_senders[message_id] = actor.id
        return {"msgId": message_id, "sndStatCd": "10"}

    def _delivery(self, body: JsonObject, actor: Actor) -> JsonObject:
        message_id = _ByMessage.model_validate(body).msg_id
        if self._sms_senders.get(message_id) != actor.id:
            raise RefusedError("E404", "해당 발송 내역이 없습니다.")
        return {"msgId": message_id, "sndStatCd": "20"}
