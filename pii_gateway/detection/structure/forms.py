"""Forms, and the places in mail and file names where a name stands."""

import re
from collections.abc import Iterator
from itertools import pairwise

from pii_gateway.detection.scanning import Guarded, scan
from pii_gateway.detection.structure.parts import Column, Part, Range, trimmed
from pii_gateway.detection.structure.tables import heading_word
from pii_gateway.detection.words import LIKE_A_NAME, Word, any_of, find_words

_LABEL = r"[^\W\d_](?:[^\W_]|[ _.](?=\w)){0,19}(?:\([^()\n]{1,10}\))?"
# A label ends at a colon, a cell's edge or the line's end, so one of those must be near.
_FIELD = Guarded(
    rf"(?<![^\W_])(?=[^:\t|\n]{{0,36}}+[:\t|\n])({_LABEL})\]? ?(?:[:\t|]|\r?\n)\s{{0,4}}",
    needs=r"[:\t|\n]",
)
_VALUE = re.compile(r"(?:(?!  | / )[^\n\t|;■*]|\*(?<=[\w*]\*)){1,120}")
_SIGNATURE = r"-? ?([A-Z][a-z]+(?:[ -][A-Z][a-z]+){0,2}|[가-힣]{2,4})(?=\r?$| ?[|/,])"
_SIGNED = Guarded(
    r"(?<![가-힣])([가-힣](?: [가-힣]){1,3}|[가-힣]{2,4})"
    r"(?: (?:드림|올림|배상|拜上)\.?\r?$| ?\((?:인|서명|서명 또는 인)\))"
    rf"|^(?:\w+ )?(?i:{any_of('closing')})[,.!]?\s{{1,4}}^{_SIGNATURE}",
    re.MULTILINE,
    needs=rf"(?m)드림|올림|배상|拜上|\([인서]|\n{_SIGNATURE}",
)
_EXTENSION = (
    r"\.(?i:(?:pdf|jpe?g|png|heic|tiff?|hwpx?|docx?|xlsx?|csv|txt|zip|wav|mp[34]|m4a)(?![a-z]))"
)
_FILE = Guarded(rf"(?<![\w()-])[\w()-]{{2,80}}{_EXTENSION}", needs=_EXTENSION)
_NAME_IN_FILE = re.compile(LIKE_A_NAME)
_RECIPIENTS = re.compile(
    r"(?mi)^(?:받는 ?(?:사람|이|분)|보낸 ?(?:사람|이)|(?:숨은 ?)?참조|[수발]신[인자]?"
    r"|to|from|b?cc) ?:(.{2,300})"
)
_RECIPIENT = re.compile(r"(?:(?<=[:;,])|(?<=[:;,] ))[가-힣]{2,4}(?![가-힣])(?<![팀부과실처점사])")
# As on an identity card: before the same name in Chinese characters.
_BEFORE_HANJA = Guarded(
    r"(?m)^([가-힣](?: ?[가-힣]){1,3}) ?\( ?[一-鿿]{2,4} ?\)", needs=r"\( ?[一-鿿]"
)
_AFTER_A_ROLE = re.compile(rf"[자인주]\([가-힣 ]{{1,6}}\) ?({LIKE_A_NAME})(?![가-힣])")
_SPACED = r" [가-힣\d:,-](?![^\s(,])"
_SPACED_OUT = Guarded(rf"(?<!\S)[가-힣](?:{_SPACED}){{2,120}}", needs=_SPACED * 2)
_NAME_LABEL = r"(?i:sur ?name|(?:given|first|last|family|middle) names?)"
_NOT_A_NAME = rf"(?!{_NAME_LABEL}|(?i:name|nationality|date|sex|dob|passport|e-?mail|phone)\b)"
_ENGLISH_NAME = re.compile(
    rf"{_NAME_LABEL}(?: ?:)? ({_NOT_A_NAME}[A-Z][A-Za-z-]+(?: {_NOT_A_NAME}[A-Z-]{{2,}}\b){{0,2}})"
)
_SPACED_HEADINGS = {Word.NAME: "성명", Word.ROLE: "성명", Word.ADDRESS: "주소"}
# The labels of a form that call for nothing personal, and so are in no word class.
_OTHER_LABEL = re.compile(" ?(?:관 계|직 업|서 명|국 적|귀 하|변 경|정 보|사 항|확 인|동 의|구 분)")


def find_fields(text: str) -> Iterator[Part]:
    """`성명: 김서연`, also with the value in the next cell or on the next line."""
    labels = [label for field in _FIELD.scan(text) if (label := _label(text, field))]
    for (start, end, opening), (stop, _, _) in pairwise([*labels, (len(text), 0, 0)]):
        if value := _VALUE.match(text, opening, stop):
            yield Part(*trimmed(text, *value.span(), " \r,/"), text[start:end])


def _label(text: str, field: re.Match[str]) -> tuple[int, int, int] | None:
    start, end = field.span(1)
    if not heading_word(field[1]):
        return None
    if ":" in field[0]:
        # In `성명: 김서연 연락처:` the second label opens at its own word.
        start += field[1].rfind(" ", 0, find_words(field[1])[-1].start) + 1
    elif end - start > 12 or text[max(0, start - 4) : start].rstrip(" ")[-1:] not in "\n\t|[*·-":
        return None
    return start, end, field.end()


def find_name_places(text: str) -> Iterator[Range]:
    """Where a letter or a form is signed, and the part of a file's name that may be a person's."""
    for signed in _SIGNED.scan(text):
        yield signed.span(signed.lastindex or 0)
    for file in _FILE.scan(text):
        for name in _NAME_IN_FILE.finditer(text, *file.span()):
            rest = text[name.end() : file.end()]
            if not "가" <= rest[0] <= "힣" or any(word.start == 0 for word in find_words(rest)):
                yield name.span()
    for line in scan(_RECIPIENTS, text) if ":" in text else ():
        yield from (name.span() for name in _RECIPIENT.finditer(text, *line.span(1)))
    yield from (name.span(1) for name in _BEFORE_HANJA.scan(text))
    yield from (name.span(1) for name in scan(_AFTER_A_ROLE, text))


def find_bare_fields(text: str) -> Iterator[Column]:
    """Names and addresses with no mark after their label: `성 명 김 서 연`, `Surname KIM`."""
    for name in scan(_ENGLISH_NAME, text) if "ame" in text or "AME" in text else ():
        yield Column("성명", (name.span(1),))
    for run in _SPACED_OUT.scan(text):
        opening = max(0, run.start() - 12)
        words = find_words(text[opening : run.end()])
        # One syllable, such as 성 or 남, is more often part of a name here.
        labels = [(opening + a, opening + b, word) for a, b, word in words if b - a > 1]
        for (_, end, word), (stop, _, _) in pairwise([*labels, (run.end(), 0, Word.OTHER)]):
            if word in _SPACED_HEADINGS and not text[end : run.start()].strip(" :"):
                other = _OTHER_LABEL.search(text, end, stop)
                start, stop = trimmed(text, end, other.start() if other else stop, " :,")
                if stop - start > 2 and text[start + 1] == " ":
                    yield Column(_SPACED_HEADINGS[word], ((start, stop),))
