"""A labelled number that a form has cut up (`[0][1][0]-…`), or that a scanner has garbled."""

import re
from collections.abc import Iterator

from hub_core.tokens import Kind
from pii_gateway.detection import shapes
from pii_gateway.detection.context import Context, Hit
from pii_gateway.detection.dates import read_date
from pii_gateway.detection.words import Word

_KINDS = {
    Word.RRN: Kind.RRN,
    Word.PHONE: Kind.PHONE,
    Word.CARD: Kind.CARD,
    Word.BIRTH: Kind.BIRTHDATE,
}
_MARK = r"[-\s|\[\]()_.,~=/년월일]"
_FILLED = re.compile(
    rf"(?:[ :|_]|\(년\)){{0,6}}((?:[(\[] ?)?\d(?:{_MARK}{{0,7}}\d){{3,15}})(?!\d)( ?[)\]]|_*일)?"
)
# The other finders read every usual separator.
_ODD = re.compile(r"[|\[,\n]|__|\(월|\( \d|\) ?-? ?\(")
_GLYPH = r"[\dOoDQlIiSsBZzGbgqЗО]"
_GARBLED = re.compile(
    rf"[ :]{{0,3}}({_GLYPH}{{2,16}}(?:(?: ?- ?| (?={_GLYPH}{{4}})){_GLYPH}{{2,8}}){{0,3}})"
    r"(?![A-Za-z\d@])"
)
# Without these, no label is worth looking for.
_FILLED_SIGN = re.compile(rf"\d(?:{_MARK}{{0,7}}\d){{3}}")
_GARBLED_SIGN = re.compile(rf"\d(?:[ -]{{0,3}}{_GLYPH}){{6}}")
_LENGTHS = {
    Word.RRN: (Kind.RRN, {13}),
    Word.PHONE: (Kind.PHONE, {10, 11}),
    Word.CARD: (Kind.CARD, {16}),
    Word.ACCOUNT: (Kind.ACCOUNT, {11, 12, 13, 14}),
}


def find_garbled(context: Context) -> Iterator[Hit]:
    """As long as a whole value, and digits but for a few letters that look like digits."""
    for label in context.mentions if _GARBLED_SIGN.search(context.text) else ():
        if label.word in _LENGTHS and (value := _GARBLED.match(context.text, label.end)):
            kind, lengths = _LENGTHS[label.word]
            letters, digits = (sum(map(test, value[1])) for test in (str.isalpha, str.isdigit))
            if 0 < 2 * letters < digits and letters + digits in lengths:
                yield Hit(*value.span(1), kind)


def find_boxed(context: Context) -> Iterator[Hit]:
    """Only directly after its label, and only if the digits make a whole value of that kind."""
    text = context.text
    for label in context.mentions if _FILLED_SIGN.search(text) else ():
        kind = _KINDS.get(label.word)
        filled = kind and _FILLED.match(text, label.end)
        if kind and filled and _ODD.search(filled[1]) and (value := _read(kind, filled[1])):
            is_closed = filled[2] and ("일" in filled[2] or _is_open(filled[1]))
            yield Hit(filled.start(1), filled.end(2 if is_closed else 1), kind, value)


def _is_open(typed: str) -> bool:
    return sum(map(typed.count, "([")) > sum(map(typed.count, ")]"))


def _read(kind: Kind, typed: str) -> str | None:
    groups = re.findall(r"\d+", typed)
    digits = "".join(groups)
    if kind == Kind.BIRTHDATE:
        written = read_date(".".join(groups) if len(groups) == 3 else digits)
        return written.digits if written else None
    if kind == Kind.CARD:
        return digits if len(digits) == 16 else None
    if kind == Kind.PHONE:
        return digits if digits[0] == "0" and shapes.is_phone(digits) else None
    return digits if shapes.is_rrn(digits) else None
