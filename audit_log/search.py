"""Finds records by who, whose data, what and when."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

import sqlalchemy as sa
from pydantic import AfterValidator, Field, StringConstraints, model_validator

from audit_log.chain import NO_SEQ, hold_still, records
from audit_log.conditions import Condition, Period, done_for, numbered
from audit_log.events import Action, AuditRecord
from audit_log.flags import FlagKind, flagged_seqs
from audit_log.links import delegations, has_delegations, linked_subjects, seqs_of
from audit_log.log import AuditLog
from audit_log.reading import ROWS, Entry, Reader, does_not_verify
from hub_core.decision import Decision
from hub_core.trace import ID_PATTERN
from hub_core.wire import compact

_MOST_WORDS = 10
_FORMS: tuple[Literal["NFC", "NFKC", "NFD"], ...] = ("NFC", "NFKC", "NFD")


def _as_words(typed: str) -> str:
    # Pasted text brings along characters that nobody sees.
    seen = (c for c in typed if c.isspace() or unicodedata.category(c) not in ("Cc", "Cf", "Cs"))
    words = "".join(seen).split()
    if not 0 < len(words) <= _MOST_WORDS:
        raise ValueError(f"give from 1 to {_MOST_WORDS} words")
    return " ".join(words)


_Name = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^[^\x00-\x1f]+$")
]
_Id = Annotated[str, StringConstraints(strip_whitespace=True, pattern=f"^{ID_PATTERN}$")]
Subject = Annotated[_Id, AfterValidator(str.lower)]
"""A keyed reference to a customer."""
_Words = Annotated[str, StringConstraints(max_length=200), AfterValidator(_as_words)]


class Filter(Period):
    trace_id: _Id | None = None
    principal: _Name | None = None
    """Also finds what agents did on this person's behalf."""
    subject: Subject | None = None
    tool: _Name | None = None
    action: Action | None = None
    decision: Decision | None = None
    flag: FlagKind | None = None
    """Only the records that raised the period's flags of this kind."""
    flagged: _Name | None = None
    """With `flag`: the principal of one flag."""
    words: _Words | None = Field(default=None, exclude=True, repr=False)
    """A record's texts must hold them all. They may be personal data, so nothing keeps them."""

    @model_validator(mode="after")
    def _names_its_flag(self) -> Self:
        if self.flagged and not self.flag:
            raise ValueError("flagged needs a flag")
        return self


@dataclass(frozen=True)
class Selection:
    """A filter, with what had to be looked up before it could run."""

    wanted: Filter
    seqs: range
    listed: list[int] | None = None
    """For a flag: the numbers of all the records that match, in order."""

    @classmethod
    def of(cls, db: sa.Connection, wanted: Filter) -> "Selection":
        if not wanted.flag:
            return cls(wanted, wanted.seqs(db))
        raising = flagged_seqs(db, wanted, wanted.principal, wanted.flag, wanted.flagged)
        [conditions] = cls(wanted, range(NO_SEQ), sorted(raising)).branches(db)
        matching = db.scalars(sa.select(records.c.seq).where(*conditions))
        return cls(wanted, range(NO_SEQ), sorted(matching))

    def between(self, start: int, stop: int) -> "Selection":
        seqs = range(max(self.seqs.start, min(start, NO_SEQ)), min(self.seqs.stop, stop))
        listed = (
            self.listed
            and self.listed[
                bisect_left(self.listed, seqs.start) : bisect_left(self.listed, seqs.stop)
            ]
        )
        return replace(self, seqs=seqs, listed=listed)

    def branches(self, db: sa.Connection) -> list[list[Condition]]:
        """A matching record meets all the conditions of exactly one branch.

        Each branch can be read along an index, which one query with an OR could not.
        """
        person, shared = self.wanted.principal, [*self.by_columns(), *self._by_words(db)]
        sources = [records.c.seq.in_(query) for query in self._sources(db)]
        if self.listed is not None:
            # The numbers are written into the statement, since a driver takes only so many values.
            numbers = sa.bindparam(
                None, self.listed, sa.BigInteger, expanding=True, literal_execute=True
            )
            return [[*shared, *sources, records.c.seq.in_(numbers)]]
        shared += self.wanted.dated()
        own = [*shared, *(sources or numbered(self.seqs))]
        if not person:
            return [own]
        delegated = [*shared, *sources, *done_for(db, person, self.seqs)]
        return [[*own, records.c.principal == person], delegated]

    def by_columns(self) -> Iterator[Condition]:
        for name in ("tool", "action", "decision"):
            if (value := getattr(self.wanted, name)) is not None:
                yield records.c[name] == str(value)

    def count(self, db: sa.Connection, *more: Condition) -> int:
        counting = sa.select(sa.func.count()).select_from(records).where(*more)
        return sum(db.scalar(counting.where(*branch)) or 0 for branch in self.branches(db))

    def numbers(self, db: sa.Connection, limit: int, *, newest_first: bool) -> list[int]:
        """An index alone can give these. Asked for whole rows, PostgreSQL may walk the table."""
        found = self.listed
        if found is None:
            order = records.c.seq.desc() if newest_first else records.c.seq.asc()
            query = sa.select(records.c.seq).order_by(order).limit(limit)
            found = [seq for one in self.branches(db) for seq in db.scalars(query.where(*one))]
        return sorted(found, reverse=newest_first)[:limit]

    def _sources(self, db: sa.Connection) -> Iterator[sa.SelectBase]:
        """Subqueries that list `seq`, which make the database start from these few records."""
        if trace_id := self.wanted.trace_id:
            traced = records.alias()
            is_traced = traced.c.trace_id.in_(_in_either_case(trace_id))
            yield sa.select(traced.c.seq).where(is_traced, *numbered(self.seqs, traced.c.seq))
        if subject := self.wanted.subject:
            yield seqs_of(db, subject, self.seqs.start, self.seqs.stop)

    def _by_words(self, db: sa.Connection) -> Iterator[Condition]:
        # SQLite's LIKE ignores case as it is, without a lower-case copy of each text.
        text = records.c.text
        holds = text.contains if db.dialect.name == "sqlite" else text.icontains
        for word in (self.wanted.words or "").split():
            spellings = sorted({word, *(unicodedata.normalize(form, word) for form in _FORMS)})
            # Texts are stored as JSON, so a word is looked for as JSON spells it.
            yield sa.or_(*(holds(compact(one)[1:-1], autoescape=True) for one in spellings))


