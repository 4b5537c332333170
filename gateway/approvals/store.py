"""Keeps approvals in the database, where one conditional update settles every race."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

import sqlalchemy as sa

from audit_log.events import Action, AuditEvent
from audit_log.log import AuditLog
from gateway.approvals.digests import CallDigests
from gateway.approvals.rivals import has_overtaken, is_superseded, may_run_now, same_target
from gateway.call.errors import outcome_unknown
from gateway.call.tool_call import Authorization, Outcome
from gateway.policy.approval import (
    CONVERSATION_ENDED,
    EXPIRED,
    OPEN,
    SUPERSEDED,
    TOOK_EFFECT,
    VALUES_GONE,
    Approval,
    Status,
    revoked,
)
from gateway.policy.rules import Rule
from gateway.registry.tools import Tool
from gateway.tables import approvals as table
from hub_core.caller import Attribution
from hub_core.customers import CustomerWarning
from hub_core.errors import NotFoundError, UnavailableError
from hub_core.limits import Limits
from hub_core.masked import Problem, masked, masked_json, read_back
from hub_core.stores.database import Database, insert_if_absent
from hub_core.wire import JsonObject, WireModel
from pii_gateway.vault.store import Vault

_MOST_RECENT = 30


class SealedCall(WireModel):
    """The arguments to send, kept in the vault because a model's prose in them is unmasked."""

    arguments: JsonObject


