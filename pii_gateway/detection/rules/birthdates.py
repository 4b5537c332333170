"""Dates of birth, told from the contract and claim dates that the model needs."""

import re
from collections.abc import Iterator

from hub_core.tokens import Kind
from pii_gateway.detection.context import Context, Hit
from pii_gateway.detection.dates import WrittenDate, find_dates, this_year
from pii_gateway.detection.labels import Label

_BORN_AFTER = re.compile(
    r"\.? ?\(?(?:(?:음력|양력|음|양)\)? ?)?"
    r"(?:생(?![명산성활략존각])|년생|출생|에? ?태어"
    r"|[이가] (?:제 |내 )?생[일년]|is my (?:birth|dob))"
)
_SEX_OR_AGE = re.compile(r"[ ,/(]{1,3}(?:[남여](?:자|성|아)?(?![가-힣])|만 ?\d\d?세|(?:fe)?male)")
_NOT_A_DATE = re.compile(r" ?[만천]?원|[%건명개A-Za-z]|,\d{3}(?!\d)")
_EVENT = re.compile(
    r"가입|계약(?!자)|체결|개시|만기|납입|발급|시행|설립|창립|입사|졸업|개정|제정|사고"
    r"|진단|수술|판매|출시|상품|부터|까지|당시|이후|이전|~|\d:\d\d"
    r"|since|from|until|start|sign|issue|effective|(?<![a-z])(?:on|in) $",
    re.IGNORECASE,
)
# In "19900315 계약 조회" the date says whose contract, not when.
_LOOK_UP = re.compile(
    r"[^\d]{0,4}(?:가입|계약|납입|사고|진단) ?(?:조회|내역|확인|가능|목록|현황|[되돼할])"
)
_CHILD = re.compile(
    r"(?:아들|딸|아이|아기|(?<![가-힣])애|자녀|[첫둘셋]째|막내|손[자녀주])[은는 :(]{1,3}$"
)
_LOOSE = re.compile(r"\d\d(?: .*|[-./]\d[-./].*|[-./]\d\d[-./]\d)")
_IN_A_SENTENCE = re.compile(r" ?(?:에|자|부로|경)")
_ROW_BEFORE = re.compile(r"(?:^|[\s/|,])(?:[가-힣]{2,4}|\ufffc+) ?[/|,\t(] ?$")
_ROW_AFTER = re.compile(r" ?[/|,\t ] ?01\d[-. ]?\d{3}")
_ADULT = 19


def find_birthdates(context: Context) -> Iterator[Hit]:
    if len(context.text) < 6:
        return
    for written in find_dates(context.text):
        if _is_birthdate(context, written):
            yield Hit(written.start, written.end, Kind.BIRTHDATE)


def _is_birthdate(context: Context, written: WrittenDate) -> bool:
    text, end = context.text, written.end
    if _BORN_AFTER.match(text, end):
        return True
    hint = context.hint(written.start)
    if hint.names(Label.BIRTH):
        return True
    if hint.not_personal or _NOT_A_DATE.match(text, end):
        return False
    before = context.before(written.start, 14)
    if _EVENT.search(before.rpartition("생")[2]):
        return False
    if _EVENT.search(text[end : end + 8]) and not _LOOK_UP.match(text, end):
        return hint.labels[:1] == (Label.BIRTH,)
    if Label.BIRTH in hint or _SEX_OR_AGE.match(text, end):
        return True
    if _CHILD.search(before) and not _IN_A_SENTENCE.match(text, end):
        return written.day.year < this_year()
    if _ROW_BEFORE.search(before) and _ROW_AFTER.match(text, end):
        return written.day.year < this_year()
    return _is_old_enough(context, written)


def _is_old_enough(context: Context, written: WrittenDate) -> bool:
    """With nothing else to go on, a date on which an adult could have been born is a birthday."""
    typed = context.text[written.start : written.end]
    if (context.cue_is_key and typed == context.text) or _LOOSE.fullmatch(typed):
        return False
    is_old = this_year() - 100 <= written.day.year <= this_year() - _ADULT
    return is_old and not _IN_A_SENTENCE.match(context.text, written.end)
