"""Finds numbers and birth dates that the vault already holds, however they are written."""

import re
from collections.abc import Iterable, Iterator

import phonenumbers

from hub_core.tokens import Kind
from pii_gateway.detection import shapes
from pii_gateway.detection.context import Context
from pii_gateway.detection.dates import find_dates
from pii_gateway.detection.layered import LayeredMap
from pii_gateway.detection.rules import explained
from pii_gateway.detection.rules.digit_runs import MOST_DIGITS, Number
from pii_gateway.detection.scanning import scan
from pii_gateway.detection.spans import Span
from pii_gateway.detection.spelled import SPOKEN_GAP

_GROUP = re.compile(r"\d+(?:\*{3,}|[xX]{3,})?|\*{3,}|[xX]{3,}")
_GAP = re.compile(r"[-\s.,/·_~()|:=]{0,5}|" + SPOKEN_GAP)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+")
_SURELY_NOT_CHANCE = 10
_OPENING_DIGITS = 4


Value = tuple[str, str]
"""A kind and a canonical value."""


class KnownNumbers:
    def __init__(self, values: Iterable[Value] = (), earlier: "KnownNumbers | None" = None) -> None:
        """An index of these values and those of `earlier`, which stays as it is."""
        self._spellings: LayeredMap[str, Value] = LayeredMap()
        self._openings: LayeredMap[str, bool] = LayeredMap()
        self._birthdates: LayeredMap[str, str] = LayeredMap()
        if earlier is not None:
            self._spellings = LayeredMap(earlier._spellings)
            self._openings = LayeredMap(earlier._openings)
            self._birthdates = LayeredMap(earlier._birthdates)
        spellings: dict[str, Value] = {}
        birthdates = {}
        for pair in values:
            kind, value = pair
            if kind == Kind.BIRTHDATE and len(value) == 8:
                birthdates[value] = birthdates[value[2:]] = value
                continue
            spellings[value.removeprefix("+")] = pair
            for spelling in _other_spellings(kind, value):
                if spelling not in spellings and spelling not in self._spellings:
                    spellings[spelling] = pair
        self._spellings.update(spellings)
        self._openings.update({spelling[:_OPENING_DIGITS]: True for spelling in spellings})
        self._birthdates.update(birthdates)

    def __bool__(self) -> bool:
        return bool(self._spellings or self._birthdates)

    def find(self, text: str) -> Iterator[Span]:
        """Appearances in a folded text. They may overlap."""
        groups = list(scan(_GROUP, text))
        if not groups and not self._birthdates:
            return
        context = Context(text, "")
        if self._birthdates:
            yield from self._find_birthdates(context)
        for first in range(len(groups)):
            for number in self._matches(text, groups[first : first + MOST_DIGITS]):
                if not _is_chance(context, number):
                    kind, value = self._spellings[number.digits]
                    yield Span(_start(context, number, kind), number.end, kind, value)

    def _find_birthdates(self, context: Context) -> Iterator[Span]:
        for written in find_dates(context.text):
            digits = written.digits if written.has_century else written.digits[2:]
            if value := self._birthdates.get(digits):
                typed = context.text[written.start : written.end]
                number = Number(written.start, written.end, typed, digits, (len(digits),))
                if not (typed.isdigit() and _is_chance(context, number)):
                    yield Span(written.start, written.end, Kind.BIRTHDATE, value)

    def _matches(self, text: str, groups: list[re.Match[str]]) -> Iterator[Number]:
        digits, start, end = "", groups[0].start(), groups[0].start()
        for group in groups:
            digits += group[0].lower().replace("x", "*")
            if not self._may_be_spelled(digits) or not _GAP.fullmatch(text, end, group.start()):
                return
            end = group.end()
            if digits in self._spellings:
                yield Number(start, end, text[start:end], digits, (len(digits),))

    def _may_be_spelled(self, digits: str) -> bool:
        """False only if no spelling begins with these digits."""
        return len(digits) < _OPENING_DIGITS or digits[:_OPENING_DIGITS] in self._openings


def _other_spellings(kind: str, value: str) -> list[str]:
    if kind == Kind.RRN and len(value) == 13 and value[6:].isdigit():
        return [value[6:]]
    if kind == Kind.DRIVER_LICENSE and len(value) == 12:
        return [value[2:]]
    if kind != Kind.PHONE or len(value) < 9:
        return []
    if value[0] == "0":
        abroad = ["82" + value, "82" + value[1:], "0082" + value, "0082" + value[1:]]
        return [*abroad, value[1:], value[3:]] if value.startswith("010") else abroad
    for length in (1, 2, 3):
        if value[0] == "+" and value[1 : 1 + length].isdigit():
            code, national = value[1 : 1 + length], value[1 + length :]
            if int(code) in phonenumbers.COUNTRY_CODE_TO_REGION_CODE:
                return [national, f"0{national}", f"{code}0{national}", f"00{code}{national}"]
    return []


def _is_chance(context: Context, number: Number) -> bool:
    """The same digits, but as an amount or as part of some other number or code."""
    text, is_short = context.text, len(number.digits) < _SURELY_NOT_CHANCE
    if _THOUSANDS.fullmatch(number.typed):
        return True
    if number.typed.isdigit() and number.typed[0] != "0" and explained.is_quantity(context, number):
        return True
    if not is_short:
        return False
    if re.match(r"[-.,]\d", text[number.end : number.end + 2]):
        return True
    return bool(
        re.fullmatch(r"\d[-.]", context.before(number.start, 2))
        or explained.is_in_code(context, number)
        or explained.is_in_hex_id(context, number)
        or (number.typed.isdigit() and context.hint(number.start).not_personal)
    )


def _start(context: Context, number: Number, kind: str) -> int:
    """Take in the `+`, the bracket or the region's name that opens the number."""
    before = context.before(number.start, 5)
    opening = None
    if kind == Kind.PHONE:
        opening = re.search(r"\(?\+?$" if ")" in number.typed else r"\+$", before)
    elif kind == Kind.DRIVER_LICENSE and len(number.digits) == 10:
        opening = shapes.LICENCE_REGION_AT_END.search(before)
    return number.start - (len(opening[0]) if opening else 0)
