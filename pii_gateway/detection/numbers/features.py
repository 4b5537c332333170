"""Describes a candidate to the model: its shape, the text on each side, and its cue."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator

import phonenumbers

from pii_gateway.detection import shapes
from pii_gateway.detection.context import REACH, Cue
from pii_gateway.detection.dates import this_year
from pii_gateway.detection.numbers.candidates import Candidate, Form
from pii_gateway.detection.numbers.scene import Scene
from pii_gateway.detection.words import LABELS, LIKE_A_NAME, Mention

_NEAR = 7
_FAR = 14
_DIGITS = re.compile(r"\d+")
_GROUPS = re.compile(r"(?:[\d*#]|(?<![A-Za-z])[xX]+(?![A-Za-z]))+")
_TOUCHING = re.compile(r"[\W_]{0,3}\d")
_REPEATED = re.compile(r"(.)\1*(?=\1)")
_REPEATED_MARK = re.compile(r"(\W)\1*(?=\1)")
_HIDDEN = str.maketrans("xX#", "***")
_HANGUL = re.compile("[가-힣]")
_VALUE = re.compile(r"\d{4}|[\ue001-\ue003]")
_LATIN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_NAME_BEFORE = re.compile(rf"(?:{LIKE_A_NAME}|[A-Z][a-z]+|\ufffc) ?(?:고객)?[님씨]?[\W_]{{0,3}}$")
_BREAK = re.compile(r"[?!\n]|(?<=[^\d\s])\. ")
_SKETCH = str.maketrans(
    {
        **dict.fromkeys("0123456789", "0"),
        **dict.fromkeys("abcdefghijklmnopqrstuvwxyz", "a"),
        **dict.fromkeys("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "A"),
    }
)
_FORMS: dict[str, Callable[[str], bool]] = {
    "mobile": shapes.is_mobile,
    "phone": shapes.is_phone,
    "service": shapes.is_service_line,
    "rrn": shapes.is_rrn,
    "stamp": shapes.is_timestamp,
    "unix": shapes.is_unix_time,
    "years": shapes.is_years,
    "front": lambda digits: shapes.is_rrn_front(digits[:6]),
    "dated": lambda digits: digits[:2] in ("19", "20") and shapes.is_rrn_front(digits[2:8]),
    "back": lambda digits: len(digits) == 7 and digits[0] in "12345678",
    "luhn": lambda digits: len(digits) > 13 and shapes.has_card_check_digit(digits),
    "same": lambda digits: len(set(digits)) == 1,
    "counting": lambda digits: digits.startswith("1234567891"),
}
# Years since the date: too recent to be anyone's but a baby's, a child's, an adult's, nobody's.
_AGES = (0, 1, 3, 4, 10, 19, 30, 45, 101)


def is_wording(feature: str) -> bool:
    """Whether a feature spells out some of the text, unlike a shape or a word's class."""
    return feature[0] in "LRQ"


