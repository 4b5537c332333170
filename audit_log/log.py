"""Appends records to the chain durably, many to a commit."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import sqlalchemy as sa

from audit_log.chain import ORIGIN, Chain, Draft, Link, newest_link, records
from audit_log.events import AuditEvent
from audit_log.links import add_to_index
from hub_core.caller import Attribution
from hub_core.errors import UnavailableError
from hub_core.logs import get_logger
from hub_core.stores.batching import Batcher
from hub_core.stores.database import Database
from hub_core.stores.statements import Precompiled

log = get_logger("audit")

_TAKE_TURNS = sa.select(sa.func.pg_advisory_xact_lock(0x41584155))
_ADD_RECORDS = Precompiled(sa.insert(records))


class Clock(Protocol):
    """A wall clock and a monotonic clock. The `time` module fits this protocol."""

    def time(self) -> float: ...

    def monotonic(self) -> float: ...


Change = Callable[[sa.Connection], object]


class UnconfirmedError(UnavailableError):
    """The commit itself failed, or only its answer was lost. `AuditLog.holds` can tell which."""

    def __init__(self, code: str, message: str, link: Link) -> None:
        super().__init__(code, message)
        self.link = link


class _Pending(NamedTuple):
    drafts: list[Draft]
    change: Change | None


class AuditLog:
    def __init__(
        self, database: Database, chain: Chain, reached: Link = ORIGIN, clock: Clock = time
    ) -> None:
        """`reached` is a link that the log is known to have held: the last checkpoint."""
        self.database = database
        self.chain = chain
        self.clock = clock
        self._reached = reached
        self.observer: Callable[[Attribution, Sequence[AuditEvent]], None] = lambda *_: None
        """Called with records once they are on disk."""
        # Concurrent records share a commit, so that load does not multiply fsyncs.
        self._commits: Batcher[_Pending, None] = Batcher(self._commit)

    @property
    def reached(self) -> Link:
        """The furthest record that this process knows the log to have held."""
        return self._reached

    async def record(
        self, who: Attribution, *events: AuditEvent, change: Change | None = None
    ) -> None:
        """Returns once the records are on disk. If it raises, the caller must not go on.

        `change` commits with them, or neither does. It must be quick and touch only the database,
        since it shares its commit with other requests, and runs again if one of theirs fails.
        """
        await self._commits.ask(_Pending([self._draft(who, event) for event in events], change))
        self.observer(who, events)

    async def record_outcome(
        self, who: Attribution, work: Callable[[sa.Connection], Sequence[AuditEvent]]
    ) -> bool:
        """For work that decides its own records, or is too slow to share a commit.

        It commits with the records that it returns, or neither does. False if there were none.
        """

        def write(db: sa.Connection) -> tuple[Sequence[AuditEvent], Link]:
            wait_for_turn(db)
            events = work(db)
            drafts = [self._draft(who, event) for event in events]
            return events, self._append(db, drafts) if drafts else ORIGIN

        events, link = await self.database.write(write)
        self._reached = max(self._reached, link)
        self.observer(who, events)
        return bool(events)

    async def record_once(self, who: Attribution, event: AuditEvent) -> None:
        """For a second try: a commit that seemed to fail may have lost only its answer.

        No other event may equal this one, so it needs something like a call's id.
        """
        columns = self._draft(who, event).columns
        same = {name: columns[name] for name in ("trace_id", "action", "detail")}

        def unless_recorded(db: sa.Connection) -> list[AuditEvent]:
            return [event] if db.scalar(sa.select(records.c.seq).filter_by(**same)) is None else []

        await self.record_outcome(who, unless_recorded)

    async def holds(self, link: Link) -> bool:
        """Whether a record is on disk. It waits for any commit that is still under way."""

        def find(db: sa.Connection) -> bool:
            wait_for_turn(db)
            return bool(db.scalar(sa.select(records.c.hash).filter_by(seq=link.seq)) == link.hash)

        return await self.database.write(find)

    async def aclose(self) -> None:
        await self._commits.aclose()

    def _draft(self, who: Attribution, event: AuditEvent) -> Draft:
        return Draft.of(who, event, self.chain, int(self.clock.time() * 1000))

    async def _commit(self, batch: list[_Pending]) -> Sequence[Exception | None]:
        is_changing, written = False, ORIGIN

        def write(db: sa.Connection) -> Link:
            nonlocal is_changing, written
            wait_for_turn(db)
            is_changing = True
            for pending in batch:
                if pending.change:
                    pending.change(db)
            is_changing = False
            written = self._append(db, [draft for pending in batch for draft in pending.drafts])
            return written

        try:
            link = await self.database.write(write)
        except Exception as error:
            if is_changing and len(batch) > 1:
                # Nothing was committed, and one request's change must not fail the others.
                return [answer for one in batch for answer in await self._commit([one])]
            if is_changing and not isinstance(error, UnavailableError):
                return [error]
            log.exception("audit records were not written")
            cause = f" {error.message}" if isinstance(error, UnavailableError) else ""
            failure = f"The audit log cannot be written.{cause}"
            if written != ORIGIN:
                return [UnconfirmedError("AUDIT_UNAVAILABLE", failure, written)] * len(batch)
            return [UnavailableError("AUDIT_UNAVAILABLE", failure)] * len(batch)
        self._reached = max(self._reached, link)
        return [None] * len(batch)

    def _append(self, db: sa.Connection, drafts: Sequence[Draft]) -> Link:
        # Continue from the furthest known link, so that a cut-off tail leaves a visible gap.
        link = max(self._reached, newest_link(db))
        rows, indexed = [], []
        for draft in drafts:
            row = draft.row_after(link, self.chain)
            link = Link(row["seq"], row["hash"], row["at"])
            rows.append(row)
            indexed += [(link.seq, entry) for entry in draft.indexed]
        _ADD_RECORDS.run_for_each(db, rows)
        add_to_index(db, indexed)
        return link


def wait_for_turn(db: sa.Connection) -> None:
    """Comes first in a transaction, so that two writers cannot wait for each other's rows."""
    if db.dialect.name == "postgresql":
        db.execute(_TAKE_TURNS)
