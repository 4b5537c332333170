"""Reads stored rows back as records, and claims of each only what the chain vouches for."""

import json
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

import sqlalchemy as sa

from audit_log.chain import FOLLOWS, TEXTS, Chain, moment_of, records
from audit_log.conditions import Period
from audit_log.events import TRANSCRIPT_ACTIONS, Action, AuditRecord, TextState
from audit_log.purges import TRANSCRIPTS, Purged
from hub_core.errors import ConflictError
from hub_core.masked import read_back
from hub_core.wire import JsonObject, WireModel

Row = Mapping[Any, Any]

_EARLIER = records.alias()
_PREVIOUS = sa.select(_EARLIER.c.hash).where(_EARLIER.c.seq == records.c.seq - 1)
ROWS = sa.select(records, _PREVIOUS.scalar_subquery().label("previous"))
"""Selects rows as a `Reader` takes them."""
ROWS_WITHOUT_TEXTS = ROWS.with_only_columns(*(c for c in ROWS.selected_columns if c.name != "text"))

DAMAGE = (ValueError, TypeError, KeyError, OverflowError, OSError, RecursionError)
"""What reading a damaged row can raise."""
_COLUMNS = ("seq", "trace_id", "principal", "action", "tool", "decision")
_ANY_TIME = Period().times


class UnreadableRecord(WireModel):
    """What is left of a row that is too damaged to be a record."""

    seq: int
    damage: Literal["unreadable"] = "unreadable"
    at: datetime | None = None
    trace_id: str | None = None
    principal: str | None = None
    action: str | None = None


Entry = AuditRecord | UnreadableRecord


def is_damaged(entry: Entry) -> bool:
    return isinstance(entry, UnreadableRecord) or entry.is_damaged


def does_not_verify(seq: int) -> ConflictError:
    return ConflictError("AUDIT_BROKEN", f"Record {seq} does not verify.")


class Reader:
    """Serves one transaction."""

    def __init__(self, db: sa.Connection, chain: Chain) -> None:
        self._db = db
        self._chain = chain

    def read(self, row: Row) -> Entry:
        is_edited = self.is_edited(row)
        state = self._text_state(row, is_edited=is_edited)
        marks = {"text_state": state, "damage": "edited" if is_edited else None}
        # A text that is beyond reading does not take the rest of its record with it.
        for text in (row["text"], None):
            with suppress(*DAMAGE):
                return _record(row, text, marks)
        return _remains(row)

    def is_edited(self, row: Row) -> bool:
        # After a gap there is no hash to check a record against, so nothing is claimed of it.
        return row["previous"] is not None and not self.is_signed(row)

    def is_signed(self, row: Row) -> bool:
        def follows(previous: object) -> bool:
            return isinstance(previous, str) and self._chain.hash_of(row, previous) == row["hash"]

        if follows(row["previous"]):
            return True
        with suppress(*DAMAGE):
            if follows(json.loads(row["detail"])[FOLLOWS]):
                return True
        return follows(self._last_purged_hash)

    def has_its_text(self, row: Row) -> bool:
        """Whether the row holds the text that it was written with, or last redacted to."""
        expected = self._redacted.get(row["seq"], row["text_digest"])
        return bool(self._chain.digest_of(row["text"]) == expected)

    def _text_state(self, row: Row, *, is_edited: bool) -> TextState | None:
        if row["text"] is not None:
            if not self.has_its_text(row):
                return "tampered"
            return "redacted" if row["seq"] in self._redacted else None
        if row["text_digest"] is None:
            return None
        may_go = row["action"] in TRANSCRIPT_ACTIONS and not is_edited
        return "purged" if may_go and row["seq"] <= self._texts_purged_through else "tampered"

    @cached_property
    def _redacted(self) -> dict[int, str]:
        """Each redacted record's newest digest."""
        query = ROWS.where(records.c.action == Action.AUDIT_REDACTED).order_by(records.c.seq)
        digests: dict[int, str] = {}
        for row in filter(self.is_signed, self._db.execute(query).mappings().all()):
            digests.update(json.loads(row["detail"]).get("digests", ()))
        return digests

    @cached_property
    def _texts_purged_through(self) -> int:
        of_texts = records.c.detail.contains(f'"code":"{TRANSCRIPTS}"')
        query = ROWS.where(records.c.action == Action.AUDIT_PURGED, of_texts)
        reached: list[tuple[int, Row]] = []
        for row in self._db.execute(query).mappings():
            with suppress(*DAMAGE):
                reached.append((int(json.loads(row["detail"])["through"][0]), row))
        reached.sort(key=lambda purge: -purge[0])
        return next((seq for seq, row in reached if self.is_signed(row)), 0)

    @cached_property
    def _last_purged_hash(self) -> str:
        return Purged.so_far(self._db).records.hash


def _record(row: Row, text: str | None, marks: JsonObject) -> AuditRecord:
    # Only the texts' own fields are taken, or an edited text could overrule the chained ones.
    stored = dict(json.loads(text or "{}"))
    texts = {name: stored[name] for name in TEXTS if name in stored}
    columns = {name: row[name] for name in _COLUMNS} | {"at": moment_of(row["at"])}
    record = read_back(AuditRecord, json.loads(row["detail"]) | texts | columns | marks)
    if record.is_damaged:
        # Fail here, and not halfway through a reply, on a date or text that cannot be written out.
        if not _has_a_date(row):
            raise ValueError("the time is out of range")
        record.model_dump_json()
    return record


def _remains(row: Row) -> UnreadableRecord:
    legible = {n: row[n] for n in ("trace_id", "principal", "action") if isinstance(row[n], str)}
    at = moment_of(row["at"]) if _has_a_date(row) else None
    return UnreadableRecord(seq=row["seq"], at=at, **legible)


def _has_a_date(row: Row) -> bool:
    return isinstance(row["at"], int) and row["at"] in _ANY_TIME
