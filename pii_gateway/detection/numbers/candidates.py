"""Small finders that propose every number, date and code. They decide nothing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from enum import StrEnum, auto
from itertools import pairwise

from hub_core.tokens import Kind
from pii_gateway.detection import shapes
from pii_gateway.detection.dates import find_dates, find_loose_dates, read_date
from pii_gateway.detection.numbers.dictation import COUNTED, Dictated
from pii_gateway.detection.numbers.scene import MARKS, Scene
from pii_gateway.detection.rules import explained
from pii_gateway.detection.rules.digit_runs import Number, chains, readings
from pii_gateway.detection.rules.secrets import is_placeholder
from pii_gateway.detection.scanning import Guarded, scan
from pii_gateway.detection.spans import Claims
from pii_gateway.detection.words import HARMLESS, LABELS, SECRETS, Word, listed


class Form(StrEnum):
    DIGITS = auto()
    DATE = auto()
    PART_OF_DATE = auto()
    CODE = auto()  # letters and digits
    WORD = auto()  # anything that could be a password
    DICTATED = auto()


@dataclass(frozen=True, slots=True)
class Candidate:
    start: int
    end: int
    form: Form
    day: date | None = None
    in_code: bool = False
    dictated: Dictated | None = None


_CALLS_FOR_DIGITS = (LABELS - HARMLESS) | {Word.MESSAGE, Word.MINE, Word.ARRIVAL, Word.NUMBER}
_CALLS_FOR_FEW = SECRETS | {Word.CARD, Word.PHONE, Word.HALF}
_CLOSE = 24
_THEN_COUNTED = re.compile(r"[개건번만천백억원회월년명시차]|:\d")
_IN_A_LIST = re.compile(r"(?:(?<=\b\d )|(?<=\b\d\d )|(?=.{8} \d\d? ))\d\d \d\d? \d\d?\b")
_ID_PREFIX = re.compile("[A-Z]{2}-?$")
_IN_A_LONGER = re.compile(r"(?:\d[,:]|[^\W\d][-_])$")
# A bracket that never closes, a list, a date and then more, or an IP address.
_NO_NUMBER = re.compile(
    r"\([^)]*$|\b\d / \d\b|^(?:19|20)\d\d[-./]\d\d?(?:[-./]\d\d? +(?![- ])| ?~)"
    r"|^(?:[1-9]\d?00 )+[1-9]\d?00$|^(?!0)(?:(?:25[0-5]|2[0-4]\d|1?\d?\d)\.){3}\d{1,3}$"
)
_ANY_SIGN = re.compile(r"[\dA-Za-z공영일이삼사오육칠팔구월달:]")
_OPENING = re.compile(r"\(?\+ ?$")
_EXTENSION = re.compile(r"(?: x| ?ext\.? ?)\d{1,5}(?!\d)")
_COMMA_CARD = Guarded(
    r"(?<![\w,.-])\d{4}(?:(?=[-\s]?[,\t\r\n])[-,\s]{1,3}\d{4}){3}(?!\d)", re.A, opens=r"\d"
)
_BORN = re.compile("[생띠]|[음양]력")
_CODE = Guarded(
    r"(?:(?<![A-Za-z\d])|(?<=[a-z])(?=[A-Z]\d{3}))"
    r"((?:[A-Za-z]{1,2}-?|[A-Z]{1,2} (?=\d{4})|(?<![가-힣])(?:엠|에스)(?:[- ]| ?에 )?"
    r"|\d\d[A-Za-z]{2})\d[A-Za-z\d*]{2,30})"
    r"(?:[- ][\d*]{3,6}(?![\d년])){0,3}",
    needs=r"\d[A-Za-z\d*]{2}",
    opens=r"[A-Za-z\d엠에]",
)
_WORD = re.compile(
    r"(?<![!#-&*+\--9;?-Z^-z~])[!#-&*+\--9?-Z^-z~][!-~]*"  # not from a quote or a bracket
    r"|[가-힣ᄀ-ᇿㅇ]{2,12}\d\d[!-~]*"
)
# Each such word that is long enough to be proposed holds this.
_PART_OF_A_WORD = re.compile(r"[!-~\d][!-~\d]")
_NO_NUMERAL = re.compile(r"[^-\d.,:/~]")
_HANGUL_WORD = re.compile(r"\s?[:=]\s?([가-힣]{2,20})(?=\s?$)")
_MORE_WORDS = re.compile(
    r" ([A-Za-z][\w'!#$%^&*]{0,30}|\d{1,4}[!#$^&*]{0,3}(?! \d))(?![-.,:/]?[\w@]|[:=])", re.A
)
_STRONG = re.compile(r"(?a)(?=.*\d)(?=.*[A-Za-z]{2})(?=.*(?:[!$^]|[@#*]$))[\w!@#$^*]{8,32}")
_PART_OF_STRONG = re.compile(r"[!$^]|[@#*](?!\w)", re.ASCII)
_NOT_A_PASSWORD = frozenset(listed("not_a_password"))
_LONGEST_PHRASE = 8


def find_candidates(scene: Scene) -> list[Candidate]:
    """They may overlap: `900315 1234 5678` can be cut in several ways. One to a stretch."""
    if not _ANY_SIGN.search(scene.text):
        return []
    dates = list(find_whole_dates(scene))
    found = [*_dictated(scene), *dates, *_numbers(scene, dates), *_codes(scene), *_words(scene)]
    return list({(one.start, one.end): one for one in reversed(found)}.values())


def find_whole_dates(scene: Scene) -> Iterator[Candidate]:
    text = scene.text
    for written in find_dates(text):
        start, end = written.start, written.end
        if text[end - 1].isdigit() and _is_explained(scene, Number(start, end, "", "0", (4,))):
            continue
        if _IN_A_LIST.match(text, start):
            continue
        # Take in the apostrophe of `'87.09.15` and the last dot of `1974. 8. 3.`.
        is_elided = (
            not written.has_century and text[start - 1 : start] == "'" != text[end : end + 1]
        )
        is_dotted = text.count(". ", start, end) == 2 and text.startswith(".", end)
        yield Candidate(start - is_elided, end + is_dotted, Form.DATE, written.day)


def _is_explained(scene: Scene, number: Number) -> bool:
    if explained.is_quantity(scene.context, number):
        return not shapes.is_phone(number.digits) and number.typed.count("-") < 2
    is_id = _ID_PREFIX.search(scene.context.before(number.start, 3))
    if is_id and explained.is_in_code(scene.context, number):
        return True
    return explained.is_in_hex_id(scene.context, number)


def _numbers(scene: Scene, dates: list[Candidate]) -> Iterator[Candidate]:
    text, in_dates = scene.text, Claims(len(scene.text))
    for one in dates:
        in_dates.take(one.start, one.end)
    for start, end in find_loose_dates(text):
        is_of_birth = Word.BIRTH in _callers(scene, start, end) or _BORN.search(
            text, start, end + 3
        )
        # A year alone tells only an age, unless a birth date was asked for.
        is_year = text[start:end].rstrip("생도")[-1] == "년"
        is_asked = Word.BIRTH in scene.context.place(start)[2].words
        if (is_asked if is_year else is_of_birth) and in_dates.free_parts(start, end):
            in_dates.take(start, end)
            yield Candidate(start, end, Form.PART_OF_DATE)
    for parts in chains(text):
        for first in range(len(parts)):
            for number in readings(text, parts, first):
                is_open = in_dates.free_parts(number.start, number.end)
                if is_open and not _NO_NUMBER.search(number.typed) and _is_proposed(scene, number):
                    yield _with_its_edges(scene, number)
    yield from (Candidate(*match.span(), Form.DIGITS) for match in _COMMA_CARD.scan(text))


def _callers(scene: Scene, start: int, end: int) -> set[Word]:
    """The classes of the words that could call for a value here: close by, or in its cue."""
    context = scene.context
    opening, stop, cue = context.place(start)
    near = context.mentions_in(max(opening, start - _CLOSE), min(stop, end + _CLOSE // 2))
    own = (m for m in near if "\n" not in scene.text[min(m.end, end) : max(m.start, start)])
    return cue.words | {found.word for found in own} | set(context.hint(start).labels[:1])


def _is_proposed(scene: Scene, number: Number) -> bool:
    """Texts are full of short numbers, so one is proposed only where some word calls for it."""
    count, start, end = len(number.digits), number.start, number.end
    if number.sizes[-1] < 3 and " " in number.typed[-3:] and _THEN_COUNTED.match(scene.text, end):
        return False
    place = scene.context.place
    if scene.context.layout.parts and place(start)[2].labels != place(end - 1)[2].labels:
        return False  # It runs from one column into the next.
    if count < 6:
        before, is_counted = scene.text[max(0, start - 12) : start], COUNTED.match(scene.text, end)
        if (
            count < (4 if is_counted else 2)
            or _IN_A_LONGER.search(before)
            or "*" in number.digits[:2]
        ):
            return False
        callers = _callers(scene, start, end)
        if is_counted and SECRETS.isdisjoint(callers):
            return False
        wanted = _CALLS_FOR_DIGITS if count > 3 else _CALLS_FOR_FEW
        if wanted.isdisjoint(callers) and MARKS[Kind.CARD] not in before:
            return False
        if explained.is_in_code(scene.context, number) and not scene.context.hint(start).direct:
            return False
    return bool(number.digits.strip("*")) and not _is_explained(scene, number)


def _with_its_edges(scene: Scene, number: Number) -> Candidate:
    """With the `+`, the bracket or the region's name that opens it, and an extension."""
    start, end, before = number.start, number.end, scene.context.before(number.start, 5)
    is_closed = ")" in number.typed.partition("(")[0]
    if plus := _OPENING.search(before):
        start -= len(plus[0] if is_closed else plus[0].lstrip("("))
    elif is_closed and before.endswith("("):
        start -= 1
    elif number.sizes in ((2, 6, 2), (10,)) and (
        region := shapes.LICENCE_REGION_AT_END.search(before)
    ):
        is_licence = len(number.sizes) > 1 or Word.LICENCE in _callers(scene, start, end)
        start -= len(region[0]) * is_licence
    if extension := _EXTENSION.match(scene.text, end):
        end = extension.end()
    return Candidate(start, end, Form.DIGITS, in_code=explained.is_in_code(scene.context, number))


