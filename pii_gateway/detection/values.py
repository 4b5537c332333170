"""One form for every spelling of a value, and whether a text can be a value at all."""

import re
import unicodedata
from collections.abc import Callable

import phonenumbers

from hub_core.tokens import HEALTH_KINDS, Kind
from pii_gateway.detection import shapes
from pii_gateway.detection.dates import read_date
from pii_gateway.detection.folding import fold_characters, with_plain_hangul
from pii_gateway.detection.spelled import SPOKEN_GAP, read_digits, with_bars_as_ones

_SEPARATORS = re.compile(rf"{SPOKEN_GAP}|[^\w*#+]|_")
_MISREAD = str.maketrans("OolI", "0011")
_HIDDEN = str.maketrans("xX#", "***")
_NUMBER = re.compile(r"\+?[0-9*]+")
_KOREAN_NAME = re.compile(
    r"[가-힣]{1,2} [가-힣]{1,2}|[가-힣]{1,2} [가-힣] [가-힣]|[가-힣] [가-힣]{3}"
)
_REGION = re.compile("|".join(sorted(shapes.LICENCE_REGIONS, key=len, reverse=True)))
_SPELLED_AT = re.compile(r" ?(?:골뱅이|앳|[(\[]at[)\]]|@) ?| at (?!.*@)")
_SPELLED_DOT = re.compile(r" ?[(\[]dot[)\]] ?| dot | ?(?:닷|쩜|점) ?(?=[a-z])| ?\. ?")
_SPELLED_ENDING = re.compile(r" ?[닷쩜점] ?([컴콤넷])$")
_MISTYPED_DOT = re.compile(r"(?:,|\.\.)(?=[a-z.]+$)")
_PROVIDERS = {
    name: domain
    for korean, domain in (
        ("네이버", "naver.com"),
        ("지메일", "gmail.com"),
        ("한메일", "hanmail.net"),
        ("다음", "daum.net"),
        ("네이트", "nate.com"),
    )
    for name in (korean, domain.partition(".")[0])
}
_AT_A_PROVIDER = re.compile(rf"([^\s@]+)[@ /]({'|'.join(_PROVIDERS)})(?:\.(com|net))?")
_EXTENSION = re.compile(r"(?<=\d{3}[-.]\d{4}) ?(?:x|ext\.? ?)\d{1,5}$")
# A database gives a date as a timestamp.
_MIDNIGHT = re.compile(r"(?<=.{8})[T ]?00:?00:?00(?:\.0+)?(?:Z|\+0[09]:?00)?$")
_IBAN = re.compile(r"[A-Z]{2}\d\d[A-Z\d]{11,30}")
_EMAIL = re.compile(r"[^\s@\\]+@[^\s@\\]+")
_FROM_ABROAD = re.compile(r"(?:\+|00[12]?)?820?([1-9][\d*]{7,10})")
_WITHOUT_ZERO = re.compile(r"10\d{8}")
_NAME_MARKS = re.compile(r"[-\s.,'·]")
_IDLE_SPACE = re.compile(r"(?<!\d) | (?!\d)")
_WORDED = frozenset({Kind.PERSON, Kind.ADDRESS, *HEALTH_KINDS})
_LONGEST_VALUE = 320


def canonical(kind: str, text: str) -> str:
    """The form that is stored and sent to MCI. Text that is no such value is only tidied."""
    tidy = _tidy(with_plain_hangul(text))
    read = _READERS.get(kind)
    if read is None or len(tidy) > _LONGEST_VALUE:
        return tidy
    if kind in _WORDED:
        return read(tidy) or tidy
    # The second try is for look-alikes that NFKC turns into other letters, such as ㅡ for a dash.
    for spelling in (tidy, text):
        if value := read(fold_characters(spelling).text.strip()):
            return value
    return tidy


def identity(kind: str, value: str) -> str:
    """What a token is derived from: the canonical value, less differences that mean nothing."""
    value = canonical(kind, value)
    if kind == Kind.PERSON:
        return _NAME_MARKS.sub("", fold_characters(value).text).casefold() or value
    if kind == Kind.ADDRESS:
        # Keep a gap between digits: lot 12, unit 3 is not lot 1, unit 23.
        spaced = re.sub(r"[\s,]+", " ", fold_characters(value).text)
        return _IDLE_SPACE.sub("", spaced).casefold() or value
    if kind in HEALTH_KINDS:
        # Every mark counts, as does a gap between digits: T-score -2.9 is not T-score 2.9.
        return _IDLE_SPACE.sub("", fold_characters(value).text).casefold() or value
    if kind not in _READERS:
        # An operator's kind: case and separators are all that we can assume mean nothing.
        return re.sub(r"[-\s]", "", fold_characters(value).text).casefold() or value
    return value


def _tidy(text: str) -> str:
    if text.isascii():
        return text.strip()
    if not text.isprintable():
        text = "".join(c for c in text if unicodedata.category(c) not in ("Cf", "Cs"))
    return unicodedata.normalize("NFKC", text).strip()


def _number(text: str) -> str | None:
    if text.isascii() and (digits := text.replace("-", "")).isdigit():
        return digits
    digits = read_digits(_SEPARATORS.sub("", with_bars_as_ones(text))).translate(_HIDDEN)
    return digits if _NUMBER.fullmatch(digits) else None


def _digits(text: str) -> str | None:
    number = _number(text)
    return number and number.removeprefix("+")


def _account(text: str) -> str | None:
    code = text.replace(" ", "").upper()
    return _digits(text) or (code if _IBAN.fullmatch(code) else None)


