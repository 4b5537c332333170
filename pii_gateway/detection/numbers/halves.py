"""Gives both halves of an RRN the whole of it."""

import re
from dataclasses import replace
from itertools import groupby, pairwise

from hub_core.tokens import Kind
from pii_gateway.detection import shapes
from pii_gateway.detection.context import REACH, Context, Hit

_HALF = re.compile(r"[\d*]{6}|\d\d \d\d \d\d|[\d*](?: ?[\d*]){5,6}")
_HIDDEN = re.compile("[xX#]")
_REACH_IN_A_CALL = 200


def join_halves(context: Context, hits: list[Hit]) -> list[Hit]:
    if len(hits) < 2:
        return hits
    hits = sorted(hits, key=lambda hit: hit.start)
    reach = _REACH_IN_A_CALL if context.layout.turns else REACH
    # The pieces of a half that was read out stay together.
    runs = [(half, list(run)) for half, run in groupby(hits, lambda hit: _half(context, hit))]
    wholes: dict[Hit, str] = {}
    for (first, one), (second, other) in pairwise(runs):
        front, back = sorted((first, second), key=len)
        is_pair = len(back) == 7 and shapes.is_rrn_front(front)
        if is_pair and other[0].start - one[-1].end <= reach and one[0] not in wholes:
            wholes |= dict.fromkeys((*one, *other), front + back)
    return [
        replace(hit, kind=Kind.RRN, joined=wholes[hit]) if hit in wholes else hit for hit in hits
    ]


def _half(context: Context, hit: Hit) -> str:
    if hit.kind not in (Kind.RRN, Kind.BIRTHDATE):
        return ""
    typed = hit.joined or _HIDDEN.sub("*", context.text[hit.start : hit.end])
    if hit.kind == Kind.BIRTHDATE and hit.joined:
        typed = typed[-6:]
    digits = typed.replace(" ", "") if _HALF.fullmatch(typed) else ""
    return digits if hit.kind == Kind.RRN or len(digits) == 6 else ""
