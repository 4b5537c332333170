"""Runs a turn or a call once for each `Idempotency-Key`. The keys outlast Redis.

A repeat is answered from the call's audit records. No second copy of the result exists, so
whatever redaction or retention removes there is gone from a repeat too.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial

import sqlalchemy as sa

from audit_log.events import Action, AuditRecord
from audit_log.log import AuditLog
from audit_log.search import records_of_call
from gateway.call.errors import OUTCOME_UNKNOWN, RESULT_WITHHELD, UnrecordedError
from gateway.call.pipeline import Gateway
from gateway.call.tool_call import Outcome, ToolCall
from gateway.customers.ledger import CustomerLedger
from gateway.policy.approval import Approval
from gateway.registry.catalogue import Upstream
from gateway.upstream.routing import Routing
from hub_core.customers import CustomerWarning
from hub_core.decision import Decision
from hub_core.errors import ConflictError, HubError
from hub_core.masked import Problem, masked, problem
from hub_core.stores.database import Database, insert_if_absent
from hub_core.tasks import Tasks
from hub_core.wire import JsonObject
from pii_gateway.vault.entries import Scope
from pii_gateway.vault.keys import keyed_digest
from pii_gateway.vault.store import Vault

# Added to the tool's timeout, for the checks before the call and the audit records after it.
_MARGIN_SECONDS = 10
_POLL_SECONDS = 0.1
_NO_ANSWER = problem(
    OUTCOME_UNKNOWN,
    "The first request with this Idempotency-Key has left no result, so whether it took effect "
    "is unknown. Do not send it again; look up the current state first.",
)
_NOT_KEPT = problem(
    RESULT_WITHHELD, "The call ran, and its result is no longer kept. Do not send it again."
)


@dataclass(frozen=True, slots=True)
class Repeatable:
    key: str = field(repr=False)
    body: str = field(repr=False)
    """The request in any fixed form. Both are stored only as keyed digests."""


@dataclass(frozen=True)
class KeyTable:
    """A table with `digest`, `fingerprint` and `created_at`, and columns that name the work.

    Retention deletes its old rows.
    """

    database: Database
    table: sa.Table
    key: bytes = field(repr=False)
    now: Callable[[], datetime]
    """The clock that replicas share, since one dates a key and another judges its age."""

    async def claim(self, owner: str, request: Repeatable, work: JsonObject) -> JsonObject:
        """Stores `work` under the key and returns that row, or the row of an earlier request."""
        table, now = self.table, self.now()
        row = work | {
            "digest": self._digest(owner, request.key),
            "fingerprint": self._digest(owner, request.key, request.body),
            "created_at": now,
        }

        def write(db: sa.Connection) -> JsonObject:
            while not insert_if_absent(db, table, row):
                if earlier := db.execute(sa.select(table).filter_by(digest=row["digest"])).first():
                    if earlier.fingerprint != row["fingerprint"]:
                        reason = "This Idempotency-Key was used for a different request."
                        raise ConflictError("IDEMPOTENCY_KEY_REUSED", reason)
                    return earlier._asdict()
            return row

        return await self.database.write(write)

    async def release(self, owner: str, request: Repeatable, work: JsonObject) -> None:
        """Frees the key of work that never began, so that the request can be tried again."""
        release = sa.delete(self.table).filter_by(digest=self._digest(owner, request.key), **work)
        await self.database.write(lambda db: db.execute(release))

    def _digest(self, *parts: str) -> str:
        return keyed_digest(self.key, "idempotency", *parts).hex()


@dataclass(frozen=True)
class KeyedCalls:
    gateway: Gateway
    routing: Routing
    timeout_for: Callable[[Upstream], float]
    get_approval: Callable[[str], Awaitable[Approval | None]]
    audit: AuditLog
    tasks: Tasks
    vault: Vault
    keys: KeyTable
    ledger: CustomerLedger

    async def call(self, call: ToolCall, request: Repeatable) -> tuple[Outcome, Scope]:
        """The outcome, and the conversation of the request that brought it about."""
        owner = call.caller.owner
        work = {
            "conversation_id": call.scope.conversation,
            "trace_id": call.caller.trace.trace_id,
            "call_id": call.id,
        }
        while (first := await self.keys.claim(owner, request, work))["call_id"] != call.id:
            if outcome := await self._recorded(call, first):
                scope = Scope(owner, first["conversation_id"])
                # A call that joined a waiting approval lives on in that one's conversation.
                for used in {call.scope, outcome.approval.scope if outcome.approval else scope}:
                    # Raises if the conversation has been ended since.
                    await self.vault.load(used, is_activity=False)
                return outcome, scope
            await asyncio.sleep(_POLL_SECONDS)
        return await self.tasks.finish(self._first(call, request, work)), call.scope

    async def _first(self, call: ToolCall, request: Repeatable, work: JsonObject) -> Outcome:
        try:
            return await self.gateway.call(call)
        except UnrecordedError:
            raise
        except HubError:
            # Nothing has changed, so the same request may be sent again.
            release = partial(self.keys.release, call.caller.owner, request, work)
            with suppress(HubError):
                await self.tasks.insist(release)
            raise

    async def _recorded(self, call: ToolCall, first: JsonObject) -> Outcome | None:
        """The first request's outcome, from the audit log. None while it may still be running."""
        is_overdue = self.keys.now() > first["created_at"] + await self._time_allowed(call)
        trail = await records_of_call(self.audit, first["trace_id"], first["call_id"])
        decided = next((r for r in trail if r.action is Action.TOOL_DECISION), None)
        checks = (decided.checks if decided else None) or ()
        if decided and decided.decision is Decision.BLOCK:
            return Outcome(
                Decision.BLOCK, checks, {}, error=_error_in(decided), warning=_warning_in(decided)
            )
        if decided and decided.approval_id:
            approval = await self.get_approval(decided.approval_id)
            customers, warning = approval.customers if approval else (), _warning_in(decided)
            return Outcome(
                Decision.REVIEW, checks, {}, approval=approval, customers=customers, warning=warning
            )
        if ended := next((r for r in reversed(trail) if r.action is Action.TOOL_RESULT), None):
            error = _error_in(ended) or (_NOT_KEPT if ended.text_state == "purged" else None)
            decision = ended.decision or Decision.ALLOW
            known = (await self.ledger.read(first["conversation_id"])).customers
            return Outcome(
                decision,
                ended.checks or checks,
                {},
                ended.data,
                error,
                customers=tuple(known[one] for one in ended.subjects or () if one in known),
                warning=_warning_in(ended),
            )
        return Outcome(Decision.ALLOW, checks, {}, error=_NO_ANSWER) if is_overdue else None

    async def _time_allowed(self, call: ToolCall) -> timedelta:
        upstreams = await self.routing.find(call.name, call.caller.trace)
        timeouts = map(self.timeout_for, upstreams)
        return timedelta(seconds=max(timeouts, default=0) + _MARGIN_SECONDS)


def _error_in(record: AuditRecord) -> Problem | None:
    return Problem(code=record.code, message=record.text or masked("")) if record.code else None


def _warning_in(record: AuditRecord) -> CustomerWarning | None:
    warning = record.facts.get("warning") if record.facts else None
    return CustomerWarning(warning) if warning else None
