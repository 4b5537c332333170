"""Numbers that are read out: in pieces, over several turns, with fillers, read-backs and slips."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from hub_core.tokens import Kind
from pii_gateway.detection import shapes
from pii_gateway.detection.context import Context, Hit
from pii_gateway.detection.dates import read_numeral
from pii_gateway.detection.scanning import Guarded
from pii_gateway.detection.spelled import KOREAN_DIGIT, KOREAN_OPENINGS, read_digits
from pii_gateway.detection.structure.parts import Range
from pii_gateway.detection.values import canonical
from pii_gateway.detection.words import TOPICS, Word, any_of, listed

COUNTED = re.compile(
    r"[,:]\d| ?(?:자리|글자|digits|char|times|min|sec|[만천억]? ?원(?!래)|%)"
    r"|[자회분초년월개시세살건명층호차]|일(?! ?[거걸것])|번(?![이입요호])|[만억]"
)
_SAID = rf"(?:{KOREAN_DIGIT}|[십백천])"
_ENDING = rf"(?:{any_of('filler')}|[이가은는을를도]|으?로|인데요?|이?야|이?라고\w?|이?거든요|맞\w+)"
_GROUP = rf"\d{{1,20}}|{_SAID}{{2,16}}?(?={_ENDING}?(?![가-힣]))|(?:{KOREAN_DIGIT})(?![가-힣])"
# Among digits that are said one by one, 삼이요 is one digit and an ending.
_LAST_SINGLE = rf"(?<=\b\w )(?:{KOREAN_DIGIT})(?={_ENDING}(?![가-힣]))"
_MAY_BE_DIGIT = re.compile("이요|구요|(?<=[가-힣]{5})이고")
# No particle stands before an ending, so in `삼천이 번` and `사오오이 요` the 이 is a digit.
_LAST_TWO = re.compile(r"이 (?:번|인 |국?에 |다시 |이?[에예]?요|입니다|이[고구]요?(?![가-힣]))")
_STRAY = re.compile(r"(?<=\w\w) [이일사오]$")
_PIECE = Guarded(
    rf"(?<![\dA-Za-z_*])(?<!\d[.,:/])(?:(?<![가-힣])|(?=\d))(?:{_GROUP})"
    rf"(?:(?: ?- ?| )(?:{_LAST_SINGLE}|{_GROUP})(?!{COUNTED.pattern})){{0,19}}"
    r"(?![\dA-Za-z_*@]|[./]\d)",
    opens=rf"[\d{KOREAN_OPENINGS}십백천]",
)
_BETWEEN_GROUPS = re.compile("[- ]+")
_PLACE_VALUE = re.compile("[십백천]")
_SAID_PAIR = re.compile(rf"{_SAID} ?{_SAID}")
_CORRECTION = re.compile(rf"(?i)(?<![A-Za-z]){any_of('correction')}(?![A-Za-z])")
_FILLERS = frozenset(listed("filler"))
_PLAIN_GAP = re.compile(r"[\W_]*")
_LONGEST_GAP = 30
_LONGEST_EXCHANGE = 160
_WHOLE = 10
_MOST_DIGITS = 20


class _Piece(NamedTuple):
    start: int
    end: int
    groups: list[str]
    speaker: str | None


@dataclass
class Dictated:
    groups: list[str]
    places: list[Range]
    """One for each turn that holds some of it, read-backs included."""
    speaker: str | None
    is_spoken: bool
    """False while a plain reading of the digits would give the same."""
    sure_kind: str | None = field(default=None, init=False)

    @property
    def digits(self) -> str:
        return "".join(self.groups)

    def hits(self, kind: str) -> list[Hit]:
        return [Hit(*place, kind, canonical(kind, self.digits)) for place in self.places]


def find_dictated(context: Context) -> list[Dictated]:
    text = context.layout.without_frames(context.text)
    if len(text) < 12 and not _SAID_PAIR.search(text):
        return []
    matches = list(_PIECE.scan(text))
    if not matches or (len(matches) == 1 and matches[0][0].isascii()):
        return []
    found: list[Dictated] = []
    for piece in _pieces(context, text, matches):
        if not (found and _takes(context, text, found[-1], piece)):
            is_said = not text[piece.start : piece.end].isascii()
            found.append(Dictated(piece.groups, [piece[:2]], piece.speaker, is_said))
    for one in found:
        one.sure_kind = _sure_kind(context, one) if one.is_spoken else None
    return [one for one in found if one.is_spoken and len(one.digits) > 1]


def _pieces(context: Context, text: str, matches: Iterable[re.Match[str]]) -> Iterator[_Piece]:
    for match in matches:
        if match[0] in ("이", "하나", "둘") or COUNTED.match(text, match.end()):
            continue
        # In `4444 이 카드` the syllable is a word of its own.
        typed = _STRAY.sub("", match[0])
        if not typed[-1].isdigit() and _LAST_TWO.match(text, match.start() + len(typed)):
            typed += "이"
        said = _BETWEEN_GROUPS.split(typed)
        groups = [str(read_numeral(s)) if _PLACE_VALUE.search(s) else read_digits(s) for s in said]
        end = match.start() + len(typed)
        # In 육칠팔구요 the 구 is a digit, though 구요 is an ending too.
        is_short = len(said[-1]) in (3, 5) and len(groups[-1]) == len(said[-1])
        if (
            is_short
            and groups[-1] != "010"
            and not said[-1].isdigit()
            and _MAY_BE_DIGIT.match(text, end)
        ):
            groups[-1], end = groups[-1] + read_digits(text[end]), end + 1
        part = context.layout.part_at(match.start())
        yield _Piece(match.start(), end, groups, part.speaker if part else None)


def _takes(context: Context, text: str, number: Dictated, piece: _Piece) -> bool:
    """Adds the piece to the number, if it goes on with it, repeats it or corrects it."""
    start, new = number.places[-1][1], "".join(piece.groups)
    if piece.start - start > _LONGEST_EXCHANGE or len(new) >= _WHOLE:
        return False
    gap = text[start : piece.start]
    is_next_turn = "\n" in gap
    if not _is_pause(context, start, gap, number, piece):
        return False
    is_other = is_next_turn and piece.speaker != number.speaker
    is_whole = _sure_kind(context, number) is not None
    cut, likeness = _likeliest_slip(number.groups, new)
    if is_other or (
        is_next_turn
        and len(new) > 2
        and number.digits.endswith(new)
        and not _CORRECTION.search(gap)
    ):
        if new not in number.digits and 2 * likeness < len(new):
            return False
    elif _CORRECTION.search(gap):
        if (cut == 0 and len(number.digits) >= 6) or (is_whole and not likeness):
            return False  # Another value altogether.
        rest = "".join(number.groups[cut:])[len(new) :] if is_whole else ""
        number.groups = [*number.groups[:cut], *piece.groups, *filter(None, [rest])]
    elif is_whole or len(number.digits + new) > _MOST_DIGITS:
        if not (is_next_turn and len(new) > 2 and new in number.digits):
            return False
    else:
        number.groups = number.groups + piece.groups
    number.is_spoken = True
    opening = piece.start if is_next_turn else number.places.pop()[0]
    number.places.append((opening, piece.end))
    return True


def _is_pause(context: Context, start: int, gap: str, number: Dictated, piece: _Piece) -> bool:
    asked = context.hint(number.places[0][0]).labels
    near = {found.word for found in context.mentions_in(start, piece.start)}
    topics = near & (TOPICS | {Word.WHEN, Word.HOW_MUCH})
    if "\n" in gap and piece.speaker is not None and number.speaker is not None:
        # Whatever is said between two turns, short of a new topic.
        return topics <= {Word.HALF, Word.LAST, Word.ROLE, *asked[:1]} and len(gap.split()) <= 12
    if _PLAIN_GAP.fullmatch(gap):
        is_said = number.is_spoken or not context.text[piece.start].isdigit()
        return len(gap) <= 4 and (is_said or piece.speaker is not None) and "\t" not in gap
    words = re.findall(r"\w+", gap.lower())
    is_filler = all(word in _FILLERS or _CORRECTION.match(word) for word in words)
    is_aside = not (any(map(str.isdigit, gap)) or topics - {Word.HALF, Word.LAST})
    return len(gap) <= _LONGEST_GAP and (is_filler or (is_aside and _lacks(number, piece, asked)))


def _lacks(number: Dictated, piece: _Piece, asked: tuple[Word, ...]) -> bool:
    """Whether the number is plainly unfinished, and the piece is what it needs next."""
    digits, sizes = number.digits, {len(group) for group in piece.groups}
    if digits.startswith("010") and len(digits) in (3, 7):
        return sizes == {4}
    is_card = Word.CARD in asked and {len(group) for group in number.groups} == {4}
    return is_card and len(digits) in (8, 12) and sizes == {4}


def _likeliest_slip(groups: list[str], new: str) -> tuple[int, int]:
    """The group from which `new` is most like what was said, and how many digits agree."""
    digits = "".join(groups)
    starts = list(accumulate(map(len, groups), initial=0))[:-1]
    likeness, cut = max(
        (sum(map(str.__eq__, digits[start:], new)), index) for index, start in enumerate(starts)
    )
    return cut, likeness


def _sure_kind(context: Context, number: Dictated) -> str | None:
    digits = number.digits
    if len(digits) < 11 or Word.ACCOUNT in context.hint(number.places[0][0]).labels[:1]:
        return None
    if len(digits) == 11 and digits.startswith("010"):
        return Kind.PHONE
    if shapes.is_rrn(digits) and digits[6] in "12345678" and not digits.endswith("000"):
        is_cut_there = 6 in accumulate(map(len, number.groups))
        is_card = Word.CARD in context.hint(number.places[0][0]).labels
        return Kind.RRN if is_cut_there and not is_card else None
    is_card = len(digits) == 16 and all(len(group) % 4 == 0 for group in number.groups)
    return Kind.CARD if is_card and shapes.has_card_check_digit(digits) else None
