"""Finds health details: a telling word, grown over what describes it, and scored in context."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pii_gateway.detection.health.extent import end_of, is_noun, may_follow, start_of
from pii_gateway.detection.health.lexicon import Role
from pii_gateway.detection.health.pieces import Gap, Piece
from pii_gateway.detection.health.reading import MOST_EVIDENCE, Reading

# A detail is masked when its own strength and the evidence around it add up to this.
_ENOUGH = 2
_SURE = 4
# The log-odds below which an unlisted word is spelled like no health term.
_UNLIKELY = -3.5

_TELLING = Role.TERM | Role.WEAK | Role.ABBREVIATION | Role.MEASURE
_ANCHOR = _TELLING | Role.HEAD | Role.INJURY | Role.OPERATION | Role.GUESS
_PARTICLES = ("이", "가", "을", "를", "에", "의", "쪽", "도", "은", "는")
_ASIDE = re.compile(r" ?\([^()\n]{1,24}\)")
# After a category, these make it the subject of a policy's terms: 암 진단 시 3천만 원.
_AS_COVERED = re.compile(
    r"(?:으?로)?(?: ?(?:진단|수술|입원|확정)){0,2}"
    r"(?: ?[\d,.]{1,15} ?(?:[천백]?만|억|원)| ?시\b|(?:을 )?받으면|되면)"
)
_LISTED_WITH = re.compile(r" ?(?:[,·/+&]|및|또는|이?랑|이?나|[와과]|and|or)? ?")


class Detail(NamedTuple):
    start: int
    end: int
    is_sure: bool
    """False for a guess, which yields to a name."""
    is_code: bool = False
    """True for a code, which may as well be one of the insurer's own."""


def find_details(reading: Reading, expected: int) -> list[Detail]:
    """`expected` is the evidence that the question or the key before the text gives."""
    if not reading.roles & _ANCHOR:
        return []
    details: list[Detail] = []
    coverage, coverage_start = 0, 0
    for detail, is_category in reversed(list(_scored(reading, expected))):
        # The last item of a list speaks for the rest: 암, 뇌졸중 진단비.
        is_listed = _LISTED_WITH.fullmatch(reading.text, detail.end, coverage_start)
        inherits = is_listed and (is_category or coverage & Role.RIDER)
        coverage = _coverage_after(reading, detail.end, is_category) or coverage * bool(inherits)
        if coverage:
            coverage_start = detail.start
        else:
            details.append(detail)
    return details[::-1]


def _scored(reading: Reading, expected: int) -> Iterator[tuple[Detail, bool]]:
    """Each detail that is strong enough, and whether insurers name coverages after it."""
    pieces, done = reading.pieces, 0
    for at, anchor in enumerate(pieces):
        if at <= done or not anchor.roles & _ANCHOR or not (opened := _open(reading, at, done)):
            continue
        first, strength = opened
        end, gain = end_of(reading, at)
        if strength + gain + MOST_EVIDENCE < _ENOUGH:
            continue
        is_english_verb = anchor.roles & Role.INJURY and anchor.roles & Role.LATIN
        first = first if is_english_verb else start_of(reading, first, done)
        if first < at and anchor.roles & _TELLING:
            gain += 2 if anchor.roles & Role.ABBREVIATION else 1
        last = reading.index_from(end) - 1
        strength += gain - _doubt(reading, first, last, end)
        if (
            strength >= _ENOUGH
            or strength + max(reading.evidence(first, last), expected) >= _ENOUGH
        ):
            done = last
            is_sure = not anchor.roles & Role.GUESS or last > at
            has_site = first < at and pieces[at - 1].roles & Role.SITE
            is_category = bool(anchor.roles & Role.CATEGORY) and not has_site
            yield Detail(pieces[first].start, end, is_sure), is_category


def _open(reading: Reading, at: int, done: int) -> tuple[int, float] | None:
    """The first piece of the phrase that this piece tells of, and how strong a sign that is."""
    pieces, piece = reading.pieces, reading.pieces[at]
    roles = piece.roles
    verb = min(at + 2, len(pieces) - 1)
    if pieces[verb].roles & Role.INJURY and _site_before(reading, verb) == at:
        return None  # The verb opens the same detail, whole.
    following = pieces[at + 1]
    if roles & Role.WEAK and following.gap == Gap.SPACE and following.roles & Role.TERM:
        return None  # So does the term that this word describes: 갑상선 유두암.
    if (first := _site_before(reading, at) or _named_before(reading, at)) > done:
        return first, _SURE
    if roles & Role.INJURY and roles & Role.LATIN and _site_follows(reading, at):
        return at, _SURE
    if roles & Role.TERM:
        return at, _SURE if piece.end - piece.start > 2 else _ENOUGH
    if roles & Role.GUESS:
        return at, _strength_of_a_guess(reading, piece)
    if roles & Role.ABBREVIATION:
        is_meant = reading.typed(piece).isupper() or reading.text[piece.end : piece.end + 1] >= "가"
        return (at, 0) if is_meant else None
    is_rated = roles & Role.MEASURE and reading.typed(pieces[at - 1]).lower() in (
        "high",
        "low",
        "elevated",
        "abnormal",
    )
    if is_rated and at - 1 > done:
        return at - 1, _SURE
    return (at, 0) if roles & _TELLING else None


