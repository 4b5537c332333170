"""The audit log, for reviewers."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query

from audit_log.events import Action, AuditEvent
from audit_log.log import AuditLog
from audit_log.search import Filter
from audit_log.search import search as search_records
from gateway.auth import Authenticator
from hub_core.caller import Caller
from hub_core.principal import Role
from hub_core.trace import ID_PATTERN
from hub_core.wire import JsonObject
from pii_gateway.own_words import own_json


def audit_routes(auth: Authenticator, audit: AuditLog) -> APIRouter:
    router = APIRouter(tags=["audit"])

    @router.get("/api/audit")
    async def search(
        caller: Annotated[Caller, Depends(auth.caller)],
        trace_id: Annotated[str | None, Query(alias="traceId", pattern=f"^{ID_PATTERN}$")] = None,
        after: Annotated[int, Query(ge=0, lt=2**63)] = 0,
        limit: Annotated[int, Query(ge=1, le=1000)] = 200,
    ) -> JsonObject:
        caller.require(Role.REVIEWER)
        found = await search_records(audit, Filter(trace_id=trace_id), limit + 1, after=after)
        searched = AuditEvent(action=Action.AUDIT_SEARCHED, facts=own_json({"traceId": trace_id}))
        await audit.record(caller.attribution, searched)
        return {"records": [r.to_json() for r in found[:limit]], "hasMore": len(found) > limit}

    return router
