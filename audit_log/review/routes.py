"""The audit log's routes, for reviewers."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import datetime
from functools import partial
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field, RootModel
from sse_starlette import EventSourceResponse

from audit_log.chain import NO_SEQ, Chain
from audit_log.charts import Charts, charts
from audit_log.conditions import KST, Moment, Period
from audit_log.export import Format
from audit_log.flags import Flag, flags
from audit_log.log import AuditLog
from audit_log.reading import Entry
from audit_log.review.service import (
    AuditMaintenance,
    AuditQueries,
    CustomerReport,
    Masker,
    Reason,
    ReportRequest,
    TypedFilter,
)
from audit_log.search import Filter, names_in, search, unknown_names
from audit_log.status import LastVerification, LogStatus
from audit_log.summary import Summary, summarise
from audit_log.verification import Progress, Verdict
from hub_core.caller import Attribution
from hub_core.errors import HubError
from hub_core.stores.database import Database
from hub_core.trace import ID_PATTERN
from hub_core.web.described import ErrorDetail, Responses, download, named_frames, stream_of
from hub_core.wire import JsonObject, StrictModel, WireModel

_MEDIA_TYPES = {Format.CSV: "text/csv", Format.JSONL: "application/x-ndjson"}
_TOTAL = "x-total-records"
_FILE = download(*_MEDIA_TYPES.values(), **{_TOTAL: {"schema": {"type": "integer"}}})
_MOST_NAMES = 500
_PROGRESS_SECONDS = 0.25
_PING_SECONDS = 5

_Work = Callable[[Progress], Awaitable[JsonObject]]
ReviewerOf = Callable[[Request], Awaitable[Attribution]]
"""Authenticates a request, and raises unless its caller is a reviewer."""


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
    records: list[Entry]
    has_more: bool


class Found(RecordPage):
    """The fields after `filter` come with `overview`, and `summary` only for one customer."""

    filter: Filter
    charts: Charts | None = None
    flags: list[Flag] | None = None
    summary: Summary | None = None
    unknown_names: list[str] | None = None
    """The filter's fields that name a person or tool that the log does not hold."""


def audit_routes(
    reviewer_of: ReviewerOf, queries: AuditQueries, audit: AuditLog, database: Database
) -> APIRouter:
    router = APIRouter(tags=["audit"])
    reviewer = Depends(reviewer_of)

    @router.get("/api/audit", response_model_exclude_none=True)
    async def list_audit_records(
        who: Annotated[Attribution, reviewer],
        trace_id: Annotated[str | None, Query(alias="traceId", pattern=f"^{ID_PATTERN}$")] = None,
        after: Annotated[int, Query(ge=0, le=NO_SEQ)] = 0,
        limit: Annotated[int, Query(ge=1, le=1000)] = 200,
    ) -> RecordPage:
        """Records in order of `seq`."""
        typed = TypedFilter(trace_id=trace_id)
        found = await search(audit, typed, limit + 1, after=after)
        await queries.search(who, typed)
        return RecordPage(records=found[:limit], has_more=len(found) > limit)

    @router.post("/api/audit/search", response_model_exclude_none=True)
    async def search_audit(who: Annotated[Attribution, reviewer], body: Search) -> Found:
        """The newest first. A POST, because the filter may hold an RRN."""
        wanted, limit = await queries.search(who, body.filter), body.limit
        found = await search(audit, wanted, limit + 1, before=body.before, newest_first=True)
        overview = (
            await database.read(partial(_overview, wanted, audit.chain)) if body.overview else {}
        )
        return Found(filter=wanted, records=found[:limit], has_more=len(found) > limit, **overview)

    @router.post("/api/audit/report", response_model_exclude_none=True)
    async def report_on_customer(
        who: Annotated[Attribution, reviewer], body: ReportRequest
    ) -> CustomerReport:
        """Who saw one customer's data in a period, and what the log cannot say of that."""
        return await queries.report(who, body)

    @router.post("/api/audit/export", response_class=Response, responses=_FILE)
    async def export_audit(
        who: Annotated[Attribution, reviewer], body: ExportRequest
    ) -> StreamingResponse:
        """The matching records as a file. The export is itself recorded."""
        planned = await queries.export(who, body.filter, body.format, body.reason)
        name = f"audit-{datetime.now(KST):%Y%m%d-%H%M%S}.{body.format}"
        headers = {
            "content-disposition": f'attachment; filename="{name}"',
            _TOTAL: str(planned.records),
        }
        return StreamingResponse(
            queries.send(who, planned), 200, headers, _MEDIA_TYPES[body.format]
        )

    return router