def _strength_of_a_guess(reading: Reading, piece: Piece) -> float:
    """A brand is spelled like no other drug, so a plain cue is enough for any unlisted noun."""
    typed = reading.typed(piece)
    if typed.isascii():
        return max(piece.odds - 1.5, -1 if piece.odds > _UNLIKELY or typed.istitle() else -_SURE)
    if reading.is_inflected(piece.start, piece.end):
        return piece.odds - 1.5
    if len(typed) < 3:
        return -2
    return max(piece.odds, 0 if piece.odds > _UNLIKELY else -1)


def _site_before(reading: Reading, at: int) -> int:
    """The part of the body that a word speaks of, as in 무릎 수술 and 폐에 혹, or else 0."""
    pieces, head = reading.pieces, reading.pieces[at]
    if not head.roles & (Role.HEAD | Role.INJURY | Role.WEAK | Role.TERM):
        return 0
    site = at - 1
    while site > at - 3 and pieces[site].roles & Role.FILLER and pieces[site].gap == Gap.SPACE:
        site -= 1
    has_particle = not pieces[site].gap and reading.typed(pieces[site]) in _PARTICLES
    site -= has_particle
    if not has_particle and _is_an_aspect(reading, site):
        site -= 1
    if not pieces[site].roles & Role.SITE or not may_follow(reading, head):
        return 0
    if pieces[site].end - pieces[site].start > 1:
        return site
    # One syllable is a site only as a word of its own, and not as the 간 of 3년간.
    is_counted = pieces[site - 1].roles & Role.NUMBER and pieces[site].gap != Gap.MARK
    is_plain = has_particle and not head.roles & (_TELLING | Role.INJURY)
    return site if pieces[site].gap and not is_counted and not is_plain else 0


def _is_an_aspect(reading: Reading, at: int) -> bool:
    """Whether a noun stands between a site and its head, as in 정자 운동성 저하."""
    piece, site = reading.pieces[at], reading.pieces[at - 1]
    if not site.roles & Role.SITE or piece.roles & Role.SITE or piece.gap != Gap.SPACE:
        return False
    return site.end - site.start > 1 and is_noun(reading, at)


def _named_before(reading: Reading, at: int) -> int:
    """The word that names a syndrome or an operation, as in 마르판 증후군 and 접합수술, or 0."""
    head, word = reading.pieces[at], reading.pieces[at - 1]
    if head.gap == Gap.MARK:
        return 0
    if head.roles & Role.OPERATION:
        is_acronym = reading.typed(word).isupper() and not head.roles & Role.CUE
        return at - 1 if is_acronym or (not head.gap and is_noun(reading, at - 1)) else 0
    ordinary = (
        Role.COMMON | Role.TOPIC | Role.PLAIN | Role.GENERIC if word.roles & Role.LATIN else 0
    )
    if not head.roles & Role.EPONYM or word.roles & (ordinary | Role.STOP | Role.GRAMMAR):
        return 0
    return at - 1 - (reading.typed(word) == "s")


def _site_follows(reading: Reading, at: int) -> bool:
    """As in "broke my left wrist"."""
    for piece in reading.pieces[at + 1 : at + 4]:
        if piece.gap == Gap.SPACE and piece.roles & (Role.SITE | Role.ABBREVIATION):
            return True
        if piece.gap != Gap.SPACE or not piece.roles & (Role.STOP | Role.MODIFIER):
            break
    return False


def _doubt(reading: Reading, first: int, last: int, end: int) -> float:
    """How much less a detail counts for being part of a longer word, a name or a code."""
    pieces, text = reading.pieces, reading.text
    start = pieces[first].start
    size, before, after = end - start, text[start - 1 : start], text[end : end + 1]
    for edge, neighbour in ((text[start], before), (text[end - 1], after)):
        if edge.isascii() and neighbour.isascii() and (neighbour.isalnum() or neighbour == "@"):
            return 2 * _SURE if size < 7 else 0
    if size > 2:
        return 0
    if reading.is_personal(start, end) and (
        after in ("씨", "님")
        or reading.is_personal(start - 1, start)
        or reading.is_personal(end, end + 1)
    ):
        return 2 * _SURE
    sides = ((pieces[first - 1], pieces[first].gap), (pieces[last + 1], pieces[last + 1].gap))
    unread = Role.UNKNOWN | Role.GUESS | (Role.COMMON | Role.PROPER if size == 1 else 0)
    doubt = sum(
        not gap and bool(p.roles & unread) and not p.roles & Role.NUMBER for p, gap in sides
    )
    return doubt if size > 1 else 3 * doubt + (not pieces[first].gap)


def _coverage_after(reading: Reading, end: int, is_category: bool) -> int:
    """The roles of the word that makes a coverage's name of the detail, or 0."""
    if aside := _ASIDE.match(reading.text, end):
        end = aside.end()
    if is_category and _AS_COVERED.match(reading.text, end):
        return Role.BENEFIT
    at = reading.index_from(end)
    for piece in reading.pieces[at : at + 3]:
        if piece.start - end > 1 or (gap := reading.text[end : piece.start]) not in ("", " "):
            break
        wanted = Role.RIDER | (
            Role.BENEFIT | Role.COST if is_category else Role.BENEFIT * (not gap)
        )
        if piece.roles & wanted:
            return piece.roles
        if not (is_category and piece.roles & Role.CUE):
            break
        end = piece.end
    return 0
