"""Keeps approvals in the database, where one conditional update settles every race."""

import json
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from audit_log.events import Action, AuditEvent
from audit_log.log import AuditLog
from gateway.approvals.approval import Approval, Status
from gateway.calls import Outcome, Ruling
from gateway.dispatch import outcome_unknown
from gateway.policy import Rule
from gateway.tables import approvals as table
from hub_core.caller import Attribution
from hub_core.database import Database, insert_if_absent
from hub_core.decision import Decision
from hub_core.errors import UnavailableError
from hub_core.limits import Limits
from hub_core.trace import new_id
from hub_core.wire import JsonObject, WireModel
from pii_gateway.own_words import problem
from pii_gateway.vault import Vault

EXPIRED = problem("APPROVAL_EXPIRED", "Nobody approved the call in time, so it did not run.")
_MOST_RECENT = 30


class SealedCall(WireModel):
    """What must not be stored in the clear: a model's prose stands here as it was written."""

    arguments: JsonObject


class ApprovalStore:
    def __init__(
        self,
        database: Database,
        vault: Vault,
        audit: AuditLog,
        limits: Limits,
        clock: Callable[[], datetime] = lambda: datetime.now(UTC),
    ) -> None:
        self.now = clock
        self._database = database
        self._vault = vault
        self._audit = audit
        self._lifetime = limits.approval_seconds

    async def open(self, ruling: Ruling) -> Outcome:
        """Records a REVIEW. Asking again for a call that is waiting gives the same approval."""
        approval = await self._same_as(ruling) or await self._hold(ruling)
        outcome = Outcome(Decision.REVIEW, ruling.checks, ruling.held, approval=approval)
        row = {"id": approval.id, "conversation_id": approval.conversation_id}

        def insert(db: sa.Connection) -> bool:
            insert_if_absent(
                db, table, row | {"created_at": approval.created_at} | _state(approval)
            )
            return True

        event = ruling.event(Action.TOOL_DECISION, outcome, ruling.arguments.recorded)
        await self._audit.record_change(ruling.call.caller.attribution, event, insert)
        return outcome

    async def _same_as(self, ruling: Ruling) -> Approval | None:
        wanted = SealedCall(arguments=ruling.arguments.sent)
        for waiting in await self.waiting(ruling.call.scope.conversation):
            is_same_tool = ruling.offer and ruling.offer.tool.digest == waiting.manifest_hash
            if is_same_tool and await self.sealed_call(waiting) == wanted:
                return waiting
        return None

    async def _hold(self, ruling: Ruling) -> Approval:
        call, arguments = ruling.call, ruling.arguments
        if ruling.offer is None or ruling.decider is None:
            raise ValueError("only a REVIEW opens an approval")
        tool, now = ruling.offer.tool, self.now()
        approval = Approval(
            id=new_id(),
            conversation_id=call.scope.conversation,
            requester=call.caller.attribution,
            call_id=call.id,
            name=ruling.name,
            title=tool.manifest.title,
            labels=_titles(tool.manifest.input_schema),
            manifest_hash=tool.digest,
            arguments=arguments.recorded,
            decider=ruling.decider,
            checks=ruling.checks,
            subjects=ruling.subjects,
            created_at=now,
            expires_at=now + timedelta(seconds=self._lifetime),
        )
        shown = json.dumps(arguments.recorded)
        tokens = [token for token in ruling.held if token in shown]
        sealed = SealedCall(arguments=arguments.sent).model_dump_json().encode()
        await self._vault.hold(call.scope, approval.terms, sealed, tokens, self._lifetime)
        return approval

    async def get(self, approval_id: str) -> Approval | None:
        return next(iter(await self._select(table.c.id == approval_id)), None)

    async def waiting(self, conversation: str | None = None) -> list[Approval]:
        """The open ones, oldest first."""
        condition = table.c.status.in_([Status.PENDING, Status.RUNNING])
        where = (
            [condition, table.c.conversation_id == conversation] if conversation else [condition]
        )
        return [approval for approval in await self._select(*where) if approval.is_open]

    async def recently_closed(self) -> list[Approval]:
        """The last day's newest that needed an approver, newest first."""
        query = sa.select(table.c.body).where(
            table.c.created_at > self.now() - timedelta(days=1),
            table.c.status.not_in([Status.PENDING, Status.RUNNING]),
            table.c.body["decider"].as_string() == Rule.APPROVER.value,
        )
        newest = query.order_by(table.c.created_at.desc()).limit(_MOST_RECENT)
        bodies = await self._database.read(lambda db: db.scalars(newest).all())
        return [Approval.model_validate(body) for body in bodies]

    async def sealed_call(self, approval: Approval) -> SealedCall | None:
        sealed = await self._vault.held_document(approval.scope, approval.terms)
        return SealedCall.model_validate_json(sealed) if sealed else None

    async def move(
        self, approval: Approval, status: Status, who: Attribution | None = None, **changes: Any
    ) -> Approval | None:
        """None if someone else has moved it first. `who` is the person whose decision this is."""
        decided = {"decided_by": who.principal} if who else {}
        moved = approval.model_copy(update={"status": status, **decided, **changes})
        update = sa.update(table).filter_by(id=approval.id, status=approval.status.value)
        # Under the request's own trace, so that one trace tells the whole story.
        trace = {"trace_id": approval.requester.trace_id}
        if not await self._audit.record_change(
            (who or approval.requester).model_copy(update=trace),
            _event(moved, by_person=who is not None),
            lambda db: db.execute(update.values(_state(moved))).rowcount == 1,
        ):
            return None
        if approval.status is Status.PENDING:
            # Then not even a database restored from before this moment can run it again.
            with suppress(UnavailableError):
                await self._vault.discard_document(approval.scope, approval.terms)
        return moved

    async def _select(self, *where: sa.ColumnElement[bool]) -> list[Approval]:
        query = sa.select(table.c.body).where(*where).order_by(table.c.created_at)
        bodies = await self._database.read(lambda db: db.scalars(query).all())
        return [await self._lapse(Approval.model_validate(body)) for body in bodies]

    async def _lapse(self, approval: Approval) -> Approval:
        if not approval.is_open or self.now() < approval.expires_at:
            return approval
        if approval.status is Status.PENDING:
            moved = await self.move(approval, Status.EXPIRED, error=EXPIRED)
        else:
            lost = outcome_unknown(approval.name, "the hub stopped while it ran")
            moved = await self.move(approval, Status.UNKNOWN, error=lost)
        return moved or await self.get(approval.id) or approval


def _titles(schema: JsonObject) -> dict[str, str]:
    fields = schema.get("properties", {}).items()
    return {name: one["title"] for name, one in fields if isinstance(one, dict) and "title" in one}


def _state(approval: Approval) -> JsonObject:
    return {"status": approval.status.value, "body": approval.model_dump(mode="json")}


def _event(approval: Approval, *, by_person: bool) -> AuditEvent:
    return AuditEvent(
        action=Action.APPROVAL_DECIDED if by_person else Action.APPROVAL_CLOSED,
        conversation_id=approval.conversation_id,
        tool=approval.name,
        call_id=approval.call_id,
        approval_id=approval.id,
        code="approved" if approval.status is Status.RUNNING else approval.status,
        subjects=approval.subjects or None,
        text=approval.reason if by_person else None,
    )