def _overview(wanted: Filter, chain: Chain, db: sa.Connection) -> JsonObject:
    return {
        "charts": charts(db, wanted, datetime.now(KST)),
        "flags": flags(db, wanted, wanted.principal),
        "summary": summarise(db, chain, wanted) if wanted.subject else None,
        "unknown_names": unknown_names(db, wanted),
    }


class Redaction(StrictModel):
    kind: str
    value: str = Field(max_length=300, repr=False)
    reason: Reason


class SignOff(Period):
    since: Moment
    until: Moment
    note: Reason


class AuditStatus(LogStatus):
    principals: list[str]
    tools: list[str]


class SignedOff(WireModel):
    since: datetime
    until: datetime
    records: int
    flags: dict[str, int]
    verification: LastVerification | None


class Reached(WireModel):
    done: int
    total: int


class Redacted(RootModel[dict[str, int]]):
    """How many texts changed, by store."""


def _reports(work: str, **events: type[BaseModel]) -> Responses:
    return stream_of(*named_frames(work, events | {"error": ErrorDetail}))


_VERIFYING = _reports("Verify", progress=Reached, result=Verdict)
_REDACTING = _reports("Redact", result=Redacted)


def audit_maintenance_routes(
    reviewer_of: ReviewerOf, maintenance: AuditMaintenance, masker: Masker, database: Database
) -> APIRouter:
    router = APIRouter(prefix="/api/audit", tags=["audit"])
    reviewer = Depends(reviewer_of)

    @router.get("/status", dependencies=[reviewer], response_model_exclude_none=True)
    async def read_audit_status() -> AuditStatus:
        """The log's length, its last verification and sign-offs, and the names in it."""
        names = await database.read(
            lambda db: {f"{one}s": names_in(db, one, _MOST_NAMES) for one in ("principal", "tool")}
        )
        return AuditStatus.model_validate(dict(await maintenance.log_status()) | names)

    @router.post("/verify", response_class=Response, responses=_VERIFYING)
    async def verify_audit(who: Annotated[Attribution, reviewer]) -> EventSourceResponse:
        """Checks the whole chain. `result` or `error` ends the stream."""

        async def work(progress: Progress) -> JsonObject:
            return (await maintenance.verify(who, progress)).to_json()

        return _streamed(work)

    @router.post("/redact", response_class=Response, responses=_REDACTING)
    async def redact_value(
        who: Annotated[Attribution, reviewer], body: Redaction
    ) -> EventSourceResponse:
        """Removes a missed value from stored texts. `result` or `error` ends the stream."""
        redactor = masker.redactor(body.kind, body.value)
        return _streamed(lambda _: maintenance.redact(who, redactor, body.reason))

    @router.post("/sign-off", response_model=SignedOff)
    async def sign_off_audit(who: Annotated[Attribution, reviewer], body: SignOff) -> JsonObject:
        """Records that you have reviewed a period."""
        return await maintenance.sign_off(who, body.since, body.until, body.note)

    return router


def _streamed(work: _Work) -> EventSourceResponse:
    return EventSourceResponse(_reported(work), ping=_PING_SECONDS, sep="\n")


async def _reported(work: _Work) -> AsyncIterator[dict[str, str]]:
    """Work that can take minutes, as events: `progress`, then `result` or `error`."""
    reached: dict[str, int] = {}
    task = asyncio.ensure_future(work(lambda done, total: reached.update(done=done, total=total)))
    try:
        while not task.done():
            await asyncio.wait([task], timeout=_PROGRESS_SECONDS)
            if reached:
                yield _event("progress", reached.copy())
        yield _event("result", task.result())
    except HubError as error:
        yield _event("error", {"code": error.code, "message": error.message})
    finally:
        task.cancel()


def _event(name: str, data: JsonObject) -> dict[str, str]:
    return {"event": name, "data": json.dumps(data)}