def _phone(text: str) -> str | None:
    number = _number(_EXTENSION.sub("", text) if "x" in text else text)
    if number is None:
        return None
    if home := _FROM_ABROAD.fullmatch(number):
        if number[0] == "+" or shapes.is_phone("0" + home[1]):
            return "0" + home[1]
    elif _WITHOUT_ZERO.fullmatch(number):
        return "0" + number  # A spreadsheet drops the leading zero.
    return _e164(number) if number[0] == "+" and "*" not in number else number


def _e164(number: str) -> str:
    try:
        parsed = phonenumbers.parse(number)
    except phonenumbers.NumberParseException:
        return number
    if parsed.country_code == 82 or not phonenumbers.is_valid_number(parsed):
        return number
    return phonenumbers.format_number(parsed, phonenumbers.PhoneNumberFormat.E164)


def _licence(text: str) -> str | None:
    if region := _REGION.match(text):
        return _digits(shapes.LICENCE_REGIONS[region[0]] + text[region.end() :])
    code = _document_code(text)
    if re.match(r"[A-Z]\d{3}", text):
        return code  # A foreign licence, whose L or O is a letter.
    return _digits(text) or (code and (_digits(code) or code))


def _document_code(text: str) -> str | None:
    code = re.sub(r"[-\s]", "", text)
    code = re.sub("^엠", "M", re.sub("^에스", "S", code))
    if re.fullmatch("[A-Za-z][가-힣0-9]+", code):
        code = code[0] + read_digits(code[1:])
    return code.upper() if re.fullmatch(r"[A-Za-z0-9*]*[0-9][A-Za-z0-9*]*", code) else None


def _email(text: str) -> str | None:
    address = _SPELLED_ENDING.sub(lambda end: ".net" if end[1] == "넷" else ".com", text.lower())
    if not _EMAIL.fullmatch(address):
        address = _SPELLED_DOT.sub(".", _SPELLED_AT.sub("@", address))
    address = _MISTYPED_DOT.sub(".", address)
    if spoken := _AT_A_PROVIDER.fullmatch(address):
        host, ending = _PROVIDERS[spoken[2]].split(".")
        address = f"{spoken[1]}@{host}.{spoken[3] or ending}"
    return _tidy(address) if _EMAIL.fullmatch(address) else None


def _birthdate(text: str) -> str | None:
    text = _MIDNIGHT.sub("", text).removesuffix("생").rstrip(". ").removeprefix("'")
    written = read_date(text) or read_date(_digits(text) or "")
    written = written or read_date(text.translate(_MISREAD))
    # Any marks may stand between a year, a month and a day.
    written = written or read_date("-".join(re.findall(r"[\d*xX]+", text)))
    return written.digits if written else None


def _words(text: str) -> str:
    return _tidy(" ".join(text.split()))


def _person(text: str) -> str:
    name = _words(text)
    return name.replace(" ", "") if _KOREAN_NAME.fullmatch(name) else name


_READERS: dict[str, Callable[[str], str | None]] = {
    Kind.RRN: _digits,
    Kind.CARD: _digits,
    Kind.ACCOUNT: _account,
    Kind.PHONE: _phone,
    Kind.DRIVER_LICENSE: _licence,
    Kind.PASSPORT: _document_code,
    Kind.EMAIL: _email,
    Kind.BIRTHDATE: _birthdate,
    Kind.PERSON: _person,
    Kind.ADDRESS: _words,
    Kind.HEALTH: _words,
    Kind.HOSPITAL: _words,
}


# A few words, with no room for an identifier or a link among them.
_HEALTH_WORDS = re.compile(r"(?=.{1,160}$)(?!.*(?:\d{8}|\d{3}[- .]\d{4}|@|://)).+")
_SHAPES: dict[str, re.Pattern[str]] = {
    **dict.fromkeys(HEALTH_KINDS, _HEALTH_WORDS),
    Kind.RRN: re.compile(r"[\d*]{6,14}"),
    Kind.PHONE: re.compile(r"\+?[\d*]{7,15}"),
    Kind.CARD: re.compile(r"[\d*]{12,19}"),
    Kind.ACCOUNT: re.compile(r"(?:[A-Z]{2}\d\d[A-Z\d ]+|[\d*]{6,20})"),
    Kind.BIRTHDATE: re.compile(r"\d{6,8}"),
    Kind.EMAIL: re.compile(r".+@.+"),
    Kind.PASSPORT: re.compile(r"(?=.*\d)[A-Z\d*]{5,20}"),
    Kind.DRIVER_LICENSE: re.compile(r"(?=.*\d)[A-Z\d*]{5,20}"),
    Kind.PERSON: re.compile(
        r"(?=.{2,60}$)(?!(?:.*[가-힣]){17})(?:[^\W\d_]|[-*○'’·]|[.,]?[ ]|\.$|(?<=\b\w)\.)+"
    ),
}
# What legacy systems and models put where there is no value.
_PLACEHOLDER = re.compile(
    r"[\W_0]*|없음|해당 ?없음|미상|미정|미등록|미입력|모름|불명|본인|고객님?|이름|성명|주소"
    r"|n/?a|none|null|unknown|name|address|customer",
    re.IGNORECASE,
)


def is_plausible(kind: str, canonical_value: str) -> bool:
    shape = _SHAPES.get(kind)
    if _PLACEHOLDER.fullmatch(canonical_value):
        return False
    return shape is None or shape.fullmatch(canonical_value) is not None
