"""Identifiers with letters in them: email addresses, passports, foreign licences and IBANs."""

import re
from collections.abc import Iterator

from hub_core.tokens import Kind
from pii_gateway.detection.context import Context, Hint, Hit
from pii_gateway.detection.labels import Label
from pii_gateway.detection.scanning import scan

_LETTER = "A-Za-zÀ-ɏ"
_DOT = r"(?:\.| ?[(\[]dot[)\]] ?| dot )"
_DOMAIN = rf"(?:[{_LETTER}\d*-]{{1,63}}{_DOT}){{1,6}}[A-Za-z*]{{2,24}}"
_KNOWN_DOMAIN = (
    r"[A-Za-z\d-]{2,40}(?: ?[.,닷쩜점] ?| dot )(?:com|net|org|co ?\. ?kr|kr)(?![A-Za-z])"
    r"|(?:naver|gmail|daum|hanmail|nate|kakao)(?![A-Za-z])"
    r"|(?:네이버|지메일|한메일|다음)(?:\.com|\.net|닷컴)?"
)
_AT = re.compile(
    rf"(?: ?@| ?골뱅이 ?| ?[(\[]at[)\]] ?)(?:{_DOMAIN}| ?(?:{_KNOWN_DOMAIN}))"
    r"|@[가-힣]{1,20}\.(?:(?:co|or)\.kr|kr|com|net|한국)"
    r"| at [a-z\d-]{2,40}(?: dot [a-z]{2,10}){1,3}",
    re.IGNORECASE,
)
# Read backwards from the at sign.
_LOCAL_PART = re.compile(
    rf"(?:tod (?=\w)| tod |[{_LETTER}\d._%+*-]|(?<=[A-Za-z])'(?=[A-Za-z](?![A-Za-z]))){{1,64}}"
    r"|[가-힣]{1,12}"
)
_CODE = re.compile(
    r"(?=[A-Za-z]{1,2}[- ]?\d)(?:(?<![A-Za-z\d])|(?<=[a-z])(?=[A-Z]\d{3}))"
    r"([A-Za-z]{1,2}[- ]?\d[A-Za-z\d*]{2,30})(?:[- ][\d*]{3,6}(?![\d년])){0,3}"
)
_KOREAN_PASSPORT = re.compile(r"[MSRODG](?:[\d*]{8}|\d{3}[A-Z][\d*]{4})", re.IGNORECASE)
_PASSPORT = re.compile(r"[A-Za-z]{1,2}\d[A-Za-z\d*]{5,8}")
_IBAN = re.compile(
    r"(?<![A-Za-z\d])[A-Za-z]{2}\d\d(?:[A-Za-z\d]{11,30}|(?: [A-Z\d]{4}){2,7}(?: [A-Z\d]{1,3})?)"
    r"(?![A-Za-z\d])"
)


def find_emails(context: Context) -> Iterator[Hit]:
    previous_end = 0
    for domain in scan(_AT, context.text):
        before = context.text[max(previous_end, domain.start() - 80) : domain.start()]
        if not (local := _LOCAL_PART.match(before[::-1])):
            continue
        name = local[0].rstrip(".*-+ ")
        is_mention = domain[0].startswith(" @") and not name.isascii()
        if name and not is_mention:
            previous_end = domain.end()
            end = domain.start() + len(domain[0].rstrip("*"))
            yield Hit(domain.start() - len(name), end, Kind.EMAIL)


def find_document_numbers(context: Context) -> Iterator[Hit]:
    for iban in scan(_IBAN, context.text):
        if _has_iban_check_digits(iban[0].replace(" ", "")):
            yield Hit(*iban.span(), Kind.ACCOUNT)
    for match in scan(_CODE, context.text):
        code = re.sub("[- ]", "", match[0])
        if len(code) < 7:
            continue
        hint = context.hint(match.start())
        if hint.names(Label.LICENCE) and len(code) <= 16:
            yield Hit(*match.span(), Kind.DRIVER_LICENSE)
        elif Label.PASSPORT in hint and _PASSPORT.fullmatch(code):
            yield Hit(*match.span(), Kind.PASSPORT)
        elif _is_passport(match[1], hint):
            yield Hit(*match.span(1), Kind.PASSPORT)


def _is_passport(code: str, hint: Hint) -> bool:
    if hint.not_personal:
        return False
    if Label.PASSPORT in hint:
        return _PASSPORT.fullmatch(code) is not None
    is_dated_code = re.fullmatch(r".20[0-3]\d[01]\d[0-3]\d", code)
    return bool(_KOREAN_PASSPORT.fullmatch(code)) and not is_dated_code


def _has_iban_check_digits(code: str) -> bool:
    return int("".join(str(int(c, 36)) for c in code[4:] + code[:4])) % 97 == 1
