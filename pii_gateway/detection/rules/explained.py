"""Numbers whose own form shows that they are something else: amounts, or parts of a hash."""

import re

from pii_gateway.detection.context import Context
from pii_gateway.detection.rules.digit_runs import Number
from pii_gateway.detection.words import HARMLESS, LABELS, Word, find_words

_UNIT = re.compile(
    # After a space, 원 may open another word: 원금, 원무과.
    r"원(?![래본하장금])| ?(?:[만억천] ?원|원(?![가-힣])|원[이을은의에으입인짜씩만도과요]"
    r"|[만억] ?(?:달러|불)"
    r"|달러|%|(?:won|krw|usd|dollars?|bytes|ms)(?![a-z]))",
    re.IGNORECASE,
)
_COUNTER = re.compile(r"(?:[건개명회주점엔]|km|kg)(?:[^가-힣a-z]|[이을은의입]|$)", re.IGNORECASE)
_THOUSANDS = re.compile(r",\d{3}(?!\d)")
_CURRENCY = re.compile(r"(?:[$₩€£¥]|krw|usd) ?$", re.IGNORECASE)
_CODE_BEFORE = re.compile(r"[A-Za-z][A-Za-z\d]*(?:[-_][A-Za-z\d]+)*[-_]?$")
_CODE_AFTER = re.compile(r"[A-Za-z]{1,2}\d|[a-f]{1,8}(?![g-z])|-[\da-f]{0,11}[a-f]")
_OF_AN_ID = re.compile(r"[-\w]", re.ASCII)
_HEX = re.compile(
    r"(?:0x|(?<![g-z]))[\da-f]{16,}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}", re.IGNORECASE
)
_IN_EVERY_HEX = re.compile(r"[\dA-Fa-f][\dA-Fa-f]{11}")
_NAMING = LABELS | {Word.BANK}


def is_quantity(context: Context, number: Number) -> bool:
    text, end = context.text, number.end
    # Nobody counts to ten digits: after those, 건 is "the case of" and 명 opens 명의.
    if len(number.digits) < 10 and _COUNTER.match(text, end):
        return True
    if number.sizes[-1] <= 3 and _THOUSANDS.match(text, end):
        return True
    return bool(_UNIT.match(text, end) or _CURRENCY.search(context.before(number.start, 4)))


def is_in_hex_id(context: Context, number: Number) -> bool:
    """Part of a UUID or a hash."""
    edges = context.before(number.start, 1) + context.text[number.end : number.end + 1]
    if len(number.sizes) < 2 and not _OF_AN_ID.search(edges):
        return False
    start = max(0, number.start - 40)
    if not _IN_EVERY_HEX.search(context.text, start, number.end + 40):
        return False
    return any(
        start + found.start() <= number.start
        and number.end <= start + found.end()
        and not found[0].isdigit()
        for found in _HEX.finditer(context.text[start : number.end + 40])
    )


def is_in_code(context: Context, number: Number) -> bool:
    """Glued to letters, as in `CLM2601011234567`, unless they are a label, as in `tel0234`."""
    before = context.before(number.start, 24)
    if before[-1:].isascii() and (prefix := _CODE_BEFORE.search(before)):
        labels = [m.word for m in find_words(prefix[0]) if m.word in _NAMING]
        return not labels or labels[-1] in HARMLESS
    return _CODE_AFTER.match(context.text, number.end) is not None
