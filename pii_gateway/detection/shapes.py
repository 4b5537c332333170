"""What each identifier looks like, as bare digits with `*` for a hidden one.

A check digit never rules a number out: people mistype, and new RRNs have none.
"""

import re

YYMMDD = r"\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
_RRN_FRONT = re.compile(YYMMDD)
_RRN = re.compile(rf"{YYMMDD}[\d*]{{7}}|\*{{6}}\d{{7}}")
_MOBILE = re.compile(r"01[016-9][\d*]{7,8}")
_FIXED_LINE = re.compile(r"0(?:2|3[1-3]|4[1-4]|5[1-5]|6[1-4]|70|50\d?)[1-9*][\d*]{6,7}")
_SERVICE_LINE = re.compile(r"(?:02|822?)?1[568]\d{6}|0[68]0\d{7,8}|1?8(?:00|88|77|66)\d{7}")
_TIMESTAMP = re.compile(
    r"(?:19|20)" + YYMMDD + r"(?:[01]\d|2[0-3])(?:[0-5]\d(?:[0-5]\d(?:\d{3})?)?)?"
)
_YEARS = re.compile(r"(?:(?:19|20)\d\d)+|(?:\d\d00)+")
_UNIX_TIME = re.compile(r"1[5-9]\d{8}(?:\d{3})?")
_DOUBLED = [sum(divmod(2 * digit, 10)) for digit in range(10)]

LICENCE_REGIONS = {
    "서울": "11", "부산": "12", "경기": "13", "경기남부": "13", "강원": "14", "충북": "15",
    "충남": "16", "전북": "17", "전남": "18", "경북": "19", "경남": "20", "제주": "21",
    "대구": "22", "인천": "23", "광주": "24", "대전": "25", "울산": "26", "경기북부": "28",
}  # fmt: skip
LICENCE_REGION_AT_END = re.compile(f"(?:{'|'.join(LICENCE_REGIONS)})[- ]?$")


def is_rrn(digits: str) -> bool:
    return _RRN.fullmatch(digits) is not None


def is_rrn_front(digits: str) -> bool:
    return _RRN_FRONT.fullmatch(digits) is not None


def is_mobile(digits: str) -> bool:
    return _MOBILE.fullmatch(digits) is not None


def is_phone(digits: str) -> bool:
    return is_mobile(digits) or _FIXED_LINE.fullmatch(digits) is not None


def is_service_line(digits: str) -> bool:
    """A call centre or toll-free number, which is nobody's own."""
    return _SERVICE_LINE.fullmatch(digits) is not None


def is_timestamp(digits: str) -> bool:
    """YYYYMMDDhh[mm[ss[fff]]]."""
    return _TIMESTAMP.fullmatch(digits) is not None


def is_unix_time(digits: str) -> bool:
    """In seconds or milliseconds. Many accounts look the same, so any label outweighs this."""
    return _UNIX_TIME.fullmatch(digits) is not None


def is_years(digits: str) -> bool:
    """Years or round numbers, four digits to each, which in a row look like a card."""
    return _YEARS.fullmatch(digits) is not None


def has_rrn_check_digit(digits: str) -> bool:
    if not digits.isdigit():
        return False
    total = sum(int(digit) * (2 + index % 8) for index, digit in enumerate(digits[:12]))
    return (11 - total % 11) % 10 == int(digits[12])


def has_card_check_digit(digits: str) -> bool:
    if not digits.isdigit():
        return False
    doubled = sum(_DOUBLED[int(digit)] for digit in digits[-2::-2])
    return (doubled + sum(map(int, digits[::-2]))) % 10 == 0
