"""Walks the whole chain, in flat memory, and says what is wrong with it."""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any

import sqlalchemy as sa

from audit_log.chain import ORIGIN, Chain, Link, newest_link, records
from audit_log.checkpoints import Checkpoints
from audit_log.clock import TOLERANCE_MS
from audit_log.events import TRANSCRIPT_ACTIONS, Action
from audit_log.links import (
    IndexEntry,
    delegations,
    has_delegations,
    index_entries,
    link_outside,
    read_index,
)
from audit_log.log import Clock
from audit_log.purges import Purged, purged_as_of
from audit_log.redaction import redacted_digests
from hub_core.masked import Facts
from hub_core.stores.database import Database
from hub_core.wire import WireModel

_PAGE = 2000
_MOST_FAULTS = 20

Progress = Callable[[int, int], None]
"""Called with the number of records done, and the total."""


class Fault(WireModel):
    seq: int | None
    """The first record that it concerns."""
    code: str
    message: str


class Verdict(Facts):
    records: int
    through_seq: int
    checkpoint_seq: int | None
    faults: tuple[Fault, ...]
    """The first few, in the order of the log."""


def verify(
    database: Database,
    chain: Chain,
    checkpoints: Checkpoints,
    progress: Progress = lambda done, total: None,
    clock: Clock = time,
    reached: Link = ORIGIN,
) -> Verdict:
    """`reached` is the last record that a running hub wrote, which no checkpoint may name yet."""
    # Read checkpoints before the snapshot, or a running hub could write one beyond it.
    signed = checkpoints.all()
    links = [link for link in signed.values() if link]
    with database.snapshot() as db:
        walk = _Walk(db, chain, [*links, reached], progress, clock.time() * 1000)
        faults = list(islice(walk.faults(), _MOST_FAULTS))
    for name in (name for name, link in signed.items() if link is None):
        message = f"{name} was not signed with this audit key"
        faults.append(Fault(seq=None, code="CHECKPOINT_FORGED", message=message))
    if not signed:
        message = "the data folder has no checkpoint, so a cut-off tail cannot be ruled out"
        faults.append(Fault(seq=None, code="CHECKPOINT_MISSING", message=message))
    return Verdict(
        records=walk.count,
        through_seq=walk.previous.seq,
        checkpoint_seq=max(links).seq if links else None,
        faults=tuple(faults),
    )


class _Walk:
    def __init__(
        self,
        db: sa.Connection,
        chain: Chain,
        checkpoints: list[Link],
        progress: Progress,
        now: float,
    ) -> None:
        self._db = db
        self._chain = chain
        self._checkpoints = checkpoints
        self._progress = progress
        self._now = now
        self._purged = Purged.so_far(db)
        self._redacted = redacted_digests(db)
        self._unindexed = None if has_delegations(db) else delegations
        self.previous = self._purged.records
        self._first = self.previous.seq + 1
        self.count = 0

    def faults(self) -> Iterator[Fault]:
        total = newest_link(self._db).seq - self.previous.seq
        page = sa.select(records).order_by(records.c.seq).limit(_PAGE)
        following = page
        while rows := self._db.execute(following).mappings().all():
            indexed = read_index(self._db, rows[0]["seq"], rows[-1]["seq"])
            for row in rows:
                if fault := self._fault_of(row, indexed[row["seq"]]):
                    yield fault
                self.previous = Link(row["seq"], row["hash"])
                self.count += 1
            self._progress(self.count, total)
            following = page.where(records.c.seq > self.previous.seq)
        reached = max((link.seq for link in self._checkpoints), default=0)
        if reached > self.previous.seq:
            yield self._missing("TAIL_CUT", reached, "the log's tail was cut off")
        elif (stray := link_outside(self._db, self._first, self.previous.seq)) is not None:
            yield _fault(stray, "INDEX_EDITED", "does not exist, and yet a link names it")

    def _fault_of(self, row: Mapping[Any, Any], indexed: set[IndexEntry]) -> Fault | None:
        seq = row["seq"]
        if seq > self.previous.seq + 1:
            return self._missing("GAP", seq - 1, "the log has a gap")
        if self._chain.hash_of(row, self.previous.hash) != row["hash"]:
            return _fault(seq, "EDITED", "was edited or moved")
        if any(link.seq == seq and link.hash != row["hash"] for link in self._checkpoints):
            return _fault(seq, "REPLACED", "is not the one that a checkpoint names")
        if not self._has_its_text(row):
            return _fault(seq, "TEXT_EDITED", "has had its text changed or removed")
        entries = index_entries(json.loads(row["detail"]))
        if indexed != {entry for entry in entries if entry[0] is not self._unindexed}:
            what = "is no longer indexed under its own customers and people"
            return _fault(seq, "INDEX_EDITED", what)
        if row["action"] == Action.AUDIT_PURGED and purged_as_of(row) > self._now + TOLERANCE_MS:
            what = "is a purge that was not due: by this machine's clock, its date has not come"
            return _fault(seq, "PURGE_NOT_DUE", what)
        return None

    def _has_its_text(self, row: Mapping[Any, Any]) -> bool:
        expected = self._redacted.get(row["seq"], row["text_digest"])
        if row["text"] is not None:
            return bool(self._chain.digest_of(row["text"]) == expected)
        is_due = row["seq"] <= self._purged.transcripts.seq and row["action"] in TRANSCRIPT_ACTIONS
        return expected is None or is_due

    def _missing(self, code: str, last: int, cause: str) -> Fault:
        first = self.previous.seq + 1
        others = f", with those up to {last}" if last > first else ""
        return _fault(first, code, f"is missing{others}: {cause}")


def _fault(seq: int, code: str, what: str) -> Fault:
    return Fault(seq=seq, code=code, message=f"record {seq} {what}")
