"""Whether a literal that is bound for a marked field is one value of its kind, and nothing else."""

import re
from collections.abc import Callable, Sequence

import phonenumbers

from hub_core.tokens import HEALTH_KINDS, Kind
from pii_gateway.detection import shapes
from pii_gateway.detection.context import Context
from pii_gateway.detection.dates import read_date
from pii_gateway.detection.folding import fold_characters, fold_digits
from pii_gateway.detection.rules.unmistakable import find_unmistakable
from pii_gateway.detection.spans import Span
from pii_gateway.detection.values import canonical, is_plausible

_EMAIL = re.compile(r"[\w.%+'&=-]{1,64}@(?:[\w-]+\.)+(?:[a-z]{2,24}|한국)")
_NORTH_AMERICAN = re.compile(r"(?:1[-. ])?\(?[2-9]\d\d(?:\) ?|[-. ])\d{3}[-. ]\d{4}(?!\d).*")
_DATE = re.compile(r"(?:19|20)\d\d([-./] ?)\d\d?\1\d\d?\.?")
_DATE_WORDS = re.compile(
    r"(?:[\W\d년월일생TZ]|st|nd|rd|th|of|[영공이삼사오육유칠팔구십시백천]"
    r"|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}){1,64}",
    re.IGNORECASE,
)
_PLACE = re.compile(r"^\d{3}-?\d{2,3}$|\d[호층]|\d,? [A-Za-z]{2}|[시도군구읍면동리로길](?!\w)")
_DISTRICT_THEN_MORE = re.compile(r"\w[시도군구] \w+[시군구읍면동로길](?!\w)")
_NAME_THEN_WORDS = re.compile(r"[가-힣]{3,4},? (?=(?:\W*[가-힣]){3})")
_NAMED_BUILDING = re.compile(r"\w+ (?=빌딩|빌라|아파트|타워|센터|회관|기념관|오피스텔|맨션|상가)")
_LONGEST_DOMESTIC_ACCOUNT = 14


def is_literal_of(kind: str, text: str, found: Sequence[Span]) -> bool:
    """`found` is what the detector sees in the text when nothing tells it what to expect."""
    value = canonical(kind, text)
    if "*" in value or not is_plausible(kind, value):
        return False
    if kind not in _NUMBERS and kind != Kind.EMAIL:
        return _is_text_of(kind, text, value, found)
    folded = fold_digits(fold_characters(text.strip())).text
    others = {hit.kind for hit in find_unmistakable(Context(folded, ""))} - {kind}
    if kind == Kind.EMAIL:
        # Many people's address is their mobile number.
        return others <= {Kind.PHONE} and _EMAIL.fullmatch(value) is not None
    if kind == Kind.ACCOUNT and _is_account_all_the_same(value, folded, others):
        return True
    return not others and _NUMBERS[kind](value, folded)


def _is_account_all_the_same(value: str, typed: str, others: set[str]) -> bool:
    if others == {Kind.PHONE}:
        # Some accounts hold a mobile number's digits among their own.
        is_phone = shapes.is_mobile(canonical(Kind.PHONE, typed))
        return len(value) <= _LONGEST_DOMESTIC_ACCOUNT and not is_phone and " " not in typed
    # One large bank's accounts open with 100, so many read as a birth in 2010.
    if others == {Kind.RRN} and typed == value and len(value) == 13 and value.startswith("100"):
        return not (value[6] in "3478" and shapes.has_rrn_check_digit(value))
    return False


def _is_rrn(value: str, typed: str) -> bool:
    return shapes.is_rrn(value) or re.fullmatch(r"\d{6}-\d{7}", typed) is not None


def _is_phone(value: str, typed: str) -> bool:
    if value.startswith("+"):
        return phonenumbers.is_possible_number_string(value, "KR")
    is_domestic = shapes.is_phone(value) or shapes.is_service_line(value)
    return is_domestic or _NORTH_AMERICAN.fullmatch(typed) is not None


def _is_card(value: str, _typed: str) -> bool:
    return len(value) in (15, 16) or (len(value) > 13 and shapes.has_card_check_digit(value))


def _is_birthdate(value: str, typed: str) -> bool:
    return read_date(value) is not None and _DATE_WORDS.fullmatch(typed) is not None


def _is_account(_value: str, typed: str) -> bool:
    return not (_DATE.fullmatch(typed) or re.fullmatch(r"\d{6}-\d{7}", typed))


_NUMBERS: dict[str, Callable[[str, str], bool]] = {
    Kind.RRN: _is_rrn,
    Kind.PHONE: _is_phone,
    Kind.CARD: _is_card,
    Kind.ACCOUNT: _is_account,
    Kind.BIRTHDATE: _is_birthdate,
    Kind.PASSPORT: lambda value, typed: len(value) <= 9 and not _DATE.fullmatch(typed),
    Kind.DRIVER_LICENSE: lambda value, typed: (
        sum(map(str.isalpha, value)) <= 7 and not _DATE.fullmatch(typed)
    ),
}


def _is_text_of(kind: str, text: str, value: str, found: Sequence[Span]) -> bool:
    """Names and addresses have no fixed form, so only what is clearly something else is refused."""
    kinds = {span.kind for span in found}
    if kind in HEALTH_KINDS:
        # A drug, an eponym or a clinic may read as a name or a place.
        return kinds <= {*HEALTH_KINDS, Kind.PERSON, Kind.ADDRESS}
    if kind == Kind.ADDRESS:
        kinds -= {Kind.HOSPITAL}  # A building's name.
    if kind not in (Kind.PERSON, Kind.ADDRESS):
        # An operator's kind, whose pattern may need a label that a literal lacks.
        if kind in kinds:
            return len(found) == 1 and text[found[0].start : found[0].end] == text.strip()
        return all(span.guessed or span.kind == Kind.PERSON for span in found)
    if not kinds <= {Kind.PERSON, Kind.ADDRESS}:
        return False
    names = [span for span in found if span.kind == Kind.PERSON]
    if kind == Kind.ADDRESS:
        is_place = Kind.ADDRESS in kinds or (not names and _PLACE.search(value) is not None)
        words = re.findall(r"\w+", _NAMED_BUILDING.sub("", text))
        return is_place and not any(text[name.start : name.end] in words[1:] for name in names)
    if Kind.ADDRESS in kinds and _DISTRICT_THEN_MORE.search(value):
        return False
    has_more = _NAME_THEN_WORDS.match(value)
    return not (has_more and names and names[0].value == value.split()[0].rstrip(","))
