"""Cuts a text into stretches of digits, and lists the ways to read each as one number."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pii_gateway.detection import shapes
from pii_gateway.detection.scanning import Runs
from pii_gateway.detection.spelled import SPOKEN_GAP

MOST_DIGITS = 20

_DIGITS = r"(?:[\d*]{1,64}|[xX#]{2,8}(?![A-Za-z])|(?<=[\dxX])[xX](?![A-Za-z]))"
_GAP = r" {0,2}[-./·_~=] {0,2}|-\r?\n ?|--| {1,3}| ?\) ?-?| ?\(|" + SPOKEN_GAP
_CHAINS = Runs(_DIGITS, _GAP, opens=r"[\d*xX#]")
_GROUPS = re.compile(f"{_DIGITS}+")
_TIGHT = frozenset("-._·")
_HIDDEN = str.maketrans("xX#", "***")
_MARKDOWN = re.compile(r"(\*{1,3})(?=\d)")
_CLOSING = re.compile(r"\d\*\*")

Range = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Number:
    """Neighbouring groups of digits, read as one number."""

    start: int
    end: int
    typed: str
    digits: str
    """Without separators, and with `*` for each hidden digit."""
    sizes: tuple[int, ...]
    """How many digits each group has."""


def chains(text: str) -> Iterator[list[Number]]:
    """Each stretch of digits, as the parts that cannot be cut: `010-2345-6789`, but not `1 2`."""
    for chain in _CHAINS.find(text):
        start, end = _without_emphasis(text, *chain)
        if end - start >= 2:
            groups = [
                cut for group in _GROUPS.finditer(text, start, end) for cut in _unglued(group)
            ]
            yield [_number(text, part) for part in _parts(text, groups)]


def readings(text: str, parts: list[Number], first: int) -> list[Number]:
    """Every number that starts with `parts[first]`, longest first."""
    found, start = [parts[first]], parts[first].start
    digits, sizes = parts[first].digits, parts[first].sizes
    is_complete = len(digits) >= 11 or (len(digits) == 10 and len(sizes) > 1)
    in_a_list = first > 0 and all(len(part.digits) < 3 for part in parts[first : first + 4])
    if is_complete or in_a_list:
        return found
    # In a long row of numbers, joining is tried only where it could give a whole one.
    least = 4 if len(parts) == 2 else 6 if len(parts) <= MOST_DIGITS else 10
    for index in range(first + 1, min(len(parts), first + MOST_DIGITS)):
        part = parts[index]
        if len(part.digits) >= 10 and len(digits) <= 8 and shapes.is_rrn_front(digits[-6:]):
            break  # A date, and then a whole number.
        digits, sizes = digits + part.digits, sizes + part.sizes
        if len(digits) > MOST_DIGITS:
            break
        if len(digits) >= least:
            found.append(Number(start, part.end, text[start : part.end], digits, sizes))
    return found[::-1]


def _without_emphasis(text: str, start: int, end: int) -> Range:
    """Markdown's `**` around a number, or a bullet before it, hides no digits."""
    if text.startswith("* ", start):
        return start + 2, end
    if opening := _MARKDOWN.match(text, start, end):
        return opening.end(), end - len(opening[1]) * text.endswith(opening[1], start, end)
    if _CLOSING.fullmatch(text[end - 3 : end]) and "**" in text[max(0, start - 40) : start]:
        return start, end - 2
    return start, end


def _parts(text: str, groups: list[Range]) -> Iterator[list[Range]]:
    part: list[Range] = []
    for group in groups:
        if part and not _belongs(text, part, group):
            yield from _cut_if_too_long(text, part)
            part = []
        part.append(group)
    if part:
        yield from _cut_if_too_long(text, part)


def _belongs(text: str, part: list[Range], group: Range) -> bool:
    gap = text[part[-1][1] : group[0]]
    if gap != " ":
        return gap in _TIGHT
    # Read out digit by digit, unless the next digit opens a number of its own.
    singles = all(end - start == 1 for start, end in (part[0], part[-1], group))
    return singles and text[group[1] : group[1] + 1] != "-"


def _unglued(group: re.Match[str]) -> list[Range]:
    start, end = group.span()
    cut = _seam(group[0])
    return [(start, start + cut), (start + cut, end)] if cut else [(start, end)]


def _seam(digits: str) -> int:
    """Where an RRN and a mobile number meet, if they were typed with nothing between them."""
    if len(digits) != 24:
        return 0
    if shapes.is_rrn(digits[:13]) and shapes.is_mobile(digits[13:]):
        return 13
    return 11 if shapes.is_mobile(digits[:11]) and shapes.is_rrn(digits[11:]) else 0


def _cut_if_too_long(text: str, part: list[Range]) -> list[list[Range]]:
    """`900315-1234567-01023456789` is more than one number."""
    length = sum(end - start for start, end in part)
    if length < MOST_DIGITS:
        return [part]
    if length > len(part):
        return [[group] for group in part]
    cut = _seam("".join(text[start] for start, _ in part))
    return [part[:cut], part[cut:]] if cut else [part]


def _number(text: str, groups: list[Range]) -> Number:
    start, end = groups[0][0], groups[-1][1]
    digits = "".join(text[left:right] for left, right in groups).translate(_HIDDEN)
    return Number(start, end, text[start:end], digits, tuple(b - a for a, b in groups))
