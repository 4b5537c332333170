"""What a reviewer is shown beside the records: flags, counts, and one customer's summary."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any, Literal

import sqlalchemy as sa

from audit_log.chain import milliseconds, moment_of, records
from audit_log.events import CLOSED_BY_THE_HUB, FOR_A_CHECK, Action
from audit_log.links import subjects
from audit_log.search import AT, HOUR_MS, KST, NO_SEQ, Filter, Period, unreadable
from hub_core.decision import Decision
from hub_core.tokens import kind_of
from hub_core.wire import JsonObject, WireModel

BULK_CUSTOMERS = 30
REPEATED_REFUSALS = 5
_NIGHT_BEGINS, _NIGHT_HOURS = 22, 8
_ACCESS = (Action.TOOL_RESULT, Action.VALUE_REVEALED)
# A literal, because PostgreSQL cannot match two bound parameters in SELECT and GROUP BY.
_RECORD_HOUR = records.c.at // sa.literal_column(str(HOUR_MS), sa.BigInteger)
_KST_HOURS = KST.utcoffset(None).seconds // 3600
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

FlagKind = Literal["bulk", "night", "refused", "unresolved"]

_SERIES = {
    "calls": ("action", Action.TOOL_DECISION),
    "modelRequests": ("action", Action.MODEL_REQUEST),
    "restorations": ("action", Action.VALUES_RESTORED),
    "blocks": ("decision", Decision.BLOCK),
}
_HOUR, _DAY, _WEEK = timedelta(hours=1), timedelta(days=1), timedelta(weeks=1)
_MOST_STEPS = 62
_DEEDS = {
    Action.TURN_STARTED: "asked",
    Action.TOOL_RESULT: "calls",
    Action.VALUE_REVEALED: "reveals",
    Action.APPROVAL_DECIDED: "approvals",
    Action.AUDIT_SEARCHED: "reviews",
    Action.AUDIT_EXPORTED: "reviews",
}


class Flag(WireModel):
    """The hours in which one person showed one kind of unusual activity."""

    kind: FlagKind
    principal: str
    hours: int
    peak: int
    """The most customers, refusals or writes in one of those hours."""
    first: datetime
    last: datetime


def flags(db: sa.Connection, period: Period, principal: str | None = None) -> list[Flag]:
    """The flags, grouped by kind, the highest peak first."""
    seqs = period.seqs(db)
    within = [records.c.seq >= seqs.start, records.c.seq < seqs.stop, *period.dated()]
    if principal is not None:
        within.append(records.c.principal == principal)

    customers = sa.func.count(subjects.c.subject.distinct())
    is_night = (_RECORD_HOUR + (_KST_HOURS + 24 - _NIGHT_BEGINS)) % 24 < _NIGHT_HOURS
    # The CASE is nested so that only night-time rows are read beyond their index.
    is_odd = sa.case((is_night, sa.case((_IS_EXCUSED, 0), else_=1)), else_=0)
    accesses = (
        _by_hour(customers)
        .add_columns(sa.func.max(is_odd).label("night"))
        .join_from(records, subjects, subjects.c.seq == records.c.seq)
        .where(records.c.action.in_(_ACCESS), *within)
        .where(records.c.decision.is_distinct_from(Decision.BLOCK))
        .cte()
    )
    refusals = _by_hour(sa.func.count()).where(records.c.decision == Decision.BLOCK, *within).cte()
    unresolved = (
        _by_hour(sa.func.count()).where(records.c.action == Action.TOOL_UNRESOLVED, *within).cte()
    )
    every_kind = sa.union_all(
        _by_person("bulk", accesses).where(accesses.c.amount >= BULK_CUSTOMERS),
        _by_person("night", accesses).where(accesses.c.night == 1),
        _by_person("refused", refusals).where(refusals.c.amount >= REPEATED_REFUSALS),
        _by_person("unresolved", unresolved),
    )
    found = [
        Flag(**{**row, "first": moment_of(row["first"]), "last": moment_of(row["last"])})
        for row in db.execute(every_kind).mappings()
    ]
    return sorted(found, key=lambda flag: (flag.kind, -flag.peak, flag.principal))


def _by_hour(amount: sa.ColumnElement[int]) -> sa.Select[*tuple[Any, ...]]:
    return sa.select(
        records.c.principal,
        amount.label("amount"),
        sa.func.min(records.c.at).label("first"),
        sa.func.max(records.c.at).label("last"),
    ).group_by(_RECORD_HOUR, records.c.principal)


def _by_person(kind: FlagKind, hours: sa.CTE) -> sa.Select[*tuple[Any, ...]]:
    return sa.select(
        sa.literal(kind).label("kind"),
        hours.c.principal,
        sa.func.count().label("hours"),
        sa.func.max(hours.c.amount).label("peak"),
        sa.func.min(hours.c.first).label("first"),
        sa.func.max(hours.c.last).label("last"),
    ).group_by(hours.c.principal)


class Charts(WireModel):
    step_hours: int
    starts: list[datetime]
    series: dict[str, list[int]]


def charts(db: sa.Connection, wanted: Filter, now: datetime) -> Charts:
    oldest = db.scalar(sa.select(sa.func.min(records.c.at)))
    since = wanted.since or (moment_of(oldest) if oldest else now)
    step, starts = _steps(since.astimezone(KST), wanted.until or now)
    edges = pairwise([wanted.since, *starts[1:], wanted.until])
    bounds = [_bounds(db, Period.model_construct(since=low, until=high)) for low, high in edges]
    start, stop, low, high = (sa.bindparam(name, type_=sa.BigInteger) for name in bounds[0])

    def counts(column: str, value: str) -> list[int]:
        if getattr(wanted, column) not in (None, value):
            return [0] * len(starts)
        conditions = wanted.model_copy(update={column: value}).conditions(db, start, stop)
        # Counting runs of an index is several times quicker than grouping by time.
        query = sa.select(sa.func.count()).select_from(records).where(*conditions)
        query = query.where(AT.between(low, high))
        return [db.execute(query, one).scalar_one() if one["stop"] else 0 for one in bounds]

    series = {name: counts(*counted) for name, counted in _SERIES.items()}
    return Charts(step_hours=step // _HOUR, starts=starts, series=series)


def _bounds(db: sa.Connection, step: Period) -> dict[str, int]:
    seqs = step.seqs(db)
    return {
        "start": seqs.start,
        "stop": seqs.stop,
        "low": milliseconds(step.since) if step.since else 0,
        "high": milliseconds(step.until) - 1 if step.until else NO_SEQ,
    }


def _steps(since: datetime, until: datetime) -> tuple[timedelta, list[datetime]]:
    first = since.replace(minute=0, second=0, microsecond=0)
    step = _HOUR
    if until - first > _MOST_STEPS * _HOUR:
        first = first.replace(hour=0)
        weeks = -((first - until) // (_MOST_STEPS * _WEEK))
        step = _DAY if until - first <= _MOST_STEPS * _DAY else weeks * _WEEK
    return step, [first + n * step for n in range(max(1, -((first - until) // step)))]


class Line(WireModel):
    name: str
    on_behalf_of: str | None
    counts: dict[str, int]
    names: list[str]
    """A person's tools, a model's providers, or the kinds of value that a tool was given."""
    first: datetime
    last: datetime


class Summary(WireModel):
    people: list[Line]
    models: list[Line]
    """The models that were sent the conversation, in tokens."""
    tools: list[Line]
    """The tools that were given real values. Values given for a check stayed in the pod."""


@dataclass
class _Tally:
    counts: dict[str, int] = field(default_factory=dict)
    names: set[str] = field(default_factory=set)
    first: int = 0
    last: int = 0

    def add(self, at: int, deed: str | None, *names: str | None) -> None:
        self.first, self.last = min(self.first or at, at), max(self.last, at)
        self.names.update(filter(None, names))
        if deed:
            self.counts[deed] = self.counts.get(deed, 0) + 1


_Tallies = defaultdict[tuple[str, str | None], _Tally]


def summarise(db: sa.Connection, wanted: Filter) -> Summary:
    seqs = wanted.seqs(db)
    conditions = list(wanted.conditions(db, seqs.start, seqs.stop))
    people, models, tools = (_Tallies(_Tally) for _ in range(3))
    columns = records.c["seq", "at", "principal", "action", "tool", "decision", "detail"]
    for row in db.execute(sa.select(*columns).where(*conditions)):
        detail = _detail(row)
        deed = "blocks" if row.decision == Decision.BLOCK else _DEEDS.get(row.action)
        people[row.principal, detail.get("onBehalfOf")].add(row.at, deed, row.tool)
        if row.action == Action.MODEL_REQUEST:
            models[detail.get("model", ""), None].add(row.at, "requests")
        elif row.action == Action.VALUES_RESTORED:
            kinds = map(kind_of, detail.get("tokens", ()))
            use = "checks" if detail.get("code") == FOR_A_CHECK else "restorations"
            tools[row.tool, None].add(row.at, use, *kinds)

    # Only the model's reply record names the provider that served a request.
    traces = sa.select(records.c.trace_id).filter_by(action=Action.MODEL_REQUEST).where(*conditions)
    reply = records.alias()
    # The `+ ""` keeps SQLite off the action index, which would walk every reply in the log.
    is_reply = reply.c.action + "" == Action.MODEL_REPLY
    for row in db.execute(
        sa.select(reply.c.seq, reply.c.detail).where(reply.c.trace_id.in_(traces), is_reply)
    ):
        detail = _detail(row)
        if (model := models.get((detail.get("model", ""), None))) and "provider" in detail:
            model.names.add(detail["provider"])
    return Summary(people=_lines(people), models=_lines(models), tools=_lines(tools))


def _detail(row: sa.Row[Any]) -> JsonObject:
    try:
        return dict(json.loads(row.detail))
    except (ValueError, TypeError):
        raise unreadable(row.seq) from None


def _lines(tallies: _Tallies) -> list[Line]:
    """The most recent first."""
    return [
        Line(
            name=name,
            on_behalf_of=user,
            counts=tally.counts,
            names=sorted(tally.names),
            first=moment_of(tally.first),
            last=moment_of(tally.last),
        )
        for (name, user), tally in sorted(tallies.items(), key=lambda item: -item[1].last)
    ]
