"""Numbers that come in pieces: split by unusual marks, or only their last four digits."""

import re
from collections.abc import Iterator

from hub_core.tokens import Kind
from pii_gateway.detection import shapes
from pii_gateway.detection.context import Context, Hit
from pii_gateway.detection.labels import Label, find_labels
from pii_gateway.detection.scanning import scan

_MOBILE = re.compile(
    r"(?<![A-Za-z\d_])(?<!\d[,.-])0 ?1 ?0(?:[^\w*#+\ufffc]{1,3}\d(?: ?\d){3}){2}(?!\d)"
)
_CARD = re.compile(
    r"(?<![\w,.-])[3-69]\d{3}(?:(?=[-\s]?[,\t\r\n])[-,\s]{1,3}\d{4}){3}(?!\d)", re.ASCII
)
_MORE_OF_A_LIST = re.compile(r"[,\s]{1,3}\d{4}(?!\d)")
_LAST = re.compile(
    r"(?:끝|뒷|뒤|마지막) ?(?:[4네] ?)?(?:자리|번호)(?: ?(?:[4네] ?(?:자리|개)))?[은는이가요]?"
    r"|end(?:ing|s) (?:in|with)|last (?:4|four)(?: digits)?(?: are| is)?",
    re.IGNORECASE,
)
_FOUR_DIGITS = r"(\d{4})(?![-.,/ ]?[\d*]| ?[년만원])"
_LAST_DIGITS = re.compile(rf"(?:{_LAST.pattern})[ :]{{0,3}}{_FOUR_DIGITS}", re.IGNORECASE)
_ASKS_FOR_LAST = re.compile(rf"(?>{_LAST.pattern})(?![ :]{{0,3}}(?:\d{{4}}|[A-Z]+_))")
_ANSWERED_DIGITS = re.compile(rf"(?<![A-Za-z\d])(?<!\d[-./]){_FOUR_DIGITS}")
_OWNERS = {Label.PHONE: Kind.PHONE, Label.CARD: Kind.CARD, Label.ACCOUNT: Kind.ACCOUNT}
_WITHOUT_PREFIX = re.compile(
    r"(?:(?<![가-힣])[내제새] ?번호[은는가요]?|번호 ?바[꿨뀌][가-힣]{1,4})[ :,.]{1,3}"
    r"([2-9]\d{3}[-. ]?\d{4})(?![-.,/ ]?[\d*]| ?[년만원])"
)
# Older systems keep a number in three fields: hpNo1, hpNo2 and hpNo3.
_PART_KEY = (
    r"(?=[hHtTpPmM])(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))"
    r"(?i:(?:hp|tel|phone|mobile|mbl|mphn)_?(?:no|num|number)?_?(?:[23]|mid|middle|last|end))"
)
_KEYED_PART = re.compile(rf"""{_PART_KEY}["']? ?[:=>] ?["']?(\d{{3,4}})(?![-. ]?\d)""")
_RRN_WITH_CENTURY = re.compile(
    r"(?<![\w.-])(?:19|20)(\d\d)([-./ ]?)([01]\d)\2([0-3]\d)\.? ?- ?([1-8]\d{6})(?![\d-])",
    re.ASCII,
)
_MY_NUMBER = re.compile(r"(?:^|\s)[내제] ?번호 ?$")


def find_broken_numbers(context: Context) -> Iterator[Hit]:
    """A mobile or card number whose groups are split by commas, tabs, line ends or the like."""
    if len(context.text) < 13:
        return
    for match in scan(_MOBILE, context.text):
        yield Hit(*match.span(), Kind.PHONE)
    for match in scan(_CARD, context.text):
        digits = re.sub(r"\D", "", match[0])
        if shapes.has_card_check_digit(digits) or not _is_list(context, match):
            yield Hit(*match.span(), Kind.CARD)


def find_phones_without_prefix(context: Context) -> Iterator[Hit]:
    """`제 번호 2345 6789`, where 010 goes without saying."""
    if context.text.isascii():
        return
    for match in scan(_WITHOUT_PREFIX, context.text):
        yield Hit(*match.span(1), Kind.PHONE)


def find_phone_parts(context: Context) -> Iterator[Hit]:
    text = context.text
    if len(text) > 4:
        yield from (Hit(*match.span(1), Kind.PHONE) for match in scan(_KEYED_PART, text))
    elif len(text) >= 3 and text.isdigit() and re.search(f"{_PART_KEY}$", context.cue):
        yield Hit(0, len(text), Kind.PHONE)


def find_rrns_with_century(context: Context) -> Iterator[Hit]:
    """`1990.03.15-1234567`. A dated serial looks the same, so its digits must agree on the era."""
    if len(context.text) < 16:
        return
    for match in scan(_RRN_WITH_CENTURY, context.text):
        rrn = "".join(match.group(1, 3, 4, 5))
        agrees = match[0].startswith("19") == (rrn[6] in "1256")
        hint = context.hint(match.start())
        is_likely = match[0].startswith("19") or Label.RRN in hint
        if agrees and is_likely and shapes.is_rrn(rrn) and not hint.not_personal:
            yield Hit(*match.span(), Kind.RRN, joined=rrn)


def _is_list(context: Context, match: re.Match[str]) -> bool:
    """Four amounts or counts in a row, and not a card with a mistyped digit."""
    hint = context.hint(match.start())
    if hint.names(Label.CARD):
        return False
    return bool(
        hint.not_personal
        or re.search(r"00(?!\d)|\t|, ", match[0])
        or re.search(r"\d\s$", context.before(match.start(), 2))
        or _MORE_OF_A_LIST.match(context.text, match.end())
    )


def find_last_digits(context: Context) -> Iterator[Hit]:
    """`카드 끝자리 6614`, which is how people name their own card, account or phone."""
    if context.question and _ASKS_FOR_LAST.search(context.question):
        for match in scan(_ANSWERED_DIGITS, context.text):
            labels = context.hint(match.start()).labels
            if owner := next((_OWNERS[label] for label in labels if label in _OWNERS), None):
                yield Hit(*match.span(), owner)
    if len(context.text) < 8:
        return
    for match in scan(_LAST_DIGITS, context.text):
        before = context.before(match.start(), 16)
        named = find_labels(before)
        kind = _OWNERS.get(named[0][0]) if named else None
        if kind or _MY_NUMBER.search(before):
            yield Hit(*match.span(1), kind or Kind.PHONE)
