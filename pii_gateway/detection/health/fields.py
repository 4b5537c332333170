"""Health details that their form gives away: codes, lab values, drugs and named fields."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from pii_gateway.detection.health.details import Detail
from pii_gateway.detection.health.lexicon import Lexicon, Role
from pii_gateway.detection.health.reading import Reading
from pii_gateway.detection.scanning import Guarded

_CODE = Guarded(
    r"(?<![A-Za-z\d_/#.-])([A-Za-z]\d\d)(\.\d{1,3}|\d{1,2})?(?![A-Za-z\d_@]|[-.:]\d| ?[호동층])",
    needs=r"[A-Za-z]\d\d",
)
# Any table of reasons or documents has these codes too, so they need a plainer sign.
_FIRST_OF_A_SERIES = re.compile("[A-Za-z]0[1-4]")
_SPOKEN_CODE = Guarded(
    r"(?<![가-힣])(?:에이치?|[비씨디지티큐알엠엔엘]|에[프스]|아이|[제케]이|제트) ?"
    r"(?:[공영일이삼사오육칠팔구십\d] ?){1,3}[공영일삼사오육칠팔구십\d]"
    r"(?: ?[점쩜.] ?[공영일이삼사오육칠팔구\d]{1,2})?"
    r"(?!\d|(?<=\d) ?(?:[년달주번회]|개월|일(?![이삼사오육칠팔구])))",  # 먹은 지 10년 is no G10.
    opens="[에비씨디지티큐알엠엔엘아제케]",
)
_STRENGTH = r" ?\d[\d./]{0,8} ?(?i:mg|mcg|iu|밀리그램)"
_PER_LITRE = "/(?i:[dm]?l)"
_VERDICT = "양성|음성(?! ?[안인통메파])|변이|돌연변이|항체|항원"
_TUMOUR = "T[0-4][a-d]? ?N[0-3x]"
_DRUG_FORM = "서방정|장용정|코팅정|캡슐|캅셀|현탁액|시럽|점안액|흡입액|주사액|연고(?!지)"
_SHAPES = (
    # Any short name before a laboratory's unit.
    r"[^\W\d][\w-]{0,14}:? ?[<>]?\d[\d,.]{0,8} ?(?i:[mnpu]?g|[mu]?mol|meq|m?i?u)"
    rf"{_PER_LITRE}\b",
    # An acronym with a verdict, and a tumour's stage.
    rf"[A-Z][A-Za-z]?[A-Z][A-Za-z\d-]{{0,6}} ?(?:{_VERDICT})",
    rf"y?[cp]?{_TUMOUR}[a-c]?(?: ?M[01x])?(?![A-Za-z\d])",
    # A drug as a pharmacy prints it.
    rf"[가-힣][\w.]{{1,20}}(?:{_DRUG_FORM})(?:{_STRENGTH})?|[가-힣]{{2,20}}[정주액산]{_STRENGTH}",
)
# Every shape holds one of these parts.
_PARTS = (_PER_LITRE, _VERDICT, _TUMOUR, _DRUG_FORM, *(last + _STRENGTH for last in "정주액산"))
_SHAPED = Guarded(rf"(?<![\w-])(?:{'|'.join(_SHAPES)})", needs="|".join(_PARTS))
_VALUE = r"[^\W\d][^\n\t,;|/\"()\[\]{}:\ufffc]{1,60}?"
_FIELD = re.compile(rf"[\"'\]]? ?[:=] ?\"?({_VALUE})(?= *(?:[\n\t,;|/\"(]|\. |\.?$)|  | \w+ ?:)")
_WHOLE = re.compile(rf"\s*({_VALUE})\s*")
_MOST_WORDS = 4
_NO_VALUE = Role.GRAMMAR | Role.HINT | Role.STOP | Role.LABEL
# A field that holds one title, unlike a history, which lists several.
_TITLE_LABEL = re.compile(r".*(?:[명병]|진단|사인|name)")
_TITLE_OPENING = re.compile(r"[\"'\]]?(?: ?[:=] ?| )\"?")
_IN_A_TITLE = re.compile(
    r"(?:[가-힣]{1,8}(?:의|성)? ){0,2}(?:[가-힣]{0,8}(?:[을를] 동반(?:한|하지 않은)|에 의한|로 인한"
    r"|[이가] [있없]는|에서의| 및) (?:[가-힣]{1,6} ){0,3})?"
)


def find_codes(reading: Reading, lexicon: Lexicon, expected: int) -> Iterator[Detail]:
    """Codes of the disease classification. Seats, models and errors have codes of this form too."""
    for code in _CODE.scan(reading.text):
        is_dotted = "." in code[0] and code[0][0].isupper()
        is_alone = expected >= 0 and len(reading.text) < 10 and code[0] == reading.text.strip()
        is_alone = is_alone and not _FIRST_OF_A_SERIES.fullmatch(code[0])
        if lexicon.get(code[1]) & Role.CODE and (
            is_dotted or is_alone or _is_called_for(reading, code, expected)
        ):
            yield Detail(*code.span(), is_sure=True, is_code=True)
    for code in _SPOKEN_CODE.scan(reading.text):
        if _is_called_for(reading, code, expected):
            yield Detail(*code.span(), is_sure=False)


def _is_called_for(reading: Reading, code: re.Match[str], expected: int) -> bool:
    first, after = map(reading.index_from, code.span())
    least = 2 if _FIRST_OF_A_SERIES.fullmatch(code[0]) else 1
    return max(expected, reading.evidence(first, after - 1)) >= least


def find_shaped(reading: Reading) -> Iterator[Detail]:
    for shaped in _SHAPED.scan(reading.text):
        yield Detail(*shaped.span(), is_sure=not reading.is_name(*shaped.span()))


def find_field_values(reading: Reading, label: int, is_named: bool) -> Iterator[Detail]:
    """What follows a label and a colon, or the whole text if its key `is_named` so."""
    text = reading.text
    values = [_FIELD.match(text, piece.end) for piece in reading.pieces if piece.roles & label]
    for value in filter(None, [*values, _WHOLE.fullmatch(text) if is_named else None]):
        first, after = map(reading.index_from, value.span(1))
        roles = [piece.roles for piece in reading.pieces[first:after]]
        is_empty = any(role & Role.PLAIN for role in roles) or all(r & _NO_VALUE for r in roles)
        if value[1].count(" ") < _MOST_WORDS and not is_empty:
            yield Detail(*value.span(1), is_sure=value.re is _WHOLE)


def find_titles(reading: Reading, details: list[Detail]) -> Iterator[Detail]:
    """An official title after its label, whole: 합병증을 동반하지 않은 2형 당뇨병."""
    text, starts = reading.text, [detail.start for detail in details]
    for label in reading.pieces:
        if not (label.roles & Role.LABEL and _TITLE_LABEL.fullmatch(reading.typed(label))):
            continue
        if opening := _TITLE_OPENING.match(text, label.end):
            start = end = opening.end()
            first = bisect_left(starts, start)
            for detail in details[first : first + _MOST_WORDS]:
                between = reading.pieces[reading.index_from(end) : reading.index_from(detail.start)]
                is_next_field = any(piece.roles & Role.LABEL for piece in between[:8])
                gap = text[end : min(detail.start, end + 60)].removeprefix(" " * (end > start))
                is_joined = _IN_A_TITLE.fullmatch(gap) or _IN_A_TITLE.fullmatch(f" {gap}")
                if not is_joined or is_next_field or reading.is_personal(end, detail.start):
                    break
                end = detail.end
            if end > start:
                yield Detail(start, end, is_sure=True)
