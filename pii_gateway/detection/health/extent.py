"""Where a health detail starts and ends, given the word that tells of it."""

import re

from pii_gateway.detection.health.lexicon import Role
from pii_gateway.detection.health.pieces import Gap, Piece
from pii_gateway.detection.health.reading import Reading

_LONGEST_SIDE = 8
_LONGEST_PREFIX = 5
_DESCRIBING = Role.SITE | Role.MODIFIER | Role.WEAK | Role.ABBREVIATION | Role.MEASURE
_OF_THE_RECORD = Role.PLAIN | Role.LABEL | Role.CUE | Role.DRUG_CUE | Role.TOPIC
_APART = _OF_THE_RECORD | Role.FACILITY | Role.SPECIALTY | Role.BENEFIT | Role.COST | Role.RIDER

_DIGIT = "[일이삼사오육칠팔구]"
_VALUE = (
    r"[<>+-]?\d{1,3}(?:,\d{3}|\d{0,3})(?:\.\d+)?(?:(?: ?[/~] ?|에 )\d{1,3})?"
    r"(?![\d.,]*\d|\s?(?:[만천억원년월일회번명건세살]|won))"
    r"(?:\+| ?(?:%|점|양성|(?:[mnpu]?g|m?mol|m?i?u|ml)/[a-z]{1,3}|mmhg|bpm))?"
)
_SPOKEN_VALUE = (
    rf"{_DIGIT}?[백십](?:{_DIGIT}|십){{0,3}}(?:에 {_DIGIT}?[백십](?:{_DIGIT}|십){{0,2}})?"
    rf"|{_DIGIT} ?[점쩜] ?{_DIGIT}"
)
_VERDICT = (
    r"양성|음성|상승|이상 소견|positive|negative|\([+-]\)"
    r"|(?:좀 |조금 |많이 |너무 |약간 )?(?:[높낮][가-힣]서?|있(?:어서?|[다고]))"
)
_RESULT = re.compile(
    r"(?: ?(?:수치|검사|결과|지수|점수|level|count|score|test)){0,2}[은는이가도]?"
    rf"(?: ?[:=]| is| was| of| at)? ?(?:{_VALUE}|{_SPOKEN_VALUE}|{_VERDICT})",
    re.IGNORECASE,
)
_TYPE_NUMBER = re.compile(
    r"[ -]?\d{1,2}(?![\d.,a-z]|\s?[만천억원년월일회번명건세살])(?:형? ?양성)?"
)
_GRADE = (
    r"(?:stage|type|grade|level) ?(?:\d|iv|i{1,3}|one|two|three|four)[a-c]?\b|[a-e]형"
    r"|(?:\d{1,2}(?:\.\d)? ?(?:기말|기|등급|급|형|도|단계|cm|mm|센티)|(?<= )[일이삼사오육] ?[기급])"
    r"(?![간준록여])"
)
_AFTER = re.compile(
    rf"(?:,(?= stage| grade| type))? ?(?:{_GRADE})|\+| [lc]\d[-/][lcts]?\d\b"
    r"|정? ?\d[\d./]{0,8} ?(?:mg|mcg|iu|밀리그램)(?![a-z])",
    re.IGNORECASE,
)
_TERM_OF_PREGNANCY = re.compile(
    rf" ?(?:\d{{1,2}}|(?:{_DIGIT}|십){{1,3}}) ?(?:주|개월)(?: ?차| \d일)?"
)
_BEFORE = re.compile(
    rf"(?<![\da-z])(?:제?(?:{_GRADE})|\d{{1,2}} (?:weeks?|months?)|\d[-,~]?\d?번|제\d{{1,2}}"
    r"|(?:[첫두세네\d]|다섯) ?번째|\d ?개"
    r"|[lr]t\.|[lcts]\d(?:[-/][lcts]?\d)?|(?:first|second|third|1st|2nd|3rd)[- ]degree) ?$",
    re.IGNORECASE,
)
# What ties a describing word to the rest: 요추의 염좌, 위·대장 내시경, AST/ALT.
_LINK = re.compile(r"(?:[의에성부형내쪽하] ?|[·/]| 및 | and )$")
_QUALIFIER = re.compile(r"\((?:[가-힣 ]{1,10}|[+-]{1,3})\)")
_PLACE_AFTER = re.compile(r" (?:of|in) (?:(?:the|my|his|her|both) )?(?:(?:left|right) )?")


