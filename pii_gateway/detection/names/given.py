"""Finds the given names of people whose full names are known."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Protocol

from hub_core.tokens import Kind
from pii_gateway.detection.scanning import scan
from pii_gateway.detection.spans import Span

_TITLE = (
    "님|씨|고객|계약자|피보험자|수익자|선생|설계사|과장|대리|부장|차장|팀장|사원|군|양"
    "|언니|오빠|누나|엄마|아빠|선배|쌤"
)
_PARTICLE = (
    "은|는|이|가|을|를|의|도|만|과|와|랑|아|야|요|께|한테|에게|에|로|으로|하고|보다|처럼|부터|까지"
    "|서|나|라고|라는|란|고|며|입니다|입니까|인데|인가|예요|였|임|네|건|꺼|거|명의|앞"
)
NAME_ENDING = re.compile(f"{_TITLE}|(?:{_PARTICLE}){{0,4}}(?![가-힣])|이?[었였]")
"""What may follow a Korean name within its word."""
HONORIFIC = re.compile(" ?[님씨]")
_KOREAN_NAME = re.compile("(?:남궁|황보|제갈|선우|독고|사공|서문|동방|[가-힣])([가-힣]{2,3})")
_PART = re.compile(r"[가-힣]{2,}|[^\W\d_가-힣]{2,}(?:-[^\W\d_가-힣]+)?")
_HANGUL_WORD = re.compile("[가-힣]{2,}")
_SPELLED_WORD = re.compile(r"[^\W\d_가-힣]+(?=(-[^\W\d_가-힣]+)?)")


class NameJudge(Protocol):
    def is_word(self, name: str) -> bool: ...

    def is_common(self, word: str) -> bool: ...

    def is_namelike(self, word: str, *, is_a_term: bool) -> bool: ...

    def name_test(self, text: str) -> Callable[[Span], bool]: ...


def _given_names(name: str) -> list[str]:
    if korean := _KOREAN_NAME.fullmatch(name):
        return [korean[1]]
    # Abroad, the given name may come first or last, so every word counts.
    parts = _PART.findall(name) if " " in name else []
    return [part for part in parts if len(part) > 2 or _HANGUL_WORD.fullmatch(part)]


def _key(name: str) -> str:
    return name.replace("-", "").casefold()


class GivenNames:
    """Each is a value of its own: two people may share one, so it stands for neither of them."""

    def __init__(self, full_names: Iterable[str], judge: NameJudge) -> None:
        self._names = {_key(given): given for name in full_names for given in _given_names(name)}
        self._lengths = sorted({len(key) for key in self._names if _HANGUL_WORD.fullmatch(key)})
        self._judge = judge
        self._is_word: dict[str, bool] = {}

    def __contains__(self, name: str) -> bool:
        return _key(name) in self._names

    def appearances(self, text: str) -> tuple[list[Span], list[Span]]:
        """Those in a folded text that are sure, and those that need the judge's `name_test`."""
        sure: list[Span] = []
        doubtful: list[Span] = []
        for start, end, name in self._places(text) if self._names else ():
            span = Span(start, end, Kind.PERSON, name)
            (sure if self._is_sure(text, span) else doubtful).append(span)
        return sure, doubtful

    def _places(self, text: str) -> Iterator[tuple[int, int, str]]:
        for word in scan(_SPELLED_WORD, text):
            for end in (word.end(), word.end(1)) if word[1] else (word.end(),):
                if name := self._names.get(_key(text[word.start() : end])):
                    yield word.start(), end, name
        for word in scan(_HANGUL_WORD, text):
            opening, end = word.span()
            for length in self._lengths:
                for start in range(opening, end - length + 1):
                    if name := self._names.get(text[start : start + length]):
                        yield start, start + length, name

    def _is_sure(self, text: str, span: Span) -> bool:
        if HONORIFIC.match(text, span.end):
            return True
        opens_word = not "가" <= text[span.start - 1 : span.start] <= "힣"
        if not (opens_word and NAME_ENDING.match(text, span.end)):
            return False
        if span.value not in self._is_word:
            self._is_word[span.value] = self._judge.is_word(span.value)
        return not self._is_word[span.value]
