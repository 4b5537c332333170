"""Searching and exporting the audit log, for reviewers."""

from datetime import datetime
from functools import partial
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import Field

from audit_log.export import Format
from audit_log.flags import flags
from audit_log.periods import KST, NO_SEQ
from audit_log.search import Filter, search
from audit_log.statistics import charts
from audit_log.summary import summarise
from gateway.auth import Authenticator
from gateway.review.inquiries import Inquiries, Reason, TypedFilter
from hub_core.caller import Attribution
from hub_core.principal import Role
from hub_core.trace import ID_PATTERN
from hub_core.wire import JsonObject, StrictModel

_MEDIA_TYPES = {Format.CSV: "text/csv", Format.JSONL: "application/x-ndjson"}


class Search(StrictModel):
    filter: TypedFilter = TypedFilter()
    before: int = Field(default=NO_SEQ, ge=0, le=NO_SEQ)
    limit: int = Field(default=50, ge=1, le=1000)
    overview: bool = False


class ExportRequest(StrictModel):
    filter: TypedFilter = TypedFilter()
    format: Format = Format.JSONL
    reason: Reason


async def reviewer_of(auth: Authenticator, request: Request) -> Attribution:
    caller = await auth.caller(request)
    caller.require(Role.REVIEWER)
    return caller.attribution


def audit_routes(auth: Authenticator, inquiries: Inquiries) -> APIRouter:
    router, audit = APIRouter(tags=["audit"]), inquiries.audit
    reviewer = Depends(partial(reviewer_of, auth))

    @router.get("/api/audit")
    async def read_in_order(
        who: Annotated[Attribution, reviewer],
        trace_id: Annotated[str | None, Query(alias="traceId", pattern=f"^{ID_PATTERN}$")] = None,
        after: Annotated[int, Query(ge=0, le=NO_SEQ)] = 0,
        limit: Annotated[int, Query(ge=1, le=1000)] = 200,
    ) -> JsonObject:
        typed = TypedFilter(trace_id=trace_id)
        found = await search(audit, typed, limit + 1, after=after)
        await inquiries.search(who, typed)
        return {"records": [r.to_json() for r in found[:limit]], "hasMore": len(found) > limit}

    @router.post("/api/audit/search")
    async def find(who: Annotated[Attribution, reviewer], body: Search) -> JsonObject:
        """The newest first. A POST, because the filter may hold an RRN."""
        wanted, limit = await inquiries.search(who, body.filter), body.limit
        found = await search(audit, wanted, limit + 1, before=body.before, newest_first=True)
        page = {"records": [r.to_json() for r in found[:limit]], "hasMore": len(found) > limit}
        overview = await audit.database.read(partial(_overview, wanted)) if body.overview else {}
        return {"filter": wanted.to_json()} | page | overview

    @router.post("/api/audit/export")
    async def export(
        who: Annotated[Attribution, reviewer], body: ExportRequest
    ) -> StreamingResponse:
        planned = await inquiries.export(who, body.filter, body.format, body.reason)
        name = f"audit-{datetime.now(KST):%Y%m%d-%H%M%S}.{body.format}"
        headers = {
            "content-disposition": f'attachment; filename="{name}"',
            "x-total-records": str(planned.records),
        }
        return StreamingResponse(planned.chunks(), 200, headers, _MEDIA_TYPES[body.format])

    return router


def _overview(wanted: Filter, db: sa.Connection) -> JsonObject:
    return {
        "charts": charts(db, wanted, datetime.now(KST)).to_json(),
        "flags": [flag.to_json() for flag in flags(db, wanted, wanted.principal)],
        "summary": summarise(db, wanted).to_json() if wanted.subject else None,
    }
