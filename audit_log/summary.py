"""Who looked at one customer's data, and where it went."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from audit_log.chain import NO_SEQ, Chain, moment_of, records
from audit_log.conditions import Condition, Period
from audit_log.events import FOR_A_CHECK, REVIEW_ACTIONS, Action
from audit_log.links import items, links, seqs_of, subjects
from audit_log.reading import DAMAGE, ROWS_WITHOUT_TEXTS, Reader, Row
from audit_log.search import Filter, Selection
from hub_core.decision import Decision
from hub_core.tokens import kind_of
from hub_core.wire import WireModel

_DEEDS = {
    Action.TURN_STARTED: "asked",
    Action.VALUE_REVEALED: "reveals",
    Action.APPROVAL_DECIDED: "approvals",
    Action.AUDIT_SEARCHED: "reviews",
    Action.AUDIT_EXPORTED: "reviews",
    Action.AUDIT_REPORTED: "reviews",
}
_BY_RESULT_CODE = {None: "calls", "OUTCOME_UNKNOWN": "unresolved"}


class Line(WireModel):
    name: str
    on_behalf_of: str | None
    counts: dict[str, int]
    names: list[str]
    """A person's tools, a model's providers, or the kinds of value that a tool was given."""
    first: datetime
    last: datetime


class PersonLine(Line):
    by_tool: dict[str, dict[str, int]]
    """The part of `counts` that concerns each tool."""
    revealed: list[str]
    """The kinds of value that they saw whole."""


class Summary(WireModel):
    people: list[PersonLine]
    models: list[Line]
    """The models that were sent the conversation, in tokens."""
    tools: list[Line]
    """The tools that were given real values, for a call or to check one before its approval."""
    ever_seen: bool
    """Whether the log holds anything of this customer, at any time, besides reviewers' searches."""
    damaged: int
    """How many of the records were left out, as edited or unreadable."""


class _Detail(WireModel):
    on_behalf_of: str | None = None
    code: str | None = None
    model: str = ""
    provider: str | None = None
    tokens: tuple[str, ...] = ()


class _Record(WireModel):
    """The little of a record that a summary needs."""

    at: datetime
    principal: str
    action: Action
    tool: str | None
    decision: Decision | None
    detail: _Detail

    @property
    def kinds(self) -> list[str]:
        return [kind_of(token) for token in self.detail.tokens]

    @property
    def deed(self) -> str | None:
        if self.decision is Decision.BLOCK:
            return "blocks"
        if self.decision is Decision.REVIEW:
            return "proposals"
        if self.action is Action.TOOL_RESULT:
            return _BY_RESULT_CODE.get(self.detail.code, "failures")
        return _DEEDS.get(self.action)


@dataclass
class _Tally:
    first: datetime
    last: datetime
    counts: Counter[str] = field(default_factory=Counter)
    names: set[str] = field(default_factory=set)
    by_tool: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    revealed: set[str] = field(default_factory=set)


class _Tallies(dict[tuple[str, str | None], _Tally]):
    """By name, and by the user whom an agent acted for."""

    def add(
        self, key: tuple[str, str | None], at: datetime, deed: str | None, names: Iterable[str] = ()
    ) -> _Tally:
        tally = self.get(key) or self.setdefault(key, _Tally(at, at))
        tally.first, tally.last = min(tally.first, at), max(tally.last, at)
        tally.names.update(names)
        if deed:
            tally.counts[deed] += 1
        return tally

    def lines(self) -> list[dict[str, Any]]:
        """The most recent first."""
        return [
            vars(one)
            | {"name": name, "on_behalf_of": user}
            | {"names": sorted(one.names), "revealed": sorted(one.revealed)}
            for (name, user), one in sorted(self.items(), key=lambda i: i[1].last, reverse=True)
        ]


def summarise(db: sa.Connection, chain: Chain, wanted: Filter) -> Summary:
    people, models, tools, damaged = _Tallies(), _Tallies(), _Tallies(), 0
    branches, reader = Selection.of(db, wanted).branches(db), Reader(db, chain)
    queries = (ROWS_WITHOUT_TEXTS.where(*conditions) for conditions in branches)
    for row in (row for query in queries for row in db.execute(query).mappings()):
        if (record := _sound(reader, row)) is None:
            damaged += 1
            continue
        _count_person(people, record)
        if record.action is Action.MODEL_REQUEST:
            models.add((record.detail.model, None), record.at, "requests")
            # A request lists the tokens of the health details that it sent whole.
            if record.detail.tokens:
                models.add((record.detail.model, None), record.at, "sentWhole")
        elif record.action is Action.VALUES_RESTORED:
            use = "checks" if record.detail.code == FOR_A_CHECK else "restorations"
            tools.add((record.tool or "", None), record.at, use, record.kinds)
    for conditions in branches:
        _add_providers(db, models, conditions)
    lines = {"people": people.lines(), "models": models.lines(), "tools": tools.lines()}
    ever_seen = bool(wanted.subject and _was_ever_seen(db, wanted.subject))
    return Summary.model_validate(lines | {"ever_seen": ever_seen, "damaged": damaged})


def untied_accesses(db: sa.Connection, period: Period) -> int:
    """How many of the period's calls and reveals no record ties to any customer."""
    is_named = sa.exists().where(subjects.c.seq == records.c.seq)
    is_linked = sa.exists().where(items.c.seq == records.c.seq, links.c.item == items.c.item)
    is_access = records.c.action.in_((Action.TOOL_RESULT, Action.VALUE_REVEALED))
    selection = Selection.of(db, Filter(since=period.since, until=period.until))
    return selection.count(db, is_access, ~is_named, ~is_linked)


def _sound(reader: Reader, row: Row) -> _Record | None:
    if not reader.is_edited(row):
        with suppress(*DAMAGE):
            parsed = {"at": moment_of(row["at"]), "detail": json.loads(row["detail"])}
            return _Record.model_validate({**row, **parsed})
    return None


def _count_person(people: _Tallies, record: _Record) -> None:
    key, deed, tool = (record.principal, record.detail.on_behalf_of), record.deed, record.tool
    tally = people.add(key, record.at, deed, [tool] if tool else [])
    if deed and tool:
        tally.by_tool[tool][deed] += 1
    if deed == "reveals":
        tally.revealed.update(record.kinds)


def _add_providers(db: sa.Connection, models: _Tallies, conditions: list[Condition]) -> None:
    """Only the model's reply record names the provider that served a request."""
    traces = sa.select(records.c.trace_id).filter_by(action=Action.MODEL_REQUEST).where(*conditions)
    reply = records.alias()
    # The `+ ""` keeps SQLite off the action index, which would walk every reply in the log.
    is_reply = reply.c.action + "" == Action.MODEL_REPLY
    for text in db.scalars(sa.select(reply.c.detail).where(reply.c.trace_id.in_(traces), is_reply)):
        with suppress(*DAMAGE):
            detail = _Detail.model_validate_json(text)
            if detail.provider and (model := models.get((detail.model, None))):
                model.names.add(detail.provider)


def _was_ever_seen(db: sa.Connection, subject: str) -> bool:
    theirs = records.c.seq.in_(seqs_of(db, subject, 0, NO_SEQ))
    return bool(
        db.scalar(sa.select(sa.exists().where(theirs, records.c.action.not_in(REVIEW_ACTIONS))))
    )
