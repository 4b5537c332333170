"""From each character's probabilities to whole names and addresses."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from hub_core.tokens import Kind
from pii_gateway.detection.names.features import SPELLED_WORD
from pii_gateway.detection.names.given import NAME_ENDING
from pii_gateway.detection.names.network import Floats, Label
from pii_gateway.detection.scanning import scan

# The least probability of a finding: alone, and beside another in the text or the conversation.
SURE, SUSPECT = 0.6, 0.25
# The same for a scrap: one character, or a span that opens inside a word or with a small letter.
SURE_OF_SCRAP, SUSPECT_OF_SCRAP = 0.8, 0.5
_POSSIBLE = 0.2
HINTED = 0.03
"""The least probability of a name that is known already, or of the rest of a name."""
CERTAIN = 0.95
"""The least probability of a common noun, or of a name that vouches for its other mentions."""
_DOUBTED = 0.5
_LONGEST_WORD = 30
_WORD_OPENING = re.compile("(?<![가-힣])[가-힣]{2,4}")
_NEXT_CAPITALISED = re.compile(r" ((?![a-z])[^\W\d_가-힣]{2,30})(?![\w:=])")
_SPACED_OUT = re.compile("[가-힣] [가-힣](?= [가-힣](?![가-힣]))")
_TRUE_RUN = re.compile(b"\1+")
_LETTER_RUN = re.compile(r"[가-힣\u4e00-\u9fff]|[^\W\d_]{2}")


class Finding(NamedTuple):
    kind: Kind
    start: int
    end: int
    score: float


def decode(
    text: str, odds: Floats, is_word: Callable[[str], bool], *, wary: bool = False
) -> list[Finding]:
    personal = 1 - odds[:, Label.OUTSIDE]
    if not (runs := list(_read(text, odds, personal))):
        return []
    wary = wary or any(run.score > _least(text, run, wary=False) for run in runs)
    kept = [run for run in runs if run.score > _least(text, run, wary=wary)]
    findings = [_completed(text, run, personal, is_word) for run in kept]
    return findings + list(_repeats(text, findings, personal))


def _read(text: str, odds: Floats, personal: Floats) -> Iterator[Finding]:
    for run in _TRUE_RUN.finditer((personal > _POSSIBLE).tobytes()):
        for start, end in _split(text, odds, *run.span()):
            totals = odds[start:end].sum(axis=0).tolist()
            person = totals[Label.PERSON_START] + totals[Label.PERSON]
            address = totals[Label.ADDRESS_START] + totals[Label.ADDRESS]
            kind = Kind.PERSON if person > address else Kind.ADDRESS
            start, end = _whole(text, start, end)
            if _LETTER_RUN.search(text, start, end):
                yield Finding(kind, start, end, _mean(personal[start:end]))


def _mean(odds: Floats) -> float:
    """As `odds.mean()`, in a third of its time."""
    return float(odds.sum() / len(odds))


def _least(text: str, run: Finding, *, wary: bool) -> float:
    _, start, end, _ = run
    if text[start].islower():
        return SURE_OF_SCRAP
    if end - start == 1 or _is_hangul(text, start - 1):
        return SUSPECT_OF_SCRAP if wary else SURE_OF_SCRAP
    return SUSPECT if wary else SURE


def _is_hangul(text: str, index: int) -> bool:
    return "가" <= text[index : index + 1] <= "힣"


def _completed(
    text: str, run: Finding, personal: Floats, is_word: Callable[[str], bool]
) -> Finding:
    """Half a name is a leak, so it takes in what may be its rest, but no particle or title."""
    kind, start, end, score = run
    if kind != Kind.PERSON:
        return run
    if not _is_hangul(text, end - 1):
        word = _NEXT_CAPITALISED.match(text, end)
        if word and (personal[slice(*word.span(1))].mean() > HINTED or not is_word(word[1])):
            end = word.end()
        return Finding(kind, start, end, score)
    if end - start == 3 and _SPACED_OUT.match(text, start) and personal[end + 1] > HINTED:
        return Finding(kind, start, end + 2, score)

    def may_belong(index: int) -> bool:
        return _is_hangul(text, index) and personal[index] > HINTED

    while run.start - start < 2 and may_belong(start - 1):
        start -= 1
    while end - run.end < 2 and may_belong(end) and not NAME_ENDING.match(text, end):
        end += 1
    for cut in range(max(start + 2, end - 2), end):
        if _is_hangul(text, cut) and personal[cut] < _DOUBTED and NAME_ENDING.match(text, cut):
            return Finding(kind, start, cut, score)
    return Finding(kind, start, end, score)


def _repeats(text: str, findings: list[Finding], personal: Floats) -> Iterator[Finding]:
    """Other mentions of a Korean name, or of its given name, that was clear in one place."""
    names = {
        text[start:end]
        for kind, start, end, score in findings
        if kind == Kind.PERSON and score > CERTAIN
    }
    if not names:
        return
    names |= {name[1:] for name in names if len(name) == 3}
    taken = {index for _, start, end, _ in findings for index in range(start, end)}
    for word in scan(_WORD_OPENING, text):
        start = word.start()
        for end in range(word.end(), start + 1, -1):
            if text[start:end] in names and taken.isdisjoint(range(start, end)):
                # Two syllables are too often an ordinary word to be taken on trust.
                if end - start > 2 or personal[start:end].mean() > HINTED:
                    yield Finding(Kind.PERSON, start, end, 1.0)
                break


def _split(text: str, odds: Floats, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Parts a run where a second value opens."""
    for cut in range(start + 2, end - 1):
        may_open = cut - start > 1 and not text[cut - 1].isalnum()
        if may_open and odds[cut, Label.PERSON_START] + odds[cut, Label.ADDRESS_START] > 0.6:
            yield start, cut
            start = cut
    yield start, end


def _joined(text: str, index: int) -> bool:
    """Whether `index` is inside a spelled word or a number."""
    pair = text[index - 1 : index + 1]
    return len(pair) == 2 and (pair.isdigit() or SPELLED_WORD.fullmatch(pair) is not None)


def _whole(text: str, start: int, end: int) -> tuple[int, int]:
    while start < end and not text[start].isalnum():
        start += 1
    while start < end and not (text[end - 1].isalnum() or text[end - 1] == "*"):
        end -= 1
    if start == end:
        return start, end
    first, last = start - _LONGEST_WORD, end + _LONGEST_WORD
    while start > first and _joined(text, start):
        start -= 1
    while end < last and _joined(text, end):
        end += 1
    if text.startswith(")", end) and text.count("(", start, end) > text.count(")", start, end):
        end += 1
    return start, end
