"""How far a finding is trusted, and which of two in the same place is kept."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from hub_core.tokens import Kind
from pii_gateway.detection.spans import WITHHELD, Span
from pii_gateway.detection.values import identity
from pii_gateway.masking.halves import is_rrn_half
from pii_gateway.vault.entries import Origin

_NUMBERS = frozenset({Kind.RRN, Kind.PHONE, Kind.CARD, Kind.ACCOUNT, Kind.DRIVER_LICENSE})
_ROUNDED = re.compile(r"\d(?:\.\d+)?[Ee]\+\d\d")
_REACH = 24


def origin_of(text: str, span: Span, origin: Origin) -> Origin:
    """A held value also matches by a part, such as an RRN's back half. That does not make it the
    file's own, which whoever attached the file could see whole and confirm."""
    if origin is not Origin.DOCUMENT:
        return origin
    is_whole = identity(span.kind, text[span.start : span.end]) == identity(span.kind, span.value)
    return origin if is_whole else Origin.TEXT


def withheld_if_rounded(text: str, span: Span) -> Span:
    """A number that a spreadsheet saved as `3.33301E+12` has lost its digits: it gets no token."""
    if span.kind not in _NUMBERS:
        return span
    # The finding may be only the digits on one side of the E.
    for found in _ROUNDED.finditer(text, max(0, span.start - _REACH), span.end + _REACH):
        if found.start() < span.end and span.start < found.end():
            start, end = min(span.start, found.start()), max(span.end, found.end())
            return replace(span, kind=WITHHELD, start=start, end=end)
    return span


def covering(spans: Iterable[Span]) -> list[Span]:
    """In order and without overlaps. Of two in the same place, the first is kept."""
    merged, position = [], 0
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if span.end > position:
            merged.append(span if span.start >= position else replace(span, start=position))
            position = span.end
    return merged


def may_be_a_code(span: Span) -> bool:
    return span.guessed or (span.unlabelled and span.kind in (Kind.RRN, Kind.CARD, Kind.HEALTH))


def is_unsure(span: Span) -> bool:
    return span.guessed or is_rrn_half(span)


def is_whole_and_sure(text: str, spans: Sequence[Span]) -> bool:
    """Whether one finding takes all of the text, and once it is held yields to no other value."""
    if len(spans) != 1 or spans[0].end - spans[0].start < len(text):
        return False
    # A birth date without its century yields to the same date with one.
    return not is_unsure(spans[0]) and spans[0].kind not in (Kind.BIRTHDATE, WITHHELD)


def yields_to(detected: Span, known: Span) -> bool:
    if detected.guessed or detected.kind == WITHHELD:
        return not known.guessed
    return detected.kind == known.kind and len(known.value) > len(detected.value)
