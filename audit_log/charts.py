"""Counts a search's records over time."""

from bisect import bisect_right
from datetime import datetime, timedelta
from itertools import pairwise

import sqlalchemy as sa

from audit_log.chain import milliseconds, moment_of, records
from audit_log.conditions import AT, KST, Period
from audit_log.events import Action
from audit_log.search import Filter, Selection
from hub_core.decision import Decision
from hub_core.wire import WireModel

_SERIES = {
    "calls": records.c.action == Action.TOOL_DECISION,
    "modelRequests": records.c.action == Action.MODEL_REQUEST,
    "restorations": records.c.action == Action.VALUES_RESTORED,
    "blocks": records.c.decision == Decision.BLOCK,
}
_HOUR, _DAY, _WEEK = timedelta(hours=1), timedelta(days=1), timedelta(weeks=1)
_MOST_STEPS = 62


class Charts(WireModel):
    step_hours: int
    starts: list[datetime]
    series: dict[str, list[int]]


def charts(db: sa.Connection, wanted: Filter, now: datetime) -> Charts:
    since = wanted.since or oldest_time(db) or now
    step, starts = _steps(since.astimezone(KST), wanted.until or now)
    selection, series = Selection.of(db, wanted), {name: [0] * len(starts) for name in _SERIES}
    if wanted.subject or wanted.trace_id or wanted.flag or wanted.words:
        few = selection.branches(db)
    else:
        # Counting runs of an index is several times quicker than reading each record's time.
        series = _by_runs(db, selection, starts)
        _own, *few = selection.branches(db)
    edges = [milliseconds(start) for start in starts[1:]]
    query = sa.select(AT, *_SERIES.values()).where(sa.or_(*_SERIES.values()))
    for conditions in few:
        for at, *belongs in db.execute(query.where(*conditions)):
            for counts, does in zip(series.values(), belongs, strict=True):
                counts[bisect_right(edges, at)] += bool(does)
    return Charts(step_hours=step // _HOUR, starts=starts, series=series)


def oldest_time(db: sa.Connection) -> datetime | None:
    is_a_time = records.c.at.between(0, Period().times.stop)
    oldest = db.scalar(sa.select(sa.func.min(records.c.at)).where(is_a_time))
    return moment_of(oldest) if oldest else None


def _by_runs(
    db: sa.Connection, selection: Selection, starts: list[datetime]
) -> dict[str, list[int]]:
    """Leaves out what agents did on the person's behalf."""
    wanted = selection.wanted
    edges = pairwise([wanted.since, *starts[1:], wanted.until])
    bounds = [_bounds(db, Period.model_construct(since=low, until=high)) for low, high in edges]
    start, stop, low, high = (sa.bindparam(name, type_=sa.BigInteger) for name in bounds[0])
    in_step = records.c.seq >= start, records.c.seq < stop, AT.between(low, high)
    query = sa.select(sa.func.count()).select_from(records).where(*in_step, *selection.by_columns())
    if wanted.principal:
        query = query.where(records.c.principal == wanted.principal)

    def counts(counting: sa.Select[int]) -> list[int]:
        return [db.execute(counting, one).scalar_one() if one["stop"] else 0 for one in bounds]

    return {name: counts(query.where(counted)) for name, counted in _SERIES.items()}


def _bounds(db: sa.Connection, step: Period) -> dict[str, int]:
    seqs, times = step.seqs(db), step.times
    return {"start": seqs.start, "stop": seqs.stop, "low": times.start, "high": times.stop - 1}


def _steps(since: datetime, until: datetime) -> tuple[timedelta, list[datetime]]:
    first = since.replace(minute=0, second=0, microsecond=0)
    step = _HOUR
    if until - first > _MOST_STEPS * _HOUR:
        first = first.replace(hour=0)
        weeks = -((first - until) // (_MOST_STEPS * _WEEK))
        step = _DAY if until - first <= _MOST_STEPS * _DAY else weeks * _WEEK
    return step, [first + n * step for n in range(max(1, -((first - until) // step)))]
