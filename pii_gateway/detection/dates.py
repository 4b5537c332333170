"""Reads calendar dates in the forms that people write in Korean and English."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime

from pii_gateway.detection.scanning import LATIN, Guarded
from pii_gateway.detection.words import any_of

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH_NAME = (
    r"(?P<m>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t(?:ember)?)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_YEAR = r"(?P<y>(?:1[89]|20)\d\d|\d\d)"
_FULL_YEAR = r"(?P<y>(?:1[89]|20)\d\d)"
_DAY = r"(?P<d>\d\d?)(?:st|nd|rd|th)?"
_NUMERALS_SAID = "일이삼사오육칠팔구십공영천백"
_NUMERAL = f"[{_NUMERALS_SAID}]"
_FORMS = (
    rf"{_YEAR} ?[년年](?:도|생(?:이[고구]요?)?)?,? {{0,2}}(?:음력 ?|양력 ?)?"
    rf"(?P<m>\d\d?) ?[월月] {{0,2}}(?P<d>\d\d?)(?: ?[일日])?",
    rf"{_YEAR}(?P<gap> ?[-./·] ?| )(?P<m>\d\d?)(?P=gap)(?P<d>\d\d?)",
    rf"{_YEAR}(?:[-. ]|년 ?)?(?P<m>\d\d)(?P<d>\d\d)",
    rf"(?P<m>\d\d?)(?P<gap>[-./])(?P<d>\d\d?)(?P=gap){_YEAR}",
    rf"(?P<d>\d\d?)(?P<gap>[-./])(?P<m>\d\d?)(?P=gap){_YEAR}",
    rf"{_MONTH_NAME} ?(?:the )?{_DAY}(?:, ?| )'?{_YEAR}",
    rf"{_DAY}(?: of |[- ])?{_MONTH_NAME},?[- ]?{_YEAR}",
    rf"{_FULL_YEAR}[- ]{_MONTH_NAME}[- ]{_DAY}",
    rf"(?P<y>{_NUMERAL}{{2,7}}) ?년 ?(?P<m>{_NUMERAL}{{1,2}}|[유시]) ?월 ?"
    rf"(?P<d>{_NUMERAL}{{1,3}}) ?일",
)
_PATTERNS = [re.compile(form, re.IGNORECASE) for form in _FORMS]
_ANY_FORM = Guarded(
    r"(?=[\dadfjmnos일이삼사오육칠팔구십공영천])(?<![\dA-Za-z])(?<!\d[-.:])(?:"
    + "|".join(
        re.sub(r"\?P<\w+>", "?:", form).replace("(?P=gap)", " ?[-./· ] ?") for form in _FORMS
    )
    + r")(?![-.:]?\d|/\d\d?(?!\d))",
    re.IGNORECASE,
    needs=r"[\d년]",
    opens=rf"[\d{LATIN}{_NUMERALS_SAID}]",
)
_COUNT = rf"(?:\d(?: ?\d){{0,3}}|{_NUMERAL}(?: ?{_NUMERAL}){{0,6}})"
_SAID_YEAR = rf"{_COUNT} ?년도?생?"
_SAID_MONTH = rf"(?:(?:\d ?\d?|{_NUMERAL}{{1,2}}|[유시]) ?월|정월|동짓달|섣달)"
_SAID_DAY = (
    rf"(?:{_COUNT} ?일|\d\d?|보름|그믐|스무날"
    r"|(?:초|열|스무) ?(?:하루|이[틀레]|[사나아열]흘|아흐레|[닷엿]새|여드레))"
)
_PAUSE = rf"[ ,.]{{0,2}}(?:(?:{any_of('filler')}|[음양]력|[가-힣]{{1,3}}띠)[ ,.]{{1,3}}){{0,3}}"
_ENGLISH_DAY = rf"(?:\d\d?(?:st|nd|rd|th)?|(?:the )?(?:t[a-z]{{3}}ty[- ]?)?{any_of('ordinal')})"
_ENGLISH_MONTH = _MONTH_NAME.replace("?P<m>", "?:")
_LOOSE = Guarded(
    r"(?<![\d*년./-])(?:"
    rf"(?:{_SAID_YEAR}{_PAUSE}|\d{{2,4}}\.)?{_SAID_MONTH}{_PAUSE}{_SAID_DAY}"
    r"|\d{2,4}[-년,. ]{1,2}\d\d?[-월,. ]{1,2}\d\d?일?|\d\d?[-./]\d\d?"
    rf"|{_SAID_YEAR}(?:{_PAUSE}{_SAID_MONTH})?"
    rf"|(?<![A-Za-z])(?i:(?:{_ENGLISH_MONTH} (?:\d{{4}}|{_ENGLISH_DAY})"
    rf"|{_ENGLISH_DAY} (?:of )?{_ENGLISH_MONTH})(?:,?[- ]{any_of('cardinal')}\b){{0,4}})"
    r")(?![\d*/]|[-.]\d)",
    needs=rf"[\d년월달{LATIN}]",
    opens=rf"[\d{LATIN}{_NUMERALS_SAID}유시정동섣]",
)
_NUMERALS = {
    **{syllable: digit for digit, syllable in enumerate("영일이삼사오육칠팔구")},
    **dict(zip("공유십시백천", (0, 6, 10, 10, 100, 1000), strict=True)),
}


@dataclass(frozen=True, slots=True)
class WrittenDate:
    start: int
    end: int
    day: date
    has_century: bool

    @property
    def digits(self) -> str:
        return self.day.isoformat().replace("-", "")


def this_year() -> int:
    return datetime.now(UTC).year


def find_dates(text: str) -> Iterator[WrittenDate]:
    for match in _ANY_FORM.scan(text):
        if written := read_date(match[0], match.start()):
            yield written


def find_loose_dates(text: str) -> Iterator[tuple[int, int]]:
    """Parts of dates, and dates as they are said aloud. Some are no day of the calendar."""
    return (match.span() for match in _LOOSE.scan(text))


def read_said_date(text: str) -> WrittenDate | None:
    """Without the pauses, and the spaces between its digits."""
    parts = (re.search(part, text) for part in (_SAID_YEAR, _SAID_MONTH, f"{_COUNT} ?일$"))
    return read_date("".join(part[0] if part else "?" for part in parts).replace(" ", ""))


def read_date(text: str, offset: int = 0) -> WrittenDate | None:
    """The date that the whole of `text` spells. A two-digit year is never in the future."""
    for pattern in _PATTERNS:
        if not (match := pattern.fullmatch(text)):
            continue
        year, month, day = (read_numeral(match[part]) for part in "ymd")
        has_century = year >= 100
        if not has_century:
            year += 2000 if 2000 + year <= this_year() else 1900
        if not 1800 <= year < 2100:
            continue
        try:
            return WrittenDate(offset, offset + len(text), date(year, month, day), has_century)
        except ValueError:
            continue
    return None


def read_numeral(text: str) -> int:
    if text.isdecimal():
        return int(text)
    if (name := text[:3].casefold()) in _MONTHS:
        return _MONTHS.index(name) + 1
    total = pending = 0
    for value in (_NUMERALS.get(syllable, 0) for syllable in text):
        if value < 10:
            pending = pending * 10 + value
        else:
            total, pending = total + (pending or 1) * value, 0
    return total + pending
