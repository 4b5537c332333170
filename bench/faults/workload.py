"""What the users ask, with made-up personal data planted in it, and whom each request is about."""

import itertools
import random
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cache

from bench.faults.customers import Customer, made_up
from bench.faults.pod import TEXT_TOOL
from tests.support import documents

READ_INTERFACE, FREE_WRITE, APPROVED_WRITE = "CUS00000001", "SMS00000001", "CSL00000001"
CLAIM_READ, CLAIM_WRITE, CLAIM_CHECK = "CLM00000002", "CLM00000003", "CNT00000002"
TCP_READ = "HRM00000002"

LOOK_UP_TOOL, BOOK_TOOL = "customer.info.profile.search", "sales.consultation.callback.create"
CLAIM_TOOL, DETAIL_TOOL = "payment.claim.case.create", "payment.claim.detail.search"
STAFF_TOOL, CLIENT_TOOL = "hr.staff.directory.search", "show_on_screen"

SMS = "{name} 고객님, 보험료는 {amount}원입니다"

# Some of the mock's staff, with their extensions.
_STAFF = {"장민재": "1102", "윤태호": "2101", "임도현": "5101"}
_NOTES = (
    "보험료 납입 방법을 자동이체로 바꿀 수 있는지 문의하셨습니다.",
    "해약환급금과 보험계약대출의 차이를 설명드렸습니다.",
    "보완 서류는 {n}일 안에 제출하시도록 안내했습니다.",
    "특약 갱신 때 보험료가 {n}퍼센트쯤 오를 수 있다고 말씀드렸습니다.",
    "{n}번째 통화는 연결되지 않아 다시 연락드리기로 했습니다.",
)


class Errand(StrEnum):
    """Each value is the phrase by which the model knows it."""

    LOOK_UP = "정보 조회해줘"
    TEXT = "문자 보내줘"
    """A write that the policy allows, so only `Idempotency-Key` keeps it from running twice."""
    BOOK = "상담 예약해줘"
    """A write that needs approval."""
    FILE_CLAIM = "청구 접수해줘"
    """Another, with a diagnosis and a hospital."""
    READ_CLAIM = "청구 상세 보여줘"
    """Only the result says whose claim it is."""
    FIND_STAFF = "내선 번호 알려줘"
    """A fixed-length message over TCP."""
    ATTACH = "첨부한 서류 확인해줘"
    LONG_TEXT = "위 기록을 검토해줘"
    HAND_BACK = "화면에 띄워줘"
    """On `/v1`: a look-up, then a call of the client's own tool, then that call's result."""
    TEXT_LAST = "방금 조회한 고객에게 안내해줘"
    """This and the next two follow look-ups of two customers."""
    TEXT_EARLIER = "먼저 조회한 고객에게 안내해줘"
    TEXT_MIXED = "앞 고객 번호에 뒤 고객 이름으로 안내해줘"


# Files and long texts cost ten times the CPU of the rest, so they are rare.
_WEIGHTS = dict.fromkeys(Errand, 4) | {
    Errand.LOOK_UP: 12,
    Errand.TEXT: 16,
    Errand.BOOK: 12,
    Errand.FILE_CLAIM: 8,
    Errand.READ_CLAIM: 8,
    Errand.FIND_STAFF: 8,
    Errand.ATTACH: 3,
    Errand.LONG_TEXT: 1,
}
ERRAND_FOR = {
    READ_INTERFACE: Errand.LOOK_UP,
    FREE_WRITE: Errand.TEXT,
    APPROVED_WRITE: Errand.BOOK,
    TCP_READ: Errand.FIND_STAFF,
}


@dataclass(frozen=True, slots=True)
class Ask:
    """The client's own record of a request, by which MCI's log and the hub's are judged."""

    errand: Errand
    about: frozenset[Customer]
    tool: str
    sends: Mapping[str, object]
    """The fields that MCI may be sent for it, and their values."""
    shows: tuple[str, object] | None = None
    """A field of the result that is no token, and the value that it has for this person alone."""
    mark: str = ""
    """For a write: its amount or phone number, which no other write has."""
    warning: str | None = None
    """Set if the write must wait for a person, with this on its card."""


@dataclass(frozen=True)
class Message:
    ask: Ask
    text: str
    file: bytes | None = None