async def search(
    audit: AuditLog,
    wanted: Filter | Selection,
    limit: int,
    *,
    after: int = 0,
    before: int = NO_SEQ,
    newest_first: bool = False,
) -> list[Entry]:
    """A caller who reads many pages passes a `Selection`."""

    def read(db: sa.Connection) -> list[Entry]:
        hold_still(db)
        selection = wanted if isinstance(wanted, Selection) else Selection.of(db, wanted)
        seqs = selection.between(after + 1, before).numbers(db, limit, newest_first=newest_first)
        order = records.c.seq.desc() if newest_first else records.c.seq.asc()
        rows = db.execute(ROWS.where(records.c.seq.in_(seqs)).order_by(order)).mappings().all()
        return _linked(db, list(map(Reader(db, audit.chain).read, rows)))

    return await audit.database.read(read)


async def records_of_call(audit: AuditLog, trace_id: str, call_id: str) -> list[AuditRecord]:
    """Raises if one is damaged, since the hub acts on what they say."""
    query = ROWS.where(records.c.trace_id == trace_id, records.c.detail.contains(call_id))

    def read(db: sa.Connection) -> Iterator[AuditRecord]:
        hold_still(db)
        rows = db.execute(query.order_by(records.c.seq)).mappings().all()
        for entry in map(Reader(db, audit.chain).read, rows):
            if not isinstance(entry, AuditRecord) or entry.is_damaged:
                raise does_not_verify(entry.seq)
            yield entry

    return await audit.database.read(lambda db: list(read(db)))


def names_in(db: sa.Connection, field: str, most: int) -> list[str]:
    """The first people or tools of the log, by name. It hops through the index."""
    found: set[str] = set()
    for column in _holding(db, field):
        following = sa.select(sa.func.min(column)).where(column > sa.bindparam("last"))
        names = [""]
        while len(names) <= most and isinstance(
            n := db.scalar(following, {"last": names[-1]}), str
        ):
            names.append(n)
        found.update(names[1:])
    return sorted(found)[:most]


def unknown_names(db: sa.Connection, wanted: Filter) -> list[str]:
    """The filter's fields that name a person or tool that the log does not hold."""

    def is_known(field: str, name: str) -> bool:
        return any(db.scalar(sa.select(sa.exists().where(c == name))) for c in _holding(db, field))

    named = {"principal": wanted.principal, "flagged": wanted.flagged, "tool": wanted.tool}
    return [field for field, name in named.items() if name and not is_known(field, name)]


def _holding(db: sa.Connection, field: str) -> list[sa.ColumnElement[str]]:
    if field == "tool":
        return [records.c.tool]
    return [records.c.principal, *([delegations.c.principal] if has_delegations(db) else [])]


def _in_either_case(trace_id: str) -> list[str]:
    """A caller's trace id is recorded as they wrote it."""
    return sorted({trace_id, trace_id.lower(), trace_id.upper()})


def _linked(db: sa.Connection, found: list[Entry]) -> list[Entry]:
    if not (seqs := [one.seq for one in found if isinstance(one, AuditRecord) and one.items]):
        return found
    linked = linked_subjects(db, seqs)
    return [
        one.model_copy(update={"linked_subjects": tuple(sorted(further))})
        if isinstance(one, AuditRecord) and (further := linked[one.seq] - set(one.subjects or ()))
        else one
        for one in found
    ]
