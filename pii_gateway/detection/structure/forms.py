"""Forms, and the places in mail and file names where a name stands."""

import re
from collections.abc import Iterator
from itertools import pairwise

from pii_gateway.detection.scanning import scan
from pii_gateway.detection.structure.parts import Part, Range, trimmed
from pii_gateway.detection.structure.tables import heading_word
from pii_gateway.detection.words import LIKE_A_NAME, any_of, find_words

_LABEL = r"[^\W\d_](?:[^\W_]|[ _.](?=\w)){0,19}(?:\([^()\n]{1,10}\))?"
# A label ends at a colon, a cell's edge or the line's end.
_FIELD = re.compile(rf"(?<![^\W_])({_LABEL})\]? ?(?:[:\t|]|\r?\n)\s{{0,4}}")
_VALUE = re.compile(r"(?:(?!  | / )[^\n\t|;■*]|\*(?<=[\w*]\*)){1,120}")
_SIGNED = re.compile(
    r"(?m)(?<![가-힣])([가-힣](?: [가-힣]){1,3}|[가-힣]{2,4})"
    r"(?: (?:드림|올림|배상|拜上)\.?\r?$| ?\((?:인|서명|서명 또는 인)\))"
    rf"|^(?:\w+ )?(?i:{any_of('closing')})[,.!]?\s{{1,4}}^-? ?"
    r"([A-Z][a-z]+(?:[ -][A-Z][a-z]+){0,2}|[가-힣]{2,4})(?=\r?$| ?[|/,])"
)
_FILE = re.compile(
    r"(?i)(?<![\w()-])[\w()-]{2,80}\.(?:pdf|jpe?g|png|heic|tiff?|hwpx?|docx?|xlsx?|csv|txt|zip"
    r"|wav|mp[34]|m4a)(?![a-z])"
)
_NAME_IN_FILE = re.compile(rf"{LIKE_A_NAME}(?![가-힣])")


def find_fields(text: str) -> Iterator[Part]:
    """`성명: 김서연`, also with the value in the next cell or on the next line."""
    labels = [label for field in scan(_FIELD, text) if (label := _label(text, field))]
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
    for signed in scan(_SIGNED, text):
        yield signed.span(signed.lastindex or 0)
    for file in scan(_FILE, text) if "." in text else ():
        yield from (name.span() for name in _NAME_IN_FILE.finditer(text, *file.span()))
