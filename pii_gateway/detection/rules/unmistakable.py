"""RRNs, mobile numbers and card numbers, by their own digits alone.

No word, letter or number beside one excuses it. A contract number that is caught by mistake still
reaches its field, by the restoring rules.
"""

import datetime
import re
from collections.abc import Iterator

from hub_core.tokens import Kind
from pii_gateway.detection import shapes
from pii_gateway.detection.context import Context, Hit
from pii_gateway.detection.rules import explained
from pii_gateway.detection.rules.digit_runs import Number
from pii_gateway.detection.scanning import Runs, scan
from pii_gateway.detection.words import Word

_GAP = r"(?: ?[-_./·~] ?| {1,2})"
# File names join a date or a time to a number with nothing between them.
_STAMP = rf"(?:20{shapes.YYMMDD}(?:\d{{6}})?)?"
# Shorter stamps, and other values, count only beside the two forms that they could not fake.
_NEIGHBOUR = rf"(?:(?:20)?{shapes.YYMMDD}(?:\d{{4}}|\d{{6,7}})?|010\d{{8}})?"
_NEIGHBOUR_OR_TIME = rf"(?:{_NEIGHBOUR}|[0-2]\d[0-5]\d(?:[0-5]\d)?)"
# The digits of an escape, such as %22, belong to no number.
_OPENING = r"(?:(?<!\d)|(?<=%[2-7]\d)|(?<=\\u00[2-7]\d))"
# The kind, the fewest digits that it has, its form, and what may touch it.
_FORMS = (
    (Kind.RRN, 13, rf"{shapes.YYMMDD}{_GAP}?[1-8]\d{{6}}", _NEIGHBOUR),
    (Kind.PHONE, 11, r"010\d{8}", _NEIGHBOUR_OR_TIME),
    (
        Kind.PHONE,
        10,
        rf"(?:82{_GAP}?0?|0)1(?:0(?:\) ?|{_GAP})?\d{{4}}|[16-9]{_GAP}?\d{{3,4}}){_GAP}?\d{{4}}",
        _STAMP,
    ),
    (Kind.CARD, 16, rf"\d{{4}}(?P<gap>{_GAP})(?:\d{{4}}(?P=gap)\d{{4}}(?P=gap)\d{{4}})", _STAMP),
    (Kind.CARD, 14, rf"3\d{{3}}{_GAP}?\d{{6}}{_GAP}?\d{{4,5}}|(?:[3-69]\d|2[2-7])\d{{14}}", _STAMP),
)
# Each match takes one digit, so that readings which overlap are all found.
_PATTERNS = [
    (kind, least, re.compile(rf"(?=\d){_OPENING}(?={before}(?P<value>{form}){beside}(?!\d))\d"))
    for kind, least, form, beside in _FORMS
    # Of two values that touch, each needs a reading of its own.
    for before in ((beside,) if beside == _STAMP else ("", rf"(?=\d{{12}}){beside}"))
]
# Every value lies within such a stretch, and so does whatever touches it.
_STRETCHES = Runs(r"\d", r"\D{1,3}", least=10, opens=r"\d")
_GROUP = re.compile(r"\d+")
_OF_A_HASH = re.compile(r"[\dA-Fa-f-]")
_HASH = re.compile(
    r"(?<![\da-z])(?:[\da-f]{64}|[\da-f]{40}|[\da-f]{32}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})"
    r"(?![\da-z])",
    re.IGNORECASE,
)
_LONGEST_HASH = 64
_FRACTION = re.compile(r"-?0\.\d+")


def find_unmistakable(context: Context) -> Iterator[Hit]:
    text = context.text
    # Several forms may read the same value.
    for kind, start, end in dict.fromkeys(_readings(text)):
        typed = text[start:end]
        groups = _GROUP.findall(typed)
        number = Number(start, end, typed, "".join(groups), tuple(map(len, groups)))
        if _is_one(kind, context, number) and not _is_in_hash(text, number):
            has_plus = kind == Kind.PHONE and context.before(start, 1) + typed[0] == "+8"
            yield Hit(start - has_plus, end, kind)


def _readings(text: str) -> Iterator[tuple[Kind, int, int]]:
    stretches = [
        (start, end, sum(map(str.isdecimal, text[start:end])))
        for start, end in _STRETCHES.find(text)
    ]
    for kind, least, pattern in _PATTERNS if stretches else ():
        for start, end, digits in stretches:
            for match in scan(pattern, text, start, end) if digits >= least else ():
                yield kind, *match.span("value")


def _is_one(kind: str, context: Context, number: Number) -> bool:
    digits = number.digits
    if kind == Kind.RRN:
        if _is_dated_serial(number):
            return False
        if digits.endswith("000") and "-" not in number.typed:
            return not explained.is_quantity(context, number)
        is_time = shapes.is_unix_time(number.typed) and context.hint(number.start).names(Word.TIME)
        return not is_time
    if kind == Kind.CARD:
        if number.typed.count("-") == 3:
            return not shapes.is_years(digits)
        is_fraction = _FRACTION.fullmatch(context.text)
        return shapes.has_card_check_digit(digits) and not (is_fraction or shapes.is_years(digits))
    return True


def _is_dated_serial(number: Number) -> bool:
    """`2601011234567` opens with a recent date. As an RRN it would be a centenarian's, and theirs
    all have a check digit."""
    digits, this_year = number.digits, datetime.datetime.now(datetime.UTC).year % 100
    is_centenarian = digits[6] in "12" and int(digits[:2]) <= this_year
    return is_centenarian and len(number.sizes) == 1 and not shapes.has_rrn_check_digit(digits)


def _is_in_hash(text: str, number: Number) -> bool:
    # A hash is longer than any value, so it would go on at one end.
    edges = text[number.start - 1 : number.start] + text[number.end : number.end + 1]
    if not _OF_A_HASH.search(edges):
        return False
    nearby = _HASH.finditer(text, max(0, number.start - _LONGEST_HASH), number.end + _LONGEST_HASH)
    return any(
        found.start() <= number.start and number.end <= found.end() and not found[0].isdigit()
        for found in nearby
    )
