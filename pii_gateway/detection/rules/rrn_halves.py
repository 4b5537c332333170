"""An RRN given in two halves: `앞자리 900315 뒷자리 1234567`."""

import re
from collections.abc import Iterator
from itertools import pairwise

from hub_core.tokens import Kind
from pii_gateway.detection import shapes
from pii_gateway.detection.context import Context, Hit
from pii_gateway.detection.rules import explained
from pii_gateway.detection.rules.digit_runs import Number

_LONGEST_GAP = 40
_BARE_GAP = re.compile(r"""[-\s,|"']{1,6}|(?:이고|이구|이랑|하고|그리고|and|요|[\s,]){1,6}""")


def join_halves(context: Context, hits: list[Hit], spare: list[Number]) -> Iterator[Hit]:
    """Yield the hits, with both halves of an RRN carrying the whole of it.

    `spare` holds the six- and seven-digit numbers that nothing has claimed: one of them is a half
    if the other half is beside it.
    """
    labelled = {}
    for hit in hits:
        if hit.kind == Kind.RRN and len(_digits(context, hit)) in (6, 7):
            labelled[hit.start] = hit
        else:
            yield hit
    unlabelled = [
        Hit(number.start, number.end, Kind.RRN)
        for number in spare
        if len(number.sizes) == 1 and len(spare) + len(labelled) > 1 and _is_free(context, number)
    ]
    joined: set[int] = set()
    for one, other in pairwise(sorted([*labelled.values(), *unlabelled], key=lambda h: h.start)):
        named = one.start in labelled or other.start in labelled
        if one.start not in joined and (whole := _whole(context, one, other, named=named)):
            joined |= {one.start, other.start}
            yield Hit(one.start, one.end, Kind.RRN, joined=whole)
            yield Hit(other.start, other.end, Kind.RRN, joined=whole)
    yield from (hit for start, hit in labelled.items() if start not in joined)


def _is_free(context: Context, number: Number) -> bool:
    return not (
        explained.is_quantity(context, number)
        or explained.is_in_code(context, number)
        or context.hint(number.start).not_personal
    )


def _whole(context: Context, one: Hit, other: Hit, *, named: bool) -> str | None:
    if other.start - one.end > _LONGEST_GAP:
        return None
    first, second = _digits(context, one), _digits(context, other)
    front, back = sorted((first, second), key=len)
    if len(back) != 7 or not shapes.is_rrn_front(front):
        return None
    if named:
        return front + back
    beside = first == front and _BARE_GAP.fullmatch(context.text, one.end, other.start)
    return front + back if beside and back[0] in "12345678" and back[-3:] != "000" else None


def _digits(context: Context, hit: Hit) -> str:
    typed = context.text[hit.start : hit.end]
    if re.fullmatch(r"\d{6} ?- ?\d", typed):
        return ""  # The front and one digit, which is not the back half.
    return re.sub(r"[^\d*]", "", re.sub("[xX#]", "*", typed))