class ApprovalStore:
    def __init__(
        self,
        database: Database,
        vault: Vault,
        audit: AuditLog,
        digests: CallDigests,
        limits: Limits,
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        self.now = clock
        self._database = database
        self._vault = vault
        self._audit = audit
        self._digests = digests
        self._lifetime = limits.approval_seconds

    async def open(self, authorization: Authorization) -> Outcome:
        """Records a REVIEW. While a call is open, its requester gets the same approval for it
        from any conversation."""
        if authorization.upstream is None or authorization.decider is None:
            raise ValueError("only a REVIEW opens an approval")
        tool = authorization.upstream.tool
        digest = self._digests.of_call(authorization, tool)
        while True:
            same = await self._select(table.c.call_digest == digest, table.c.status.in_(OPEN))
            if same and same[0].is_pending and await self._is_outdated(same[0], authorization):
                await self.move(same[0], Status.BLOCKED, error=SUPERSEDED)
                continue
            if same and same[0].is_open:
                outcome, event = _review(authorization, same[0])
                await self._audit.record(authorization.call.caller.attribution, event)
                return outcome
            approval = await self._hold(authorization, tool, authorization.decider)
            outcome, event = _review(authorization, approval)
            insert = partial(_insert, approval, digest, event)
            if await self._audit.record_outcome(approval.requester, insert):
                return outcome
            await self._vault.discard_document(approval.scope, approval.terms)

    async def _is_outdated(self, approval: Approval, asked_again: Authorization) -> bool:
        """Whether the same call needs a new approval in place of this one."""
        warning = asked_again.ownership.warning
        if warning and approval.warning not in (warning, CustomerWarning.TWO_CUSTOMERS):
            # Whoever decides would not be told what is known by now.
            return True
        # A, then B, then A again: the last request must be the newest approval.
        return any(map(approval.is_replaced_by, await self.related(approval)))

    async def _hold(self, authorization: Authorization, tool: Tool, decider: Rule) -> Approval:
        call, arguments, now = authorization.call, authorization.arguments, self.now()
        approval = Approval(
            id=masked("{:032x}", secrets.randbits(128)),
            conversation_id=call.scope.conversation,
            requester=call.caller.attribution,
            call_id=call.id,
            name=authorization.name,
            title=tool.manifest.title,
            labels=_titles(tool.manifest.input_schema),
            manifest_hash=tool.digest,
            arguments=arguments.recorded,
            decider=decider,
            checks=authorization.checks,
            subjects=authorization.subjects,
            customers=authorization.ownership.customers,
            warning=authorization.ownership.warning,
            before=authorization.before,
            from_document=authorization.arguments.from_document,
            target=self._digests.of_target(authorization, tool),
            overwrite=self._digests.of_overwrite(authorization, tool),
            created_at=now,
            expires_at=now + timedelta(seconds=self._lifetime),
        )
        shown = approval.shown
        tokens = [token for token in authorization.held if token in shown]
        sealed = SealedCall(arguments=arguments.sent).model_dump_json().encode()
        await self._vault.hold(call.scope, approval.terms, sealed, tokens, self._lifetime)
        return approval

    async def get(self, approval_id: str) -> Approval | None:
        return next(iter(await self._select(table.c.id == approval_id)), None)

    async def waiting(self, conversation: str | None = None) -> list[Approval]:
        """The open approvals, oldest first."""
        condition = table.c.status.in_(OPEN)
        where = (
            [condition, table.c.conversation_id == conversation] if conversation else [condition]
        )
        return [approval for approval in await self._select(*where) if approval.is_open]

    async def recently_closed(self) -> list[Approval]:
        """The last day's closed approvals that needed an approver, newest first."""
        query = sa.select(table.c.body).where(
            table.c.created_at > self.now() - timedelta(days=1),
            table.c.status.not_in(OPEN),
            table.c.body["decider"].as_string() == Rule.APPROVER.value,
        )
        newest = query.order_by(table.c.created_at.desc()).limit(_MOST_RECENT)
        bodies = await self._database.read(lambda db: db.scalars(newest).all())
        return [read_back(Approval, body) for body in bodies]

    async def related(self, approval: Approval) -> list[Approval]:
        """Other changes to the same thing: those that are open, and newer ones that were sent."""
        if not (approval.target and approval.is_open):
            return []
        is_relevant = table.c.status.in_(OPEN) | has_overtaken(approval)
        others = await self._select(*same_target(approval), is_relevant)
        return [other for other in others if other.is_open or other.status in TOOK_EFFECT]

    async def block_revoked(self, tool: str) -> None:
        for approval in await self.waiting():
            if approval.is_pending and approval.name == tool:
                await self.move(approval, Status.BLOCKED, error=revoked(approval.name))

    async def sealed_call(self, approval: Approval) -> SealedCall | None:
        sealed = await self._vault.held_document(approval.scope, approval.terms)
        return SealedCall.model_validate_json(sealed) if sealed else None

    async def move(
        self, approval: Approval, status: Status, who: Attribution | None = None, **changes: Any
    ) -> Approval | None:
        """Changes the status. None if someone else changed it first. `who` is the decider."""
        decided = {"decided_by": who.principal} if who else {}
        moved = approval.model_copy(update={"status": status, **decided, **changes})
        update = sa.update(table).filter_by(id=approval.id, status=approval.status.value)
        event = _event(moved, by_person=who is not None)

        def change(db: sa.Connection) -> list[AuditEvent]:
            if status is Status.RUNNING and not may_run_now(approval, db):
                return []
            return [event] if db.execute(update.values(_state(moved))).rowcount == 1 else []

        # Record under the request's trace, so that one trace holds the call and its decision.
        trace = {"trace_id": approval.requester.trace_id}
        attribution = (who or approval.requester).model_copy(update=trace)
        if not await self._audit.record_outcome(attribution, change):
            return None
        if approval.status is Status.PENDING:
            # Without its sealed call, not even a restored database backup can run it again.
            with suppress(UnavailableError):
                await self._vault.discard_document(approval.scope, approval.terms)
        return moved

    async def _select(self, *where: sa.ColumnElement[bool]) -> list[Approval]:
        query = sa.select(table.c.body).where(*where).order_by(table.c.created_at)
        bodies = await self._database.read(lambda db: db.scalars(query).all())
        return [await self._end_if_lapsed(read_back(Approval, body)) for body in bodies]

    async def _end_if_lapsed(self, approval: Approval) -> Approval:
        """Ends an approval that can no longer run, so that nobody is shown it as open."""
        if not (approval.is_open and (ending := await self._ending(approval))):
            return approval
        status, error = ending
        moved = await self.move(approval, status, error=error)
        return moved or await self.get(approval.id) or approval

    async def _ending(self, approval: Approval) -> tuple[Status, Problem] | None:
        if not approval.is_pending:
            lost = outcome_unknown(approval.name, masked("the hub stopped while it ran"))
            return (Status.UNKNOWN, lost) if self.now() >= approval.expires_at else None
        # Read the vault before the clock: values expire with the approval, and time is the cause.
        gone = await self._why_values_are_gone(approval)
        if self.now() >= approval.expires_at:
            return Status.EXPIRED, EXPIRED
        if gone:
            return Status.EXPIRED, gone
        if approval.overwrite is None:
            return None
        if await self._database.read(partial(is_superseded, approval)):
            return Status.BLOCKED, SUPERSEDED
        return None

    async def _why_values_are_gone(self, approval: Approval) -> Problem | None:
        try:
            if await self.sealed_call(approval):
                return None
            await self._vault.load(approval.scope, is_activity=False)
        except NotFoundError:
            return CONVERSATION_ENDED
        except UnavailableError:
            # A vault that does not answer may still hold the values.
            return None
        return VALUES_GONE


def _review(authorization: Authorization, approval: Approval) -> tuple[Outcome, AuditEvent]:
    outcome = replace(authorization.outcome, approval=approval)
    return outcome, authorization.event(
        Action.TOOL_DECISION, outcome, authorization.arguments.recorded
    )


def _insert(
    approval: Approval, digest: str, event: AuditEvent, db: sa.Connection
) -> list[AuditEvent]:
    """No record if the same call has opened another meanwhile."""
    row = {
        "id": approval.id,
        "conversation_id": approval.conversation_id,
        "created_at": approval.created_at,
        "call_digest": digest,
        "target": approval.target,
    }
    return [event] if insert_if_absent(db, table, row | _state(approval)) else []


def _titles(schema: JsonObject) -> dict[str, str]:
    fields = schema.get("properties", {}).items()
    return {name: one["title"] for name, one in fields if isinstance(one, dict) and "title" in one}


def _state(approval: Approval) -> JsonObject:
    state = {"status": approval.status.value, "body": approval.model_dump(mode="json")}
    return state if approval.is_open else state | {"call_digest": None}


def _event(approval: Approval, *, by_person: bool) -> AuditEvent:
    has_lapsed = approval.status in (Status.EXPIRED, Status.BLOCKED)
    return AuditEvent(
        action=Action.APPROVAL_DECIDED if by_person else Action.APPROVAL_CLOSED,
        conversation_id=approval.conversation_id,
        tool=approval.name,
        call_id=approval.call_id,
        approval_id=approval.id,
        code="approved" if approval.status is Status.RUNNING else approval.status,
        subjects=approval.subjects or None,
        items=(approval.item,),
        text=approval.reason if by_person else None,
        facts=masked_json(cause=error.masked_field("code"))
        if has_lapsed and (error := approval.error)
        else None,
    )
