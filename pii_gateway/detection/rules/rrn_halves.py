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
_BACK = re.compile(r"[1-8][\d*]{6}(?<!000)")
_DATE_BEFORE = re.compile(r"\d년 ?\d\d?월 ?\d\d?일생?[-, ]{1,3}$")
_BARE_GAP = re.compile(r"""\W{1,6}|(?:이고|이구|이랑|하고|그리고|뒤|뒷|and|요|[\s,:/]){1,6}""")


def join_halves(context: Context, hits: list[Hit], spare: list[Number]) -> Iterator[Hit]:
    """Yield the hits, with both halves of an RRN carrying the whole of it.

    `spare` holds the six- and seven-digit numbers that nothing has claimed: one of them is a half
    if the other half is beside it.
    """
    labelled = {
        number.start: Hit(number.start, number.end, Kind.RRN)
        for number in spare
        if _follows_birthdate(context, number)
    }
    for hit in hits:
        if hit.kind == Kind.RRN and len(_digits(context, hit)) in (6, 7):
            labelled[hit.start] = hit
        else:
            yield hit
    unlabelled = [
        Hit(number.start, number.end, Kind.RRN)
        for number in spare
        if len(spare) + len(labelled) > 1
        and number.start not in labelled
        and _is_free(context, number)
    ]
    joined: set[int] = set()
    for one, other in pairwise(sorted([*labelled.values(), *unlabelled], key=lambda h: h.start)):
        named = one.start in labelled or other.start in labelled
        if one.start not in joined and (whole := _whole(context, one, other, named=named)):
            joined |= {one.start, other.start}
            yield Hit(one.start, one.end, Kind.RRN, joined=whole)
            yield Hit(other.start, other.end, Kind.RRN, joined=whole)
    yield from (hit for start, hit in labelled.items() if start not in joined)


def _follows_birthdate(context: Context, number: Number) -> bool:
    """`90년 3월 15일 1234567`: the date stands in for the front half."""
    return bool(
        _BACK.fullmatch(number.typed)
        and _DATE_BEFORE.search(context.before(number.start, 20))
        and _is_free(context, number)
    )


def _is_free(context: Context, number: Number) -> bool:
    return len(number.sizes) == 1 and not (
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
    return front + back if beside and _BACK.fullmatch(back) else None


def _digits(context: Context, hit: Hit) -> str:
    typed = context.text[hit.start : hit.end]
    if re.fullmatch(r"\d{6} ?- ?\d", typed):
        return ""  # The front and one digit, which is not the back half.
    return re.sub(r"[^\d*]", "", re.sub("[xX#]", "*", typed))
