"""Finds a customer's records, including those written before anyone knew whose they were.

A record names its customers in `subjects`. What it concerns beyond them, it lists in `items`: a
turn, a call, a token or a record number. A record that learns whose an item is says so in `links`.
So no record is ever rewritten, and a link reaches the records both before and after it.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Collection, Iterable

import sqlalchemy as sa

from hub_core.stores.database import metadata
from hub_core.wire import JsonObject


def _index(name: str, *columns: str, length: int = 32) -> sa.Table:
    return sa.Table(
        name,
        metadata,
        sa.Column("seq", sa.BigInteger, primary_key=True, autoincrement=False),
        *(sa.Column(column, sa.String(length), primary_key=True) for column in columns),
        sqlite_with_rowid=False,
    )


subjects = _index("audit_subjects", "subject")
items = _index("audit_items", "item")
links = _index("audit_links", "item", "subject")
delegations = _index("audit_delegations", "principal", length=200)
"""The person on whose behalf an agent acted. It is kept and verified with the other three."""
sa.Index(None, delegations.c.principal, delegations.c.seq)
sa.Index(None, subjects.c.subject, subjects.c.seq)
sa.Index(None, items.c.item, items.c.seq)
sa.Index(None, links.c.subject, links.c.item)
sa.Index(None, links.c.item, links.c.subject)

IndexEntry = tuple[sa.Table, tuple[str, ...]]
"""A table, and one of its rows without the `seq`."""


def turn_item(conversation: str, trace_id: str) -> str:
    return _item("turn", conversation, trace_id)


def call_item(conversation: str, trace_id: str, call_id: str) -> str:
    return _item("call", conversation, trace_id, call_id)


def token_item(conversation: str, token: str) -> str:
    return _item("token", conversation, token)


def _item(*ids: str) -> str:
    """These ids say nothing of a person, so their digest needs no key."""
    return hashlib.sha256(json.dumps(ids).encode()).hexdigest()[:32]


def index_entries(detail: JsonObject) -> frozenset[IndexEntry]:
    """What the index tables must hold for a record with this detail."""
    return frozenset(
        [(subjects, (subject,)) for subject in detail.get("subjects", ())]
        + [(items, (item,)) for item in detail.get("items", ())]
        + [(links, tuple(link)) for link in detail.get("links", ())]
        + ([(delegations, (detail["onBehalfOf"],))] if "onBehalfOf" in detail else [])
    )


def add_to_index(db: sa.Connection, entries: Iterable[tuple[int, IndexEntry]]) -> None:
    rows: defaultdict[sa.Table, list[JsonObject]] = defaultdict(list)
    for seq, (table, values) in entries:
        rows[table].append(dict(zip(table.c.keys(), (seq, *values), strict=True)))
    for table, some in rows.items():
        db.execute(table.insert(), some)


def read_index(db: sa.Connection, first: int, last: int) -> defaultdict[int, set[IndexEntry]]:
    found = defaultdict(set)
    for table in _tables(db):
        for seq, *values in db.execute(sa.select(table).where(table.c.seq.between(first, last))):
            found[seq].add((table, tuple(values)))
    return found


def link_outside(db: sa.Connection, first: int, last: int) -> int | None:
    """The `seq` of a link that no record in this range can hold, if there is one.

    A link takes effect without its record, so a walk over the records alone would miss it.
    """
    if links not in _tables(db):
        return None
    is_outside = (links.c.seq < first) | (links.c.seq > last)
    seq: int | None = db.scalar(sa.select(links.c.seq).where(is_outside).limit(1))
    return seq


def remove_from_index(db: sa.Connection, first: int, last: int) -> None:
    for table in _tables(db):
        db.execute(sa.delete(table).where(table.c.seq.between(first, last)))


def seqs_of(
    db: sa.Connection,
    subject: str,
    start: int | sa.BindParameter[int],
    stop: int | sa.BindParameter[int],
) -> sa.Select[tuple[int]] | sa.CompoundSelect[tuple[int]]:
    """The numbers of one customer's records, from `start` and below `stop`."""
    named, listed = subjects.alias(), items.alias()
    directly = sa.select(named.c.seq).where(
        named.c.subject == subject, named.c.seq >= start, named.c.seq < stop
    )
    if links not in _tables(db):
        return directly
    theirs = sa.select(links.c.item).where(links.c.subject == subject)
    by_link = sa.select(listed.c.seq).where(
        listed.c.item.in_(theirs), listed.c.seq >= start, listed.c.seq < stop
    )
    return sa.union_all(directly, by_link)


def linked_subjects(db: sa.Connection, seqs: Collection[int]) -> defaultdict[int, set[str]]:
    """By record, the customers to whom its items have been linked."""
    found = defaultdict(set)
    query = sa.select(items.c.seq, links.c.subject).join(links, links.c.item == items.c.item)
    for seq, subject in db.execute(query.where(items.c.seq.in_(seqs)).distinct()):
        found[seq].add(subject)
    return found


def has_delegations(db: sa.Connection) -> bool:
    return sa.inspect(db).has_table(delegations.name)


def _tables(db: sa.Connection) -> list[sa.Table]:
    # A log of version 0.1.0 can be verified and exported before any hub has migrated it.
    present = sa.inspect(db).get_table_names()
    return [subjects, *(table for table in (items, links, delegations) if table.name in present)]