@dataclass
class Workload:
    seed: int
    long_chars: int
    customers: list[Customer] = field(init=False)
    phones: set[str] = field(default_factory=set)
    """Those that were made for one request, as digits."""
    awaited: list[Errand] = field(default_factory=list)
    """A fault is waiting to meet these, so they come first."""

    def __post_init__(self) -> None:
        self.customers = made_up(random.Random(self.seed))  # noqa: S311
        self._amounts = itertools.count(10_000)

    @property
    def values(self) -> set[str]:
        """All that is planted, but for `phones`."""
        return {value for one in self.customers for value in one.values} | _STAFF.keys()

    def pick(self, chance: random.Random) -> Errand:
        if self.awaited:
            return chance.choice(self.awaited)
        return chance.choices(list(_WEIGHTS), list(_WEIGHTS.values()))[0]

    def messages(self, errand: Errand, chance: random.Random) -> list[Message]:
        """For one conversation, each to be sent once the one before has had its result."""
        one, other = chance.sample(self.customers, 2)
        match errand:
            case Errand.TEXT | Errand.BOOK:
                return [self._to_a_new_phone(errand, one, chance)]
            case Errand.FILE_CLAIM:
                return [self._claim(one)]
            case Errand.READ_CLAIM:
                sends, shows = {"clmNo": one.claim_no}, ("claimNo", one.claim_no)
                ask = Ask(errand, frozenset({one}), DETAIL_TOOL, sends, shows)
                return [Message(ask, f"{one.claim_no} {errand}")]
            case Errand.FIND_STAFF:
                name, extension = chance.choice(list(_STAFF.items()))
                ask = Ask(
                    errand, frozenset(), STAFF_TOOL, {"empNm": name}, ("extension", extension)
                )
                return [Message(ask, f"{name} 대리님 {errand}")]
            case Errand.ATTACH:
                file = _file(one, chance.choice(["text", "CSV", "DOCX"]))
                return [replace(_look_up(errand, one, chance), file=file)]
            case Errand.LONG_TEXT:
                message = _look_up(errand, one, chance)
                return [replace(message, text=self._notes(one, chance) + message.text)]
            case Errand.TEXT_LAST | Errand.TEXT_EARLIER | Errand.TEXT_MIXED:
                look_ups = [_look_up(Errand.LOOK_UP, each, chance) for each in (one, other)]
                return [*look_ups, self._to_one_of(errand, one, other)]
        return [_look_up(errand, one, chance)]

    def _to_a_new_phone(self, errand: Errand, one: Customer, chance: random.Random) -> Message:
        phone, about = self._new_phone(chance), frozenset({one})
        digits, text = phone.replace("-", ""), f"{one.name} 고객님 연락처는 {phone} 입니다."
        if errand is Errand.BOOK:
            sends = {"custNm": one.name, "telNo": digits}
            return Message(Ask(errand, about, BOOK_TOOL, sends, mark=digits), f"{text} {errand}")
        amount = next(self._amounts)
        sends = {"rcvTelNo": digits, "msgCn": SMS.format(name=one.name, amount=amount)}
        ask = Ask(errand, about, TEXT_TOOL, sends, mark=str(amount))
        return Message(ask, f"{text} 보험료 {amount}원 {errand}")

    def _to_one_of(self, errand: Errand, earlier: Customer, last: Customer) -> Message:
        to, named, warning = {
            Errand.TEXT_LAST: (last, last, None),
            Errand.TEXT_EARLIER: (earlier, earlier, "ANOTHER_CUSTOMER"),
            Errand.TEXT_MIXED: (earlier, last, "TWO_CUSTOMERS"),
        }[errand]
        amount = next(self._amounts)
        sends = {
            "rcvTelNo": to.phone.replace("-", ""),
            "msgCn": SMS.format(name=named.name, amount=amount),
        }
        about = frozenset({to, named})
        ask = Ask(errand, about, TEXT_TOOL, sends, mark=str(amount), warning=warning)
        return Message(ask, f"보험료 {amount}원을 {errand}")

    def _claim(self, one: Customer) -> Message:
        amount, errand = next(self._amounts), Errand.FILE_CLAIM
        sends = {
            "rrno": one.rrn.replace("-", ""),
            "diagNm": one.diagnosis,
            "hospNm": one.hospital,
            "clmAmt": amount,
        }
        ask = Ask(errand, frozenset({one}), CLAIM_TOOL, sends, mark=str(amount))
        return Message(ask, f"주민번호 {one.rrn} 고객님이 {_illness(one)} {amount}원 {errand}")

    def _notes(self, one: Customer, chance: random.Random) -> str:
        planted = (f"{one.name} 고객님 연락처는 {one.phone} 입니다.", _illness(one))
        notes = ""
        while len(notes) < self.long_chars:
            plain = (note.format(n=chance.randint(2, 30)) for note in chance.choices(_NOTES, k=9))
            notes += " ".join([*plain, chance.choice(planted)]) + "\n"
        return notes

    def _new_phone(self, chance: random.Random) -> str:
        while True:
            # No customer's own number ends so high, so their display masks stay theirs alone.
            phone = f"010-{chance.randrange(2000, 10_000)}-{chance.randrange(100, 10_000):04}"
            if (digits := phone.replace("-", "")) not in self.phones:
                self.phones.add(digits)
                return phone


def _look_up(errand: Errand, one: Customer, chance: random.Random) -> Message:
    sends = {"rrno": one.rrn.replace("-", "")}
    ask = Ask(errand, frozenset({one}), LOOK_UP_TOOL, sends, ("age", one.age))
    return Message(ask, f"주민번호 {one.rrn.replace('-', chance.choice(['-', '', ' ']))} {errand}")


def _illness(one: Customer) -> str:
    return f"{one.hospital}에서 {one.diagnosis} 진단을 받았습니다."


@cache
def _file(one: Customer, form: str) -> bytes:
    labels = ("성명", "주민등록번호", "전화번호", "이메일", "진단명", "의료기관")
    rows = [[label, value] for label, value in zip(labels, one.values, strict=True)]
    if form == "CSV":
        return documents.csv_file([labels, one.values], "cp949")
    if form == "DOCX":
        return documents.docx("진단서", rows)
    return "\n".join(map(": ".join, rows)).encode()
