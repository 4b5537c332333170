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

_Unit = tuple[int, int, int, int, str]
"""Start, end, code, script (`Role.LATIN`, `Role.NUMBER` or 0 for Hangul) and the gap before."""

_SPACES = frozenset({" ", "-", "'", "  "})
_INSIDE_AN_ENTRY = _SPACES | {"/", ".", "·", "' "}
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
    units, end = [], 0
    for match in scan(UNIT, text):
        typed, start = match[0], match.start()
        gap, end = text[end:start], start + len(typed)
        if typed >= "가":
            units.append((start, end, ord(typed), 0, gap))
        else:
            script = Role.NUMBER if typed[0].isdigit() else Role.LATIN
            units.append((start, end, code_of(typed), script, gap))
    choices = _cheapest(units, lexicon)
    pieces, at = [EDGE], 0
    while at < len(units):
        (after, roles), (start, _, _, script, gap) = choices[at], units[at]
        apart = Gap.MARK if not at else Gap.SPACE if gap in _SPACES else Gap.MARK if gap else 0
        pieces.append(Piece(start, units[after - 1][1], roles | script, apart))
        at = after
    pieces.append(Piece(len(text), len(text), 0, Gap.MARK))
    return pieces


def _cheapest(units: list[_Unit], lexicon: Lexicon) -> list[tuple[int, int]]:
    """For each unit, where the best piece that starts with it ends, and that piece's roles."""
    count, roles_of = len(units), lexicon.roles.get
    costs = [0] * (count + 1)
    choices = [(0, 0)] * count
    for first in range(count - 1, -1, -1):
        _, _, key, script, gap = units[first]
        follows_a_gap = not first or gap != ""
        last, spaced = first + 1, False
        best, choice = costs[last] + _UNKNOWN_COST, (last, Role.UNKNOWN)
        while roles := roles_of(key, 0):
            if (entry := roles & _ENTRY) and (
                not spaced or (_opens_a_word(units, first) and _takes_a_space(entry, last - first))
            ):
                cost = costs[last] + _cost(entry, last - first, follows_a_gap)
                if cost <= best:
                    best, choice = cost, (last, entry)
            if last == count or not roles & Role.OPENING:
                break
            _, _, code, next_script, gap = units[last]
            if gap:
                if gap not in _INSIDE_AN_ENTRY:
                    break
                spaced = spaced or not (script or next_script)
            key, script, last = extended(key, code), next_script, last + 1
        costs[first], choices[first] = best, choice
    return choices


def _opens_a_word(units: list[_Unit], at: int) -> bool:
    (_, _, _, script_before, _), (_, _, _, _, gap) = units[at - 1], units[at]
    return bool(not at or gap or script_before)


def _takes_a_space(roles: int, length: int) -> bool:
    return bool(roles & Role.SPACED or (length >= _LEAST_WITH_A_SPACE and roles & _PHRASE))


def _cost(roles: int, length: int, follows_a_gap: bool) -> int:
    if roles & Role.GRAMMAR and not follows_a_gap:
        return 7
    if roles & _HEALTH:
        return 9
    return 14 if length == 1 else 11 if roles & _ORDINARY else 10