def end_of(reading: Reading, at: int) -> tuple[int, int]:
    """Where the detail ends, and how much strength it gains from what follows its word."""
    pieces, text = reading.pieces, reading.text
    anchor, last, gain = pieces[at], at, 0
    if anchor.roles & Role.INJURY and not anchor.roles & Role.TERM:
        while last < at + 3 and _completes_an_injury(anchor, pieces[last], pieces[last + 1]):
            last += 1
        return pieces[last].end, 0
    while last < at + _LONGEST_SIDE and _continues(reading, pieces[last], pieces[last + 1]):
        last += 1
        gain = max(gain, 2 if pieces[last].roles & (Role.HEAD | Role.TERM | Role.OPERATION) else 1)
    end = _past_a_qualifier(reading, pieces[last].end)
    if anchor.roles & Role.MEASURE and (result := _RESULT.match(text, anchor.end)):
        return max(end, result.end()), 4
    if more := _AFTER.match(text, end):
        # Licences and posts have grades too, so a grade says nothing for an unlisted word.
        return more.end(), gain if anchor.roles & Role.GUESS else 2
    if "임신" in reading.typed(anchor):
        more = _TERM_OF_PREGNANCY.match(text, end)
    elif reading.typed(pieces[last]).isupper():
        more = _TYPE_NUMBER.match(text, end)
    elif place := _PLACE_AFTER.match(text, end):
        site = pieces[reading.index_from(place.end())]
        end = site.end if site.roles & Role.SITE and site.start == place.end() else end
    return more.end() if more else end, gain


def _past_a_qualifier(reading: Reading, end: int) -> int:
    """As in 유관암(좌측) and 단백뇨(+)."""
    aside = _QUALIFIER.match(reading.text, end)
    if aside is None:
        return end
    words = reading.pieces[reading.index_from(end) : reading.index_from(aside.end())]
    is_describing = all(word.roles & (Role.SITE | Role.MODIFIER | Role.TAIL) for word in words)
    return aside.end() if is_describing else end


def _completes_an_injury(verb: Piece, piece: Piece, following: Piece) -> bool:
    if not verb.roles & Role.LATIN:
        return not following.gap
    is_whole = piece.roles & (Role.SITE | Role.ABBREVIATION) and not following.roles & Role.SITE
    return following.gap == Gap.SPACE and not is_whole


def may_follow(reading: Reading, head: Piece) -> bool:
    """Whether a head is close enough to belong to the word before it."""
    if head.gap == Gap.SPACE:
        return head.end - head.start > 1 or reading.typed(head) in "암혹약뗐"
    return head.gap == Gap.NONE


def _continues(reading: Reading, piece: Piece, following: Piece) -> bool:
    roles, typed = following.roles, reading.typed(following)
    if following.gap == Gap.MARK:
        return False
    if roles & Role.HEAD or (roles & Role.OPERATION and piece.roles & Role.GUESS):
        return may_follow(reading, following)
    if roles & Role.INJURY and not roles & Role.LATIN:
        return True
    if roles & Role.TAIL:
        opens_a_code = reading.text[following.end : following.end + 1].isdigit()
        return len(typed) > 1 or (not opens_a_code if typed.isupper() else not following.gap)
    if roles & piece.roles & Role.LATIN:
        return following.gap == Gap.SPACE and bool(roles & Role.TERM or following.odds > 2)
    return not following.gap and bool(roles & (Role.TERM | Role.WEAK))