def _dictated(scene: Scene) -> Iterator[Candidate]:
    for one in scene.dictated:
        start, end = one.places[0][0], one.places[-1][1]
        if not one.sure_kind and not _CALLS_FOR_DIGITS.isdisjoint(_callers(scene, start, end)):
            written = read_date(one.digits)
            yield Candidate(
                start, end, Form.DICTATED, written.day if written else None, dictated=one
            )


def _codes(scene: Scene) -> Iterator[Candidate]:
    for match in _CODE.scan(scene.text):
        for start, end in {match.span(), match.span(1)}:
            if 7 <= end - start <= 20 and not _is_explained(
                scene, Number(start, end, "", "0" * 10, (4,))
            ):
                yield Candidate(start, end, Form.CODE)


def _words(scene: Scene) -> Iterator[Candidate]:
    """Each word that follows a secret's name or a request for one, and each that looks like one."""
    text, context = scene.text, scene.context
    names = context.secret_names
    for name in names:
        if name.word is Word.PASSWORD and (said := _HANGUL_WORD.match(text, name.end)):
            yield Candidate(*said.span(1), Form.WORD)
    may_be_asked = names or context.layout.parts or not SECRETS.isdisjoint(context.cue.labels)
    if not (_PART_OF_A_WORD if may_be_asked else _PART_OF_STRONG).search(text):
        return
    # `pw:abcd` is two words.
    edges = [0, *(name.end for name in names), len(text)]
    for opening, stop in pairwise(edges):
        for match in scan(_WORD, text[opening:stop].replace(":", " ", bool(opening))):
            word = match[0].rstrip(".,;)]}\"'?")
            start, end = opening + match.start(), opening + match.start() + len(word)
            if not word.isascii() and word[0] in "은는이가을를":
                start += 1
            if len(word) < 3 or not _NO_NUMERAL.search(word) or is_placeholder(word):
                continue
            is_named = opening > 0 and start - opening <= 24
            is_called_for = is_named or not SECRETS.isdisjoint(context.place(start)[2].labels)
            if is_called_for and _may_be_password(scene, start, end):
                yield from (Candidate(start, last, Form.WORD) for last in _phrase_ends(scene, end))
            elif _STRONG.fullmatch(word):
                yield Candidate(start, end, Form.WORD)


def _may_be_password(scene: Scene, start: int, end: int) -> bool:
    words = scene.context.mentions_in(start, start + 1)
    is_label = any(found.end >= end and found.word in LABELS for found in words)
    return not is_label and scene.text[start:end].lower() not in _NOT_A_PASSWORD


def _phrase_ends(scene: Scene, end: int) -> Iterator[int]:
    """Where a password may end: after its first word, or after the last that could belong."""
    yield end
    for _ in range(_LONGEST_PHRASE):
        word = _MORE_WORDS.match(scene.text, end)
        if not word or not _may_be_password(scene, *word.span(1)):
            break
        if word[1].isdigit() and COUNTED.match(scene.text, word.end()):
            break
        end = word.end()
    yield end