class Describer:
    """For the candidates of one text, many of which share a side."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._context = scene, scene.context
        self._lefts: dict[int, list[str]] = {}
        self._rights: dict[tuple[int, int], list[str]] = {}
        self._cues: dict[Cue, list[str]] = {}

    def describe(self, one: Candidate) -> list[str]:
        opening, _, cue = self._context.place(one.start)
        stop = self._context.place(one.end - 1)[1]
        if one.start not in self._lefts:
            self._lefts[one.start] = list(self._left(opening, one.start))
        if (one.end, stop) not in self._rights:
            self._rights[one.end, stop] = list(self._right(one.end, stop))
        if cue not in self._cues:
            self._cues[cue] = list(_cue(cue))
        typed = (
            " ".join(one.dictated.groups) if one.dictated else self._scene.text[one.start : one.end]
        )
        shape, hint = list(_shape(one, typed[:64])), self._context.hint(one.start)
        label = f"{hint.labels[0] if hint.labels else ''}{hint.direct}"
        rest = (stop - opening) - (one.end - one.start)
        sides = [*self._lefts[one.start], *self._rights[one.end, stop]]
        near = [feature for feature in sides if feature.startswith(("KLnext", "KRnext", "Nname"))]
        return [
            *shape,
            *sides,
            *(f"{feature}{shape[0]}" for feature in near),
            f"X{''.join(near)}",
            *self._cues[cue],
            f"H{label}",
            f"H{hint.direct and label}{shape[1]}",
            f"H{label}{shape[0]}",
            *(f"H{word}{shape[0]}" for word in hint.labels),
            f"Hrest{_step(rest, (1, 7, 16, 60))}{cue.is_key}{bool(cue.text)}",
        ]

    def _left(self, opening: int, start: int) -> Iterator[str]:
        opening = max(opening, start - REACH)
        text = self._scene.text[opening:start]
        yield from _side("L", _plain(text)[::-1])
        yield from _latin("L", _LATIN.findall(text)[::-1])
        mentions = self._context.mentions_in(opening, start)[::-1]
        yield from _classes("L", mentions, [self._scene.text[m.end : start] for m in mentions])
        if name := _NAME_BEFORE.search(text, len(text) - 16):
            yield f"Nname{name[0].isascii()}"
        if numbers := _DIGITS.findall(text[-20:]):
            yield f"NL{_neighbour(numbers[-1])}"
            yield f"NLtouches{_TOUCHING.match(text[::-1]) is not None}"

    def _right(self, end: int, stop: int) -> Iterator[str]:
        stop = min(stop, end + REACH)
        text = self._scene.text[end:stop]
        yield from _side("R", _plain(text))
        yield from _latin("R", _LATIN.findall(text))
        mentions = self._context.mentions_in(end, stop)
        yield from _classes("R", mentions, [self._scene.text[end : m.start] for m in mentions])
        if number := _DIGITS.search(text[:20]):
            yield f"NR{_neighbour(number[0])}"
            yield f"NRtouches{_TOUCHING.match(text) is not None}"


def _step(value: int, steps: tuple[int, ...]) -> int:
    return bisect_right(steps, value)


def _plain(text: str) -> str:
    """With one letter for each run of digits, which says how long the run is."""
    text = _DIGITS.sub(lambda run: chr(ord("A") + min(len(run[0]), 10)), text.lower())
    return _REPEATED_MARK.sub("", text)


def _side(side: str, text: str) -> Iterator[str]:
    """`text` runs away from the candidate. Most features ignore spaces, as shorthand does."""
    yield from (f"{side}={text[:length]}" for length in (1, 2, 3))
    tight = text.replace(" ", "")
    yield from (f"{side}:{tight[:length]}" for length in (1, 2, 3, 4))
    for at in range(min(len(tight) - 1, _FAR)):
        if not (pair := tight[at : at + 2]).isascii():
            yield f"{side}n{pair}" if at < _NEAR else f"{side}f{pair}"
    yield from (f"{side}c{char}" for char in tight[1:4])


def _latin(side: str, words: list[str]) -> Iterator[str]:
    for index, word in enumerate(words[:6]):
        yield f"{side}w{min(index, 2)}{word.lower()}"


def _classes(side: str, mentions: list[Mention], gaps: list[str]) -> Iterator[str]:
    """Nearest first, each with what lies between it and the candidate."""
    is_first_label = True
    for index, (mention, gap) in enumerate(zip(mentions[:6], gaps, strict=False)):
        if _BREAK.search(gap if side == "R" else gap.strip()) or _VALUE.search(gap):
            yield f"K{side}past{mention.word}"
            continue
        yield f"K{side}{mention.word}"
        if index == 0:
            yield f"K{side}next{mention.word}"
            yield f"K{side}{mention.word}{_step(len(gap.replace(' ', '')), (2, 5, 12))}"
        if is_first_label and mention.word in LABELS:
            is_first_label = False
            yield f"K{side}label{mention.word}"


def _neighbour(digits: str) -> str:
    return f"{min(len(digits), 10)}{shapes.is_rrn_front(digits)}{digits.endswith('00')}"


def _cue(cue: Cue) -> Iterator[str]:
    if not cue.text:
        return
    sort = "key" if cue.is_key else "said"
    yield f"C{sort}{cue.text.isascii()}"
    yield from {f"C{sort}{found.start >= cue.asked_from}{found.word}" for found in cue.mentions}
    yield from (f"Clast{sort}{found.word}" for found in cue.mentions[-1:])
    asked = cue.text[cue.asked_from :][-60:]
    yield from (f"Qw{word.lower()}" for word in _LATIN.findall(asked))
    tight = re.sub(r"[^가-힣\d]", "", asked)
    yield from (f"Qn{tight[at : at + 2]}" for at in range(len(tight) - 1))
    if cue.is_key:
        yield f"Cend{cue.text[-1].translate(_SKETCH) if cue.text[-1] != '1' else 1}"


def _shape(one: Candidate, typed: str) -> Iterator[str]:
    """The first feature sums the shape up, to be paired with the label."""
    groups = _GROUPS.findall(typed)
    digits = "".join(groups).translate(_HIDDEN)
    sketch = typed.translate(_SKETCH)
    is_worded = one.form in (Form.CODE, Form.WORD)
    outline = _REPEATED.sub("", _HANGUL.sub("가", sketch) if is_worded else sketch)
    is_date = one.day is not None
    yield f"S{one.form if is_worded else is_date}{min(len(digits), 20) * (not is_worded)}"
    yield f"Sform{one.form}"
    yield from (f"Ssketch{sketch[:24]}", f"Soutline{outline[:8]}")
    yield f"Scode{one.in_code}"
    if one.day:
        age = _step(this_year() - one.day.year, _AGES)
        yield from (f"Sage{age}", f"Sage{age}{typed.isdigit() and len(typed)}")
    if is_worded:
        yield f"Slength{_step(len(typed), (4, 6, 8, 9, 10, 12, 16, 20, 32))}"
        yield from (f"Shas{char}" for char in set(sketch) if char.isascii())
        yield from (f"Sopens{typed[0].upper()}{sketch[1:2]}", f"Sends{sketch[-1]}")
        yield f"Swords{typed.count(' ')}"
    sizes = [len(group) for group in groups]
    yield from (f"Ssizes{sizes[:8]}", f"Sgroups{min(len(sizes), 8)}")
    yield from (f"Sfirst{sizes[:1]}", f"Slast{sizes[-1:]}", f"Smost{max(sizes, default=0)}")
    yield f"Sgaps{sorted(set(_GROUPS.split(sketch)))}"[:40] if not is_worded else "Sgaps"
    yield from (f"S{name}" for name, test in _FORMS.items() if test(digits))
    yield f"Szeros{min(len(digits) - len(digits.rstrip('0')), 5)}"
    yield f"Sround{min(sum(group.endswith('00') for group in groups), 2)}"
    yield f"Sopens0{digits[:1] == '0'}{'*' in digits}"
    if len(digits) >= 8 and not is_date:
        yield f"Sopens{digits[:2]}"
    if "+" in typed[:2] and not is_worded:
        is_possible = phonenumbers.is_possible_number_string(f"+{digits.replace('*', '5')}", "KR")
        yield f"Sabroad{is_possible}{shapes.is_service_line(digits)}"
