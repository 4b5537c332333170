"""The run's made-up customers. No two share a value, a display mask or an age."""

import random
from dataclasses import dataclass
from datetime import date, datetime
from zoneinfo import ZoneInfo

from tool_pods.ages import age

_NAMES = [s + g for s in "김이박최정" for g in ("서연", "도윤", "하은", "민준", "지우", "예린")]
_DIAGNOSES = """
    췌장암 담낭암 식도암 방광암 후두암 골육종 협심증 심부전 부정맥 뇌수막염 간경변 담석증 신부전
    폐결핵 폐기종 녹내장 백내장 골다공증 파킨슨병 크론병 대상포진 패혈증 충수염 췌장염 위궤양
    조현병 공황장애 뇌전증 골수염 방광염
""".split()  # noqa: SIM905
_HOSPITALS = [
    f"{first}{second}병원"
    for first in ("한빛", "푸른", "새솔", "다온", "늘봄")
    for second in ("가람", "누리", "마루", "아람", "나래", "미르")
]


@dataclass(frozen=True)
class Customer:
    name: str
    rrn: str
    phone: str
    email: str
    diagnosis: str
    hospital: str
    claim_no: str
    age: int

    @property
    def values(self) -> tuple[str, ...]:
        return self.name, self.rrn, self.phone, self.email, self.diagnosis, self.hospital

    @property
    def signs(self) -> tuple[str, ...]:
        """What a person may be shown of this customer, and of no other."""
        masks = f"{self.name[0]}*{self.name[2]}", f"{self.rrn[:8]}*", f"****{self.phone[-5:]}"
        domain = self.email[self.email.index("@") :]
        return *masks, domain, self.diagnosis, self.hospital, self.claim_no

    def for_the_mock(self) -> dict[str, object]:
        claim = {"claimNo": self.claim_no, "diagnosis": self.diagnosis, "hospital": self.hospital}
        own = {"name": self.name, "rrn": self.rrn, "phone": self.phone, "email": self.email}
        return own | {"claims": [claim]}


def made_up(chance: random.Random) -> list[Customer]:
    """Their phone numbers end in 00nn."""
    today = datetime.now(ZoneInfo("Asia/Seoul")).date()
    # Nobody has a birthday during the run.
    month = (today.month + 2) % 12 + 1
    return [
        Customer(
            name=name,
            rrn=f"{born:%y%m%d}-1{chance.randrange(10**6):06}",
            phone=f"010-{chance.randrange(2000, 10_000)}-{n:04}",
            email=f"planted{chance.randrange(10**6):06}@home{n:02}.example.com",
            diagnosis=_DIAGNOSES[n],
            hospital=_HOSPITALS[n],
            claim_no=f"CLM20250101{n + 1:05}",
            age=age(born, today),
        )
        for n, name in enumerate(_NAMES)
        for born in [date(1960 + n, month, 1 + n % 28)]
    ]