def start_of(reading: Reading, first: int, done: int) -> int:
    """The first piece of the detail. The pieces up to `done` belong to another."""
    pieces, limit = reading.pieces, max(done + 1, first - 2 * _LONGEST_SIDE)
    while first > limit:
        start = pieces[first].start
        reach = max(start - 16, pieces[limit].start)
        if pieces[first].gap != Gap.MARK and _describes(reading, first - 1):
            first -= 1
        elif grade := _BEFORE.search(reading.text, reach, start):
            first = min(reading.index_from(grade.start()), first - 1)
        elif (further := _linked(reading, first) or _word_start(reading, first)) >= limit:
            first = further
        else:
            break
    return first


def _describes(reading: Reading, at: int) -> bool:
    piece, following = reading.pieces[at], reading.pieces[at + 1]
    typed = reading.typed(piece)
    if piece.roles & following.roles & Role.LATIN and reading.between(at + 1) == "-":
        return not reading.is_name(piece.start, piece.end)
    if piece.roles & _DESCRIBING:
        if len(typed) == 1:
            return bool(piece.gap or typed.isupper()) and (typed != "a" or not following.gap)
        if piece.roles & Role.ABBREVIATION and not piece.roles & Role.SITE:
            return typed.isupper()
        return not (piece.roles & Role.DERIVED and reading.is_name(piece.start, piece.end))
    if piece.roles & Role.GUESS and not reading.is_personal(piece.start, piece.end):
        is_english = piece.roles & following.roles & Role.LATIN and typed.islower()
        is_likely = piece.odds > (-1.5 if reading.is_inflected(piece.start, piece.end) else -2)
        if typed[-1] == "성" or is_likely or is_english:
            return True
    # A noun belongs to an operation, as in 금속판 고정술, and between words that describe.
    is_between = piece.gap == Gap.SPACE and reading.pieces[at - 1].roles & (
        Role.SITE | Role.MODIFIER
    )
    is_operation = reading.text[following.end - 1] == "술" and not following.roles & Role.OPERATION
    return bool(is_between or is_operation) and is_noun(reading, at)


def is_noun(reading: Reading, at: int) -> bool:
    """Whether the piece is a Korean noun that opens its word, and could describe the next."""
    piece = reading.pieces[at]
    if piece.roles & (_APART | Role.LATIN) or reading.is_personal(piece.start, piece.end):
        return False
    is_nounlike = piece.roles & (Role.NOUN | Role.PROPER | _DESCRIBING) or (
        piece.roles & Role.GUESS and not reading.is_inflected(piece.start, piece.end)
    )
    return bool(piece.gap and is_nounlike) and piece.end - piece.start > 1


def _linked(reading: Reading, first: int) -> int:
    """The describing word that a link ties to this piece, or 0."""
    start = reading.pieces[first].start
    link = _LINK.search(reading.text, max(start - 5, 0), start)
    at = reading.index_from(link.start()) - 1 if link else 0
    if not link or not at or reading.pieces[at].end != link.start():
        return 0
    roles = reading.pieces[at].roles
    is_describing = roles & (Role.SITE | Role.MEASURE) and not roles & Role.TERM
    return at if is_describing or (link[0][0] == "성" and is_noun(reading, at)) else 0


def _word_start(reading: Reading, first: int) -> int:
    """The opening of a few syllables that are joined to the detail, as in 원추절제술, or 0."""
    pieces, at = reading.pieces, first
    while not pieces[at].gap and pieces[first].start - pieces[at - 1].start <= _LONGEST_PREFIX:
        at -= 1
        if pieces[at].roles & (_APART | Role.NUMBER):
            return 0
    start, end = pieces[at].start, pieces[first].start
    is_long = pieces[first].end - end > 1 and not pieces[first].roles & Role.LATIN
    is_prefix = at < first and pieces[at].gap and not reading.is_personal(start, end)
    return at if is_long and is_prefix else 0
