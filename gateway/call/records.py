"""Audits a call's decision and result. Between the two, a write has a row in `open_writes`.

The row comes and goes in the same commits as the records, so any hub can find the writes that
have no result without reading the log.
"""

import asyncio
import hmac
from dataclasses import dataclass
from functools import partial
from typing import Any

import sqlalchemy as sa

from audit_log.chain import Chain
from audit_log.events import Action, AuditEvent
from audit_log.log import AuditLog
from gateway.call.errors import OUTCOME_UNKNOWN, UnrecordedError, outcome_unknown
from gateway.call.tool_call import Authorization, Outcome
from gateway.registry.tools import Tool
from gateway.tables import open_writes as table
from hub_core.caller import Attribution
from hub_core.errors import UnavailableError
from hub_core.stores.database import Database
from hub_core.tasks import Tasks
from hub_core.trace import new_id
from hub_core.wire import WireModel
from pii_gateway.masking.unscanned import problem_of

_OPEN = sa.insert(table)


class OpenWrite(WireModel):
    who: Attribution
    call: AuditEvent
    """Identifies the call. It holds no arguments, so it never needs redacting."""
    seconds: float
    """How long its tool may take."""


@dataclass(frozen=True)
class OpenCall:
    authorization: Authorization
    tool: Tool
    write_id: str | None
    """None for a read."""


class CallRecords:
    def __init__(self, audit: AuditLog, database: Database, chain: Chain, tasks: Tasks) -> None:
        self._audit = audit
        self._database = database
        self._chain = chain
        self._tasks = tasks
        self._workers: dict[str, asyncio.Task[Any] | None] = {}

    async def record_decision(self, authorization: Authorization) -> None:
        await self._audit.record(authorization.call.caller.attribution, _decision(authorization))

    async def begin(self, authorization: Authorization, tool: Tool, seconds: float) -> OpenCall:
        """Audits an ALLOW. A write counts as in progress until the calling task ends."""
        if tool.manifest.hints.read_only:
            await self.record_decision(authorization)
            return OpenCall(authorization, tool, None)
        who = authorization.call.caller.attribution
        call = authorization.event(Action.TOOL_RESULT, authorization.outcome, None)
        write_id = new_id()
        body = OpenWrite(who=who, call=call, seconds=seconds).model_dump_json(exclude_none=True)
        row = {"id": write_id, "body": body, "digest": self._chain.digest_of(write_id + body)}
        self._workers[write_id] = asyncio.current_task()
        await self._audit.record(
            who, _decision(authorization), change=lambda db: db.execute(_OPEN, row)
        )
        return OpenCall(authorization, tool, write_id)

    async def end(
        self,
        call: OpenCall,
        outcome: Outcome,
        subjects: tuple[str, ...] = (),
        *,
        may_have_run: bool = False,
    ) -> None:
        """Audits the result. If the log is down, raises, and keeps trying in the background."""
        authorization, write_id = call.authorization, call.write_id
        who = authorization.call.caller.attribution
        result = authorization.event(Action.TOOL_RESULT, outcome, outcome.result, subjects)
        try:
            if write_id is None:
                await self._audit.record(who, result)
            else:
                await self._end_once(write_id, who, result)
        except UnavailableError as failure:
            recorded = self._tasks.keep_trying(partial(self._end_once, write_id, who, result))
            told = problem_of(failure)
            if write_id:
                self._workers[write_id] = recorded
                if may_have_run:
                    told = outcome_unknown(call.tool.name, told.message)
            raise UnrecordedError(told, outcome, recorded) from None

    def in_progress(self) -> list[str]:
        """The writes whose results this hub may yet record."""
        self._workers = {key: t for key, t in self._workers.items() if t and not t.done()}
        return list(self._workers)

    async def open_elsewhere(self) -> dict[str, OpenWrite]:
        """The writes, by id, that have no result and are not in progress on this hub."""
        rows = await self._database.read(lambda db: db.execute(sa.select(table)).all())
        own = set(self.in_progress())
        # Ignore forged rows, or anyone who can write to the database could get a record signed.
        return {
            row.id: OpenWrite.model_validate_json(row.body)
            for row in rows
            if row.id not in own
            and hmac.compare_digest(
                self._chain.digest_of(row.id + row.body).encode(), row.digest.encode()
            )
        }

    async def close(self, write_id: str, who: Attribution, result: AuditEvent) -> bool:
        """False if the write was closed before, by this hub or another."""
        delete = sa.delete(table).filter_by(id=write_id)
        flag = result.model_copy(update={"action": Action.TOOL_UNRESOLVED, "text": None})
        flags = [flag] if result.code == OUTCOME_UNKNOWN else []
        return await self._audit.record_outcome(
            who, lambda db: [result, *flags] if db.execute(delete).rowcount == 1 else []
        )

    async def _end_once(self, write_id: str | None, who: Attribution, result: AuditEvent) -> None:
        # Another hub may have closed this write as lost. The real result is recorded all the same.
        if not (write_id and await self.close(write_id, who, result)):
            await self._audit.record_once(who, result)


def _decision(authorization: Authorization) -> AuditEvent:
    arguments = authorization.arguments.recorded
    return authorization.event(Action.TOOL_DECISION, authorization.outcome, arguments)
