"""What is sent. All people and numbers are made up, and no text is sent twice."""

import random
import re
import zlib
from dataclasses import dataclass
from enum import Enum, auto
from itertools import cycle, islice

_WORDS = (  # noqa: SIM905
    "보험금 청구 서류 접수 상태 확인 요청 계약 변경 안내 납입 내역 조회 심사 결과 지급 "
    "예정 보장 내용 해지 환급금 갱신 절차 문의 처리 완료 추가 제출 약관 설명 담보 특약"
).split()
_NAMES = ("김서연", "이도윤", "박지훈", "최수빈", "정하은", "강민재", "윤지아", "한승우")
MESSAGE_CHARS = 200


class WrongAnswerError(Exception):
    """A figure counts only if every answer behind it was right."""


def require(is_right: object, fault: str, seen: object = "") -> None:
    if not is_right:
        raise WrongAnswerError(f"{fault}: {str(seen)[:600]}")


def answer_chunks(count: int) -> list[str]:
    return [f"{word} " for word in islice(cycle(_WORDS), count)]


def proof_of(phone: str) -> int:
    """Shows which number a pod received, and is no personal data itself."""
    return zlib.crc32(re.sub(r"\D", "", phone).encode()) % 100_000


class Hides(Enum):
    """What a system promises to keep from the model."""

    NOTHING = auto()
    RRN_AND_EMAIL = auto()
    """Enough to show that Presidio is on. It finds no names, and misses some phone numbers."""
    ALL = auto()


@dataclass(frozen=True)
class Message:
    text: str
    name: str
    phone: str
    others: tuple[str, ...]
    ending: str
    """Tells this message from all others, and survives masking."""

    def planted(self, hides: Hides) -> tuple[str, ...]:
        if hides is Hides.ALL:
            return (self.name, self.phone, *self.others)
        return self.others if hides is Hides.RRN_AND_EMAIL else ()


class Payloads:
    def __init__(self, seed: int = 9) -> None:
        self._random = random.Random(seed)  # noqa: S311

    def words(self, count: int = 8) -> str:
        return " ".join(self._random.choices(_WORDS, k=count))

    def code(self) -> str:
        """A dated serial, as the mock gives out. Any 13 digits could be an RRN, and be refused."""
        number = self._random.randint
        return f"CLM2026{number(1, 12):02}{number(1, 28):02}{number(1, 99_999):05}"

    def message(self) -> Message:
        number = self._random.randint
        name = self._random.choice(_NAMES)
        rrn = self._rrn()
        phone = f"010-{number(2000, 9999)}-{number(1000, 9999)}"
        email = f"user{number(1000, 999_999)}@example.com"
        opening = (
            f"{name} 고객님의 주민등록번호는 {rrn} 이고 연락처는 {phone} 입니다. "
            f"지난달 입원 치료로 청구한 보험금의 심사 결과를 {email} 주소로 안내해 주세요. "
        )
        ending = self.words(MESSAGE_CHARS)[: MESSAGE_CHARS - len(opening) - 1] + "."
        return Message(opening + ending, name, phone, (rrn, email), ending)

    def _rrn(self) -> str:
        number = self._random.randint
        born = f"{number(50, 99)}{number(1, 12):02}{number(1, 28):02}"
        digits = f"{born}{number(1, 2)}{number(0, 95):02}{number(0, 999):03}"
        weighted = sum(int(digit) * (2 + at % 8) for at, digit in enumerate(digits))
        return f"{born}-{digits[6:]}{(11 - weighted % 11) % 10}"
