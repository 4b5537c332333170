"""The audit log's status, verification, redaction and sign-off, for reviewers."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import datetime
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Response
from pydantic import BaseModel, Field, RootModel
from sse_starlette import EventSourceResponse

from audit_log.periods import Moment, Period
from audit_log.search import names_in
from audit_log.standing import Standing
from audit_log.verification import Progress, Verdict
from gateway.auth import Authenticator
from gateway.review.inquiries import Reason
from gateway.review.upkeep import Upkeep
from gateway.routes.audit import reviewer_of
from hub_core.caller import Attribution
from hub_core.errors import HubError
from hub_core.web.described import ErrorDetail, Responses, named_frames, stream_of
from hub_core.wire import JsonObject, StrictModel, WireModel

_MOST_NAMES = 500
_PROGRESS_SECONDS = 0.25
_PING_SECONDS = 5

_Work = Callable[[Progress], Awaitable[JsonObject]]


class Redaction(StrictModel):
    kind: str
    value: str = Field(max_length=300, repr=False)
    reason: Reason


class SignOff(Period):
    since: Moment
    until: Moment
    note: Reason


class AuditStatus(Standing):
    principals: list[str]
    tools: list[str]


class LastVerification(WireModel):
    seq: int
    code: str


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


def audit_upkeep_routes(auth: Authenticator, upkeep: Upkeep) -> APIRouter:
    router = APIRouter(prefix="/api/audit", tags=["audit"])
    reviewer = Depends(partial(reviewer_of, auth))

    @router.get("/status", dependencies=[reviewer], response_model_exclude_none=True)
    async def read_audit_status() -> AuditStatus:
        """The log's length, its last verification and sign-offs, and the names in it."""
        names = await upkeep.audit.database.read(
            lambda db: {f"{one}s": names_in(db, one, _MOST_NAMES) for one in ("principal", "tool")}
        )
        return AuditStatus(**dict(await upkeep.standing()), **names)

    @router.post("/verify", response_class=Response, responses=_VERIFYING)
    async def verify_audit(who: Annotated[Attribution, reviewer]) -> EventSourceResponse:
        """Checks the whole chain. `result` or `error` ends the stream."""

        async def work(progress: Progress) -> JsonObject:
            return (await upkeep.verify(who, progress)).to_json()

        return _streamed(work)

    @router.post("/redact", response_class=Response, responses=_REDACTING)
    async def redact_value(
        who: Annotated[Attribution, reviewer], body: Redaction
    ) -> EventSourceResponse:
        """Removes a missed value from stored texts. `result` or `error` ends the stream."""
        redactor = upkeep.redactor(body.kind, body.value)
        return _streamed(lambda _: upkeep.redact(who, redactor, body.reason))

    @router.post("/sign-off", response_model=SignedOff)
    async def sign_off_audit(who: Annotated[Attribution, reviewer], body: SignOff) -> JsonObject:
        """Records that you have reviewed a period."""
        return await upkeep.sign_off(who, body.since, body.until, body.note)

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
