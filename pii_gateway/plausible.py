"""Whether a text can be a value of its kind at all."""

import re

from hub_core.tokens import Kind

_SHAPES: dict[str, re.Pattern[str]] = {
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
