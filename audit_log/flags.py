"""Unusual activity, and the records that show it. An hour is any 60 minutes, not the clock's."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby
from typing import Any, Literal, NamedTuple, get_args

import sqlalchemy as sa

from audit_log.chain import HOUR_MS, moment_of, records
from audit_log.conditions import AT, HAS_A_DATE, KST, Condition, Period, done_for, numbered
from audit_log.events import CLOSED_BY_THE_HUB, Action
from audit_log.links import items, links, subjects
from hub_core.decision import Decision
from hub_core.wire import WireModel

FlagKind = Literal["bulk", "night", "refused", "unresolved"]

_THRESHOLDS: dict[FlagKind, int] = {"bulk": 30, "night": 1, "refused": 5, "unresolved": 1}
"""How many customers, refusals or writes within an hour raise each flag."""
_HOUR = timedelta(hours=1)
_NIGHT_BEGINS, _NIGHT_HOURS = 22, 8
_KST_HOURS = KST.utcoffset(None) // _HOUR
_IS_NIGHT = (AT // HOUR_MS + (_KST_HOURS + 24 - _NIGHT_BEGINS)) % 24 < _NIGHT_HOURS
_WHOLE = records.alias()
# A customer may read at any hour, and a lost write is closed whenever a hub is back.
_IS_EXCUSED = (
    sa.select(
        _WHOLE.c.detail.contains('"isCustomer":true')
        | _WHOLE.c.detail.contains(f'"{CLOSED_BY_THE_HUB}":true')
    )
    .where(_WHOLE.c.seq == records.c.seq)
    .scalar_subquery()
)
# The CASE is nested so that only night-time rows are read beyond their index.
_IS_ODD = sa.case((_IS_NIGHT, sa.case((_IS_EXCUSED, 0), else_=1)), else_=0)

_Query = sa.Select[*tuple[Any, ...]]


def _acts(counted: sa.ColumnElement[Any], is_odd: sa.ColumnElement[int] | None = None) -> _Query:
    odd = sa.literal_column("0") if is_odd is None else is_odd
    return sa.select(
        records.c.principal.label("principal"),
        sa.cast(AT, sa.BigInteger).label("at"),
        records.c.seq.label("seq"),
        counted.label("counted"),
        odd.label("is_odd"),
    ).select_from(records)


_IS_ACCESS = sa.and_(
    records.c.action.in_((Action.TOOL_RESULT, Action.VALUE_REVEALED)),
    records.c.decision.is_distinct_from(Decision.BLOCK),
)
_ACCESSES = (
    _acts(subjects.c.subject, _IS_ODD)
    .join(subjects, subjects.c.seq == records.c.seq)
    .where(_IS_ACCESS),
    _acts(links.c.subject, _IS_ODD)
    .join(items, items.c.seq == records.c.seq)
    .join(links, links.c.item == items.c.item)
    .where(
        _IS_ACCESS,
        ~sa.exists().where(subjects.c.seq == items.c.seq, subjects.c.subject == links.c.subject),
    ),
)
_REFUSALS = (_acts(records.c.seq + 0).where(records.c.decision == Decision.BLOCK),)
_UNRESOLVED = (_acts(records.c.seq + 0).where(records.c.action == Action.TOOL_UNRESOLVED),)
_SOURCES: tuple[tuple[Sequence[_Query], Sequence[FlagKind]], ...] = (
    (_ACCESSES, ("bulk", "night")),
    (_REFUSALS, ("refused",)),
    (_UNRESOLVED, ("unresolved",)),
)


class _Act(NamedTuple):
    principal: str
    at: int
    seq: int
    counted: object
    """What a flag counts once however often it recurs: a customer, or else the record itself."""
    is_odd: int


class Flag(WireModel):
    """One kind of unusual activity by one person or agent."""

    kind: FlagKind
    principal: str
    on_behalf_of: str | None = None
    """In a search for one person: that only what this agent did for them was counted."""
    records: int
    hours: int
    """How many hours of the clock its records fall in."""
    peak: int
    """The most customers, refusals or writes within 60 minutes."""
    first: datetime
    last: datetime


@dataclass(frozen=True)
class _Raised:
    kind: FlagKind
    acts: list[_Act]
    peak: int

    def as_flag(self, person: str | None) -> Flag:
        first, last = self.acts[0], self.acts[-1]
        return Flag(
            kind=self.kind,
            principal=first.principal,
            on_behalf_of=None if first.principal == person else person,
            records=len({act.seq for act in self.acts}),
            hours=len({act.at // HOUR_MS for act in self.acts}),
            peak=self.peak,
            first=moment_of(first.at),
            last=moment_of(last.at),
        )


def flags(db: sa.Connection, period: Period, person: str | None = None) -> list[Flag]:
    """The flags, grouped by kind, the highest peak first."""
    found = [one.as_flag(person) for one in _raised(db, period, person, get_args(FlagKind))]
    return sorted(found, key=lambda flag: (flag.kind, -flag.peak, flag.principal))


def flagged_seqs(
    db: sa.Connection, period: Period, person: str | None, kind: FlagKind, principal: str | None
) -> set[int]:
    """The records that raised the flags of one kind, or just that of `principal`."""
    only = [records.c.principal == principal] if principal else []
    return {act.seq for one in _raised(db, period, person, [kind], *only) for act in one.acts}


def _raised(
    db: sa.Connection,
    period: Period,
    person: str | None,
    kinds: Sequence[FlagKind],
    *only: Condition,
) -> Iterator[_Raised]:
    times = period.times
    # A burst that straddles either end of the period still raises its flag.
    wider = Period.model_construct(
        since=period.since and period.since - _HOUR, until=period.until and period.until + _HOUR
    )
    seqs, shared = wider.seqs(db), [HAS_A_DATE, *wider.dated(), *only]
    own = [*shared, *numbered(seqs)]
    branches = [own]
    if person:
        branches = [[*own, records.c.principal == person], [*shared, *done_for(db, person, seqs)]]

    for queries, raisable in _SOURCES:
        wanted = [kind for kind in raisable if kind in kinds]
        for acts in _by_principal(db, queries, branches) if wanted else ():
            for kind in wanted:
                raising, peak = _bursts(
                    _counting_towards(kind, acts, times), _THRESHOLDS[kind], times
                )
                if raising:
                    yield _Raised(kind, raising, peak)


def _by_principal(
    db: sa.Connection, queries: Sequence[_Query], branches: list[list[Condition]]
) -> Iterator[list[_Act]]:
    """Each principal's acts in order of time. Only one principal's are in memory at once."""
    parts = [query.where(*branch) for query in queries for branch in branches]
    ordered = sa.union_all(*parts).order_by("principal", "at")
    with db.execute(ordered.execution_options(yield_per=5000)) as rows:
        for _, acts in groupby(map(_Act._make, rows), key=lambda act: act.principal):
            yield list(acts)


def _counting_towards(kind: FlagKind, acts: list[_Act], times: range) -> list[_Act]:
    """Where one act is enough for a flag, those outside the period add nothing."""
    if _THRESHOLDS[kind] > 1:
        return acts
    return [act for act in acts if act.at in times and (act.is_odd or kind != "night")]


def _bursts(acts: list[_Act], threshold: int, times: range) -> tuple[list[_Act], int]:
    """The acts of each hour that reaches the threshold and has one in `times`; and the peak."""
    window: Counter[object] = Counter()
    raising: list[_Act] = []
    start = taken = peak = 0
    last_in_period = -1
    for end, act in enumerate(acts):
        window[act.counted] += 1
        if act.at in times:
            last_in_period = end
        while act.at - acts[start].at >= HOUR_MS:
            leaving = acts[start].counted
            window[leaving] -= 1
            if not window[leaving]:
                window.pop(leaving)
            start += 1
        if len(window) >= threshold and last_in_period >= start:
            raising += acts[max(start, taken) : end + 1]
            taken, peak = end + 1, max(peak, len(window))
    return raising, peak
