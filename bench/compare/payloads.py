"""What is sent. All people and numbers are made up, and no text is sent twice."""

import random
import re
import zlib
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import cycle, islice

from bench.compare import case_notes, people

_WORDS = (  # noqa: SIM905
    "보험금 청구 서류 접수 상태 확인 요청 계약 변경 안내 납입 내역 조회 심사 결과 지급 "
    "예정 보장 내용 해지 환급금 갱신 절차 문의 처리 완료 추가 제출 약관 설명 담보 특약"
).split()
_NAMES = ("김서연", "이도윤", "박지훈", "최수빈", "정하은", "강민재", "윤지아", "한승우")
MESSAGE_CHARS = 200
_MARK_CHARS = 40
_NAME_TOKEN = re.compile("PERSON_[a-z2-7]{8}")


class WrongAnswerError(Exception):
    """A figure counts only if every answer behind it was right."""


def require(is_right: object, fault: str, seen: object = "") -> None:
    if not is_right:
        raise WrongAnswerError(f"{fault}: {str(seen)[:600]}")


def mark_of(message: str) -> str:
    """Tells a message from all others, masked or not."""
    return message[-_MARK_CHARS:]


def answer_chunks(count: int, message: str) -> list[str]:
    """Every answer is as long as the next, and has its words in an order of its own."""
    chunks = [f"{word} " for word in islice(cycle(_WORDS), count)]
    random.Random(mark_of(message)).shuffle(chunks)  # noqa: S311
    return chunks


def proof_of(phone: str) -> int:
    """Shows which number a pod received, and is no personal data itself."""
    return zlib.crc32(re.sub(r"\D", "", phone).encode()) % 100_000


class Hides(Enum):
    """What a system promises to keep from the model."""

    NOTHING = auto()
    RRN_AND_EMAIL = auto()
    """Enough to show that a peer masks. None finds names, nor every Korean phone number."""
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

    def is_echoed_in(self, received: str) -> bool:
        """One word may stand as a name's token: a false alarm lasts for its whole conversation."""
        if received.endswith(self.ending):
            return True
        return any(_NAME_TOKEN.sub(word, received).endswith(self.ending) for word in _WORDS)

    def seen_in(self, received: str, hides: Hides) -> list[str]:
        return [value for value in self.planted(hides) if value in received]

    def require_hidden(self, received: str, hides: Hides) -> None:
        seen = self.seen_in(received, hides)
        require(not seen, "the model saw a planted value", seen)


class Payloads:
    def __init__(self, seed: int = 9) -> None:
        self._random = random.Random(seed)  # noqa: S311

    def words(self, count: int = 8) -> str:
        return " ".join(self._random.choices(_WORDS, k=count))

    def code(self) -> str:
        """A dated serial, as the mock gives out. Any 13 digits could be an RRN, and be refused."""
        number = self._random.randint
        return f"CLM2026{number(1, 12):02}{number(1, 28):02}{number(1, 99_999):05}"

    def seed(self) -> int:
        return self._random.randrange(100_000)

    def phone(self) -> str:
        return people.phone(self._random)

    def message(self) -> Message:
        name = self._random.choice(_NAMES)
        rrn, phone, email = people.rrn(self._random), self.phone(), people.email(self._random)
        opening = (
            f"{name} 고객님의 주민등록번호는 {rrn} 이고 연락처는 {phone} 입니다. "
            f"지난달 입원 치료로 청구한 보험금의 심사 결과를 {email} 주소로 안내해 주세요. "
        )
        ending = self._whole_words(MESSAGE_CHARS - len(opening) - 1) + "."
        return Message(opening + ending, name, phone, (rrn, email), ending)

    def long_message(self, chars: int) -> Message:
        """Case notes, and a usual message as the last line."""
        last = self.message()
        notes, planted = case_notes.write(self._random, chars - len(last.text) - 1)
        return replace(last, text=f"{notes}\n{last.text}", others=(*last.others, *planted))

    def _whole_words(self, chars: int) -> str:
        """A word that is cut after its first syllable can read as a surname."""
        while (text := self.words(chars // 2))[chars] != " ":
            pass
        return text[:chars]
