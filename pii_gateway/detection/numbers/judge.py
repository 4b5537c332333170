"""Turns the model's probabilities into findings. In doubt, a candidate is masked."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hub_core.tokens import Kind
from pii_gateway.detection import shapes
from pii_gateway.detection.context import Context, Hit
from pii_gateway.detection.dates import read_said_date, this_year
from pii_gateway.detection.numbers.candidates import (
    Candidate,
    Form,
    find_candidates,
    find_whole_dates,
)
from pii_gateway.detection.numbers.features import Describer
from pii_gateway.detection.numbers.model import KINDS, NumberModel, shipped_model
from pii_gateway.detection.numbers.scene import OWN_LABELS, Scene
from pii_gateway.detection.spans import SECRET, Claims
from pii_gateway.detection.words import SECRETS, Word

# How sure the model must be that a candidate is harmless, for it to stay in the clear.
_CLEAR = 0.6
_CLEAR_WHEN_WARY = 0.75
_CLEAR_OF_LONG = 0.85  # also of a date on which an adult could have been born
_CLEAR_OF_NAMED = 0.95
# A secret is dropped for good, and a few digits alone tell little.
_CLEAR_OF_SHORT = 0.5
_CLEAR_OF_MISCUT = 0.2
_BATCH = 128
_POSSIBLE_KINDS: dict[Form, tuple[str, ...]] = {
    Form.WORD: (SECRET,),
    Form.CODE: (Kind.PASSPORT, Kind.DRIVER_LICENSE, SECRET),
    Form.PART_OF_DATE: (Kind.BIRTHDATE,),
}
_AFTER_A_NAME = 12
_LONG = 10
_ADULT = 19
_AND = re.compile("(?:,|와|과|이?랑|하고| 및| and) ?")


class Verdict(NamedTuple):
    candidate: Candidate
    kind: str
    """The likeliest, if it is personal at all."""
    harmless: float
    is_whole: bool


def judge(model: NumberModel, scene: Scene, *, wary: bool) -> list[Hit]:
    if not (candidates := find_candidates(scene)):
        return []
    verdicts = list(_alike(scene, _verdicts(model, scene, candidates)))
    wary = wary or any(one.is_whole and one.harmless < _CLEAR_OF_MISCUT for one in verdicts)
    doubted = [one for one in verdicts if one.harmless < _needed(scene, one, wary=wary)]
    # The longest whole value wins. Digits that fit no whole value are masked all the same.
    doubted.sort(
        key=lambda v: (not v.is_whole, v.harmless > 0.5, v.candidate.start - v.candidate.end)
    )
    claims, hits = Claims(len(scene.text)), list[Hit]()
    for candidate, kind, _, _ in doubted:
        own = _hits(scene, candidate, kind)
        if all(claims.free_parts(h.start, h.end) == [(h.start, h.end)] for h in own):
            hits += (hit for hit in own if claims.take(hit.start, hit.end))
    return hits


def _alike(scene: Scene, verdicts: Iterable[Verdict]) -> Iterator[Verdict]:
    """A label names the whole of a list of like numbers: `증권번호 3300123456, 3300123457`."""
    named: dict[int, tuple[str, Verdict]] = {}
    for verdict in sorted(verdicts, key=lambda verdict: verdict.candidate.start):
        one = verdict.candidate
        typed = scene.text[one.start : one.end]
        look = f"{typed[:2]}{len(typed)}"
        earlier_look, earlier = named.get(one.start, ("", verdict))
        if earlier_look == look or scene.context.hint(one.start).direct:
            verdict = earlier._replace(candidate=one) if earlier_look == look else verdict
            if len(typed) >= _LONG and (gap := _AND.match(scene.text, one.end)):
                named[gap.end()] = look, verdict
        yield verdict


def _needed(scene: Scene, verdict: Verdict, *, wary: bool) -> float:
    one, hint = verdict.candidate, scene.context.hint(verdict.candidate.start)
    digits = sum(map(str.isdigit, scene.text[one.start : one.end]))
    is_named = any(map(hint.names, OWN_LABELS.get(verdict.kind, SECRETS)))
    if hint.not_personal and _is_field(scene, one):
        return 0
    if not verdict.is_whole:
        return _CLEAR_OF_MISCUT * (digits > 3 or is_named)
    if is_named and digits >= (1 if verdict.kind == SECRET else 6):
        return _CLEAR_OF_NAMED
    after = {found.word for found in scene.context.mentions_in(one.end, one.end + 4)}
    if verdict.kind == SECRET and digits == 6 and Word.ARRIVAL in after:
        return _CLEAR_OF_LONG
    is_short = digits < 6 and verdict.kind != Kind.BIRTHDATE
    if verdict.kind == SECRET or is_short or hint.not_personal:
        return _CLEAR_OF_SHORT
    is_adults = one.day is not None and one.day.year <= this_year() - _ADULT
    if digits >= _LONG or (is_adults and Word.EVENT not in after):
        return _CLEAR_OF_LONG
    return _CLEAR_WHEN_WARY if wary else _CLEAR


def _is_field(scene: Scene, one: Candidate) -> bool:
    """Bare digits that are the whole of a key's value or of a cell."""
    start, end, cue = scene.context.place(one.start)
    typed = scene.text[start:end] if (start, end) == (one.start, one.end) else ""
    return cue.is_key and typed.isdigit() and typed[0] != "0"


