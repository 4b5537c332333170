"""Everything that its shape alone decides, in order of precedence."""

import re
from collections.abc import Iterable, Iterator

from hub_core.tokens import Kind
from pii_gateway.detection.context import Context, Hit
from pii_gateway.detection.numbers.dictation import Dictated, find_dictated
from pii_gateway.detection.numbers.scene import Scene
from pii_gateway.detection.rules.boxed import find_boxed, find_garbled
from pii_gateway.detection.rules.digit_runs import Number
from pii_gateway.detection.rules.emails import find_emails
from pii_gateway.detection.rules.encoded import find_encoded
from pii_gateway.detection.rules.explained import is_quantity
from pii_gateway.detection.rules.secrets import find_secrets
from pii_gateway.detection.rules.unmistakable import find_unmistakable
from pii_gateway.detection.scanning import Guarded
from pii_gateway.detection.shapes import YYMMDD
from pii_gateway.detection.spans import SECRET, Claims
from pii_gateway.detection.spelled import KOREAN_DIGIT
from pii_gateway.detection.words import Word, any_of

_IBAN = Guarded(
    r"(?<![A-Za-z\d])[A-Za-z]{2}\d\d(?:[A-Za-z\d]{11,30}|(?: [A-Z\d]{4}){2,7}(?: [A-Z\d]{1,3})?)"
    r"(?![A-Za-z\d])",
    opens="[A-Za-z]",
)
_BROKEN_MOBILE = Guarded(
    r"(?<![A-Za-z\d_])(?<!\d[,.-])0 ?1 ?0(?:[^\w*#+\ufffc]{1,3}\d(?: ?\d){3}){2}(?!\d)",
    opens="0",
)
# Mistyped, cut short, or a centenarian's. Only a business label or a unit excuses these.
_LIKE_AN_RRN = Guarded(
    rf"(?<![\w.-])(?:\d{{6}}-\d{{7}}|{YYMMDD}(?:[1-8]\d{{6}}|-[1-8](?![*#]| ?\d)))(?![\w-])",
    re.ASCII,
    needs=r"\d\d{5}",
    opens=r"\d",
)
_KEY_SAID = rf"(?:{any_of('spelled_out')}|{any_of('key_said')}|{KOREAN_DIGIT}|\d)"
_SPELLED_PASSWORD = re.compile(
    rf"[은는이가]?요?[ :,]{{1,3}}((?>{_KEY_SAID})(?:,? ?(?>{_KEY_SAID})){{3,40}})"
)
_SAID_DIGITS = re.compile(rf"\d{{3}}|(?:(?:{KOREAN_DIGIT}) ?){{2}}")
_DIGIT = re.compile(r"\d")
_NO_DIGIT = re.compile(rf"(?!{KOREAN_DIGIT})[가-힣]")
_GROUPS_BEFORE = re.compile(r"(?<![\w-])(?:\d+-)+$", re.ASCII)
_GROUPS_AFTER = re.compile(r"(?:-\d{1,6}){0,3}")
_LONGEST_ACCOUNT = 14


def set_scene(context: Context) -> Scene:
    dictated = find_dictated(context)
    return Scene(context, apart(context.text, _find_outright(context, dictated)), dictated)


def apart(text: str, hits: Iterable[Hit]) -> list[Hit]:
    """Half a number is still a leak, so a hit keeps the parts that no earlier hit has claimed."""
    claims = Claims(len(text))
    return [
        Hit(start, end, hit.kind, hit.joined)
        for hit in hits
        for start, end in claims.free_parts(hit.start, hit.end)
        if (hit.kind == SECRET or any(map(str.isalnum, text[start:end])))
        and claims.take(start, end)
    ]


def _find_outright(context: Context, dictated: list[Dictated]) -> Iterator[Hit]:
    text = context.text
    yield from find_secrets(context)
    yield from find_emails(context)
    yield from _spelled_passwords(context)
    yield from (hit for one in dictated if one.sure_kind for hit in one.hits(one.sure_kind))
    if len(text) < 8:
        return
    yield from find_encoded(context)
    if not _DIGIT.search(text):
        return
    yield from find_boxed(context)
    for iban in _IBAN.scan(text):
        code = iban[0].replace(" ", "")
        is_valid = int("".join(str(int(char, 36)) for char in code[4:] + code[:4])) % 97 == 1
        if is_valid or (iban[0].count(" ") > 2 and sum(map(str.isdigit, code)) > 10):
            yield Hit(*iban.span(), Kind.ACCOUNT)
    yield from (_with_its_kind(context, hit) for hit in find_unmistakable(context))
    for match in _LIKE_AN_RRN.scan(text):
        number = Number(*match.span(), match[0], match[0], (13,))
        if not (context.hint(number.start).not_personal or is_quantity(context, number)):
            yield _with_its_kind(context, Hit(*match.span(), Kind.RRN))
    yield from (Hit(*match.span(), Kind.PHONE) for match in _BROKEN_MOBILE.scan(text))
    yield from find_garbled(context)


def _spelled_passwords(context: Context) -> Iterator[Hit]:
    """One that is said key by key: `비번은 대문자 케이 에스 일이삼사 느낌표`."""
    for label in context.secret_names:
        said = label.word is Word.PASSWORD and _SPELLED_PASSWORD.match(context.text, label.end)
        if said and len(_NO_DIGIT.findall(said[1])) > 3 and _SAID_DIGITS.search(said[1]):
            yield Hit(*said.span(1), SECRET)


def _with_its_kind(context: Context, hit: Hit) -> Hit:
    """Some accounts are, or hold, a mobile number. One large bank's read as a birth in 2010."""
    text, typed = context.text, context.text[hit.start : hit.end]
    if hit.kind == Kind.CARD or (hit.kind == Kind.RRN and not typed.isdigit()):
        return hit
    opening = _GROUPS_BEFORE.search(context.before(hit.start, 12))
    closing = _GROUPS_AFTER.match(text, hit.end)
    start, end = hit.start - len(opening[0] if opening else ""), closing.end() if closing else 0
    fits = sum(map(str.isdigit, text[start:end])) <= _LONGEST_ACCOUNT
    hint = context.hint(hit.start)
    near = {*hint.labels, *(found.word for found in context.mentions_in(hit.end, hit.end + 8))}
    is_named = hint.names(Word.ACCOUNT) or (
        typed.startswith("100") and Word.ACCOUNT in near and Word.RRN not in near
    )
    if is_named or (opening and fits and Word.PHONE not in near):
        return Hit(start, end, Kind.ACCOUNT) if fits else Hit(hit.start, hit.end, Kind.ACCOUNT)
    is_bracketed = context.before(hit.start, 1) == "(" and ")" in typed
    return Hit(hit.start - is_bracketed, hit.end, hit.kind)
