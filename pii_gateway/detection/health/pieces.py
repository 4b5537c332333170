"""Cuts a text into the lexicon's words, with or without spaces between them."""

from typing import NamedTuple

from pii_gateway.detection.health.lexicon import UNIT, Lexicon, Role, code_of, extended
from pii_gateway.detection.scanning import scan


class Gap:
    NONE = 0
    SPACE = 1
    MARK = 2
    """Punctuation, a token or a line break."""


class Piece(NamedTuple):
    start: int
    end: int
    roles: int
    gap: int
    """What parts it from the piece before."""
    odds: float = 0
    """For a guess, the log-odds that it is a health term."""


EDGE = Piece(0, 0, 0, Gap.MARK)
"""Stands before the first piece and after the last, so that each has neighbours."""

_SPACES = frozenset({" ", "-", "'", "  "})
_INSIDE_AN_ENTRY = _SPACES | {"", "/", ".", "·", "' "}
_ENTRY = Role.CODE - 1
_ORDINARY = Role.COMMON | Role.PROPER
_HEALTH = Role.TERM | Role.WEAK | Role.MEASURE | Role.FACILITY | Role.SPECIALTY
_PHRASE = _HEALTH | Role.HEAD | Role.PLAIN | Role.RIDER | Role.BENEFIT
_PHRASE |= Role.LABEL | Role.PROVIDER_LABEL
_UNKNOWN_COST = 17
# Shorter Korean entries would form by chance across a space: 이 명의 holds no 이명.
_LEAST_WITH_A_SPACE = 3


def cut(text: str, lexicon: Lexicon) -> list[Piece]:
    """The cheapest way to cover the text with entries, between two `EDGE`s."""
    spans = [unit.span() for unit in scan(UNIT, text)]
    units = [text[start:end] for start, end in spans]
    ends = [0] + [end for _, end in spans]
    gaps = [text[end:start] for end, (start, _) in zip(ends, spans, strict=False)]
    choices = _cheapest([unit >= "가" for unit in units], list(map(code_of, units)), gaps, lexicon)
    pieces, at = [EDGE], 0
    while at < len(units):
        (after, roles), first, gap = choices[at], units[at], gaps[at]
        if first < "가":
            roles |= Role.NUMBER if first[0].isdigit() else Role.LATIN
        apart = Gap.MARK if not at else Gap.SPACE if gap in _SPACES else Gap.MARK if gap else 0
        pieces.append(Piece(spans[at][0], ends[after], roles, apart))
        at = after
    return [*pieces, EDGE._replace(start=len(text), end=len(text))]


def _cheapest(
    hangul: list[bool], codes: list[int], gaps: list[str], lexicon: Lexicon
) -> list[tuple[int, int]]:
    """For each unit, where the best piece that starts with it ends, and that piece's roles."""
    count, known = len(codes), lexicon.roles
    costs = [0] * (count + 1)
    choices = [(0, 0)] * count
    for first in reversed(range(count)):
        opens_word = not first or bool(gaps[first]) or not hangul[first - 1]
        best = costs[first + 1] + _UNKNOWN_COST
        choice = (first + 1, Role.UNKNOWN)
        key, last, spaced = codes[first], first, False
        while roles := known.get(key, 0):
            last += 1
            if roles & _ENTRY and (
                not spaced or (opens_word and _takes_a_space(roles, last - first))
            ):
                cost = costs[last] + _cost(roles, last - first, bool(gaps[first]) or not first)
                if cost <= best:
                    best, choice = cost, (last, roles & _ENTRY)
            if last == count or not roles & Role.OPENING or gaps[last] not in _INSIDE_AN_ENTRY:
                break
            spaced |= bool(gaps[last]) and hangul[last] and hangul[last - 1]
            key = extended(key, codes[last])
        costs[first], choices[first] = best, choice
    return choices


def _takes_a_space(roles: int, length: int) -> bool:
    return bool(roles & Role.SPACED or (length >= _LEAST_WITH_A_SPACE and roles & _PHRASE))


def _cost(roles: int, length: int, follows_a_gap: bool) -> int:
    if roles & Role.GRAMMAR and not follows_a_gap:
        return 7
    if roles & _HEALTH:
        return 9
    return 14 if length == 1 else 11 if roles & _ORDINARY else 10
