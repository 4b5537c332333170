"""Searching and exporting the audit log, for reviewers."""

from datetime import datetime
from functools import partial
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from audit_log.events import AuditRecord
from audit_log.export import Format
from audit_log.flags import Flag, flags
from audit_log.periods import KST, NO_SEQ
from audit_log.search import Filter, search
from audit_log.statistics import Charts, charts
from audit_log.summary import Summary, summarise
from gateway.auth import Authenticator
from gateway.review.inquiries import Inquiries, Reason, TypedFilter
from hub_core.caller import Attribution
from hub_core.principal import Role
from hub_core.trace import ID_PATTERN
from hub_core.web.described import download, errors
from hub_core.wire import JsonObject, StrictModel, WireModel

_MEDIA_TYPES = {Format.CSV: "text/csv", Format.JSONL: "application/x-ndjson"}
_TOTAL = "x-total-records"
_FILE = download(*_MEDIA_TYPES.values(), **{_TOTAL: {"schema": {"type": "integer"}}})


class Search(StrictModel):
    filter: TypedFilter = TypedFilter()
    before: int = Field(default=NO_SEQ, ge=0, le=NO_SEQ)
    limit: int = Field(default=50, ge=1, le=1000)
    overview: bool = False


class ExportRequest(StrictModel):
    filter: TypedFilter = TypedFilter()
    format: Format = Format.JSONL
    reason: Reason


class RecordPage(WireModel):
    records: list[AuditRecord]
    has_more: bool


class Found(RecordPage):
    """`charts` and `flags` come with `overview`, and so does `summary` for one customer."""

    filter: Filter
    charts: Charts | None = None
    flags: list[Flag] | None = None
    summary: Summary | None = None


async def reviewer_of(auth: Authenticator, request: Request) -> Attribution:
    caller = await auth.caller(request)
    caller.require(Role.REVIEWER)
    return caller.attribution


def audit_routes(auth: Authenticator, inquiries: Inquiries) -> APIRouter:
    router, audit = APIRouter(tags=["audit"]), inquiries.audit
    reviewer = Depends(partial(reviewer_of, auth))

    @router.get("/api/audit", response_model_exclude_none=True, responses=errors(409))
    async def list_audit_records(
        who: Annotated[Attribution, reviewer],
        trace_id: Annotated[str | None, Query(alias="traceId", pattern=f"^{ID_PATTERN}$")] = None,
        after: Annotated[int, Query(ge=0, le=NO_SEQ)] = 0,
        limit: Annotated[int, Query(ge=1, le=1000)] = 200,
    ) -> RecordPage:
        """Records in order of `seq`."""
        typed = TypedFilter(trace_id=trace_id)
        found = await search(audit, typed, limit + 1, after=after)
        await inquiries.search(who, typed)
        return RecordPage(records=found[:limit], has_more=len(found) > limit)

    @router.post("/api/audit/search", response_model_exclude_none=True, responses=errors(409))
    async def search_audit(who: Annotated[Attribution, reviewer], body: Search) -> Found:
        """The newest first. A POST, because the filter may hold an RRN."""
        wanted, limit = await inquiries.search(who, body.filter), body.limit
        found = await search(audit, wanted, limit + 1, before=body.before, newest_first=True)
        overview = await audit.database.read(partial(_overview, wanted)) if body.overview else {}
        return Found(filter=wanted, records=found[:limit], has_more=len(found) > limit, **overview)

    @router.post("/api/audit/export", response_class=Response, responses=_FILE)
    async def export_audit(
        who: Annotated[Attribution, reviewer], body: ExportRequest
    ) -> StreamingResponse:
        """The matching records as a file. The export is itself recorded."""
        planned = await inquiries.export(who, body.filter, body.format, body.reason)
        name = f"audit-{datetime.now(KST):%Y%m%d-%H%M%S}.{body.format}"
        headers = {
            "content-disposition": f'attachment; filename="{name}"',
            _TOTAL: str(planned.records),
        }
        return StreamingResponse(planned.chunks(), 200, headers, _MEDIA_TYPES[body.format])

    return router


def _overview(wanted: Filter, db: sa.Connection) -> JsonObject:
    return {
        "charts": charts(db, wanted, datetime.now(KST)),
        "flags": flags(db, wanted, wanted.principal),
        "summary": summarise(db, wanted) if wanted.subject else None,
    }