def birthdates_after(context: Context, names: Iterable[tuple[int, int]]) -> Iterator[Hit]:
    """A child's birth date is too recent to count alone, but does after a name: `하준(140611)`."""
    claims = Claims(len(context.text))
    taken = [name for name in names if claims.take(*name)]
    ends = {end for _, end in taken}
    if not any(any(map(str.isdigit, context.text[end : end + _AFTER_A_NAME])) for end in ends):
        return
    near = {at for end in ends for at in range(end, end + _AFTER_A_NAME)}
    scene = Scene(context, [Hit(*name, Kind.PERSON) for name in taken])
    dates = [one for one in find_whole_dates(scene) if one.start in near]
    for one, kind, harmless, is_whole in _verdicts(shipped_model(), scene, dates):
        # Shorthand writes a name and six digits as one word.
        is_glued = one.start in ends and one.end - one.start == 6
        is_past = one.day is not None and one.day.year < this_year() - 1
        if (is_glued and is_past) or (kind == Kind.BIRTHDATE and is_whole and harmless < _CLEAR):
            yield Hit(one.start, one.end, Kind.BIRTHDATE)


def _verdicts(model: NumberModel, scene: Scene, found: list[Candidate]) -> Iterator[Verdict]:
    """Each candidate's likeliest kind, its odds of being harmless, and whether it is whole."""
    for first in range(0, len(found), _BATCH):
        batch, describer = found[first : first + _BATCH], Describer(scene)
        rows = model.predict([describer.describe(one) for one in batch]).tolist()
        for one, (harmless, miscut, *odds) in zip(batch, rows, strict=True):
            by_kind = dict(zip(KINDS, odds, strict=True))
            kind = max(_POSSIBLE_KINDS.get(one.form, KINDS), key=by_kind.__getitem__)
            yield Verdict(one, kind, harmless, sum(odds) > miscut)


def _hits(scene: Scene, one: Candidate, kind: str) -> list[Hit]:
    if one.dictated:
        return one.dictated.hits(kind)
    if one.form is Form.PART_OF_DATE:
        said = read_said_date(scene.text[one.start : one.end])
        return [Hit(one.start, one.end, kind, said.digits if said else None)]
    digits = re.sub(r"\D", "", scene.text[one.start : one.end]) if kind == Kind.RRN else ""
    has_century = digits[:2] in ("19", "20") and shapes.is_rrn(digits[2:])
    return [Hit(one.start, one.end, kind, digits[2:] if has_century else None)]
