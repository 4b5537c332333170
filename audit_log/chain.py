"""Records as they are stored: rows in a keyed hash chain, each covering the one before it.

A text is covered through its digest, so that it can be redacted or purged while the chain holds.
"""

import hmac
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from operator import itemgetter
from typing import Any, NamedTuple

import sqlalchemy as sa

from audit_log.events import Action, AuditEvent
from audit_log.links import IndexEntry, index_entries
from hub_core.caller import Attribution
from hub_core.stores.database import Serial, metadata
from hub_core.stores.statements import Precompiled
from hub_core.wire import JsonObject, compact

records = sa.Table(
    "audit_records",
    metadata,
    sa.Column("seq", Serial, primary_key=True, autoincrement=False),
    # Milliseconds since 1970. It can fall as `seq` rises, when a clock is corrected.
    sa.Column("at", sa.BigInteger, nullable=False, index=True),
    sa.Column("trace_id", sa.String(32), nullable=False, index=True),
    sa.Column("principal", sa.String(200), nullable=False),
    sa.Column("action", sa.String(40), nullable=False),
    sa.Column("tool", sa.String(200)),
    sa.Column("decision", sa.String(8)),
    sa.Column("detail", sa.Text, nullable=False),
    sa.Column("text_digest", sa.String(32)),
    sa.Column("hash", sa.String(64), nullable=False),
    sa.Column("text", sa.Text),
    # Each index holds every filter's column, so a search reads only the rows that it returns.
    sa.Index("ix_audit_records_principal", "principal", "seq", "action", "tool", "decision"),
    sa.Index("ix_audit_records_action", "action", "seq", "principal", "tool", "decision", "at"),
    sa.Index("ix_audit_records_tool", "tool", "seq", "principal", "action", "decision"),
    sa.Index("ix_audit_records_decision", "decision", "seq", "principal", "action", "tool", "at"),
)

clock_readings = sa.Table(
    "audit_clock_readings",
    metadata,
    # The day is counted in the hubs' running time, not by the calendar.
    sa.Column("day", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.Column("signature", sa.String(64), nullable=False),
)


_chained_columns = itemgetter(
    "seq", "at", "trace_id", "principal", "action", "tool", "decision", "detail"
)
_LAST_SEQ = sa.select(sa.func.max(records.c.seq)).scalar_subquery()
_NEWEST = Precompiled(sa.select(*records.c["seq", "hash", "at"]).where(records.c.seq == _LAST_SEQ))
# SQLite allows any type in any column. `repr` makes such a value show as tampering.
_signed_form = json.JSONEncoder(default=repr).encode

HOUR_MS = 60 * 60 * 1000
NO_SEQ = 2**63 - 1
"""A `seq` higher than any record's."""
TEXTS = ("askedFor", "text", "data")

FOLLOWS = "follows"
# These records speak for others, and matter most when the record before them is gone. So each
# keeps that record's hash under `FOLLOWS`, and can be checked alone.
_VOUCHING = frozenset(
    {Action.AUDIT_VERIFIED, Action.AUDIT_SIGNED_OFF, Action.AUDIT_REDACTED, Action.AUDIT_PURGED}
)


class Link(NamedTuple):
    """One record's place in the chain."""

    seq: int
    hash: str
    at: int = 0


ORIGIN = Link(0, "")


def hold_still(db: sa.Connection) -> None:
    """Makes a read, at its start, see one moment. A purge meanwhile would look like damage."""
    is_sqlite = db.dialect.name == "sqlite"
    db.exec_driver_sql("BEGIN" if is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")


def newest_link(db: sa.Connection) -> Link:
    rows = _NEWEST.rows(db, {})
    return Link(*rows[0]) if rows else ORIGIN


@dataclass(frozen=True)
class Chain:
    key: bytes = field(repr=False)

    def hash_of(self, row: Mapping[Any, Any], previous_hash: str) -> str:
        return self._sign("record", previous_hash, row["text_digest"], *_chained_columns(row))

    def digest_of(self, text: str) -> str:
        return self._sign("text", text)[:32]

    def signature_of(self, checkpoint: Link) -> str:
        return self._sign("checkpoint", *checkpoint)

    def signature_of_reading(self, reading: str) -> str:
        return self._sign("clock", reading)

    def _sign(self, *parts: object) -> str:
        return hmac.digest(self.key, _signed_form(parts).encode(), "sha256").hex()


def milliseconds(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)


def moment_of(at: int) -> datetime:
    return datetime.fromtimestamp(at / 1000, UTC)


@dataclass(frozen=True, slots=True)
class Draft:
    """A record that has no place in the chain yet."""

    columns: JsonObject
    indexed: frozenset[IndexEntry]

    @classmethod
    def of(cls, who: Attribution, event: AuditEvent, chain: Chain, at: int) -> "Draft":
        detail = who.to_json() | event.to_json()
        texts = {name: detail.pop(name) for name in TEXTS if name in detail}
        text = compact(texts) if texts else None
        columns = {
            "at": at,
            "trace_id": detail.pop("traceId"),
            "principal": detail.pop("principal"),
            "action": detail.pop("action"),
            "tool": detail.pop("tool", None),
            "decision": detail.pop("decision", None),
            "detail": compact(detail),
            "text_digest": text and chain.digest_of(text),
            "text": text,
        }
        return cls(columns, index_entries(detail))

    def row_after(self, link: Link, chain: Chain) -> JsonObject:
        row: JsonObject = self.columns | {"seq": link.seq + 1}
        if row["action"] in _VOUCHING:
            row["detail"] = compact(json.loads(row["detail"]) | {FOLLOWS: link.hash})
        row["hash"] = chain.hash_of(row, link.hash)
        return row
