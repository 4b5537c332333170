"""Makes an interface slow, fail or drop its connection, for a bounded number of requests."""

import asyncio
from collections.abc import Callable
from typing import Annotated, Literal

from fastapi.responses import JSONResponse, PlainTextResponse, Response
from pydantic import Field
from starlette.types import Receive, Scope, Send

from hub_core.wire import JsonObject, StrictModel


class Fault(StrictModel):
    interface_id: str
    kind: Literal["slow", "fail", "drop"]
    count: Annotated[int, Field(ge=1, le=1000)] = 1
    """How many more requests it affects."""
    seconds: Annotated[float, Field(gt=0, le=60)] = 10
    """The delay of `slow`."""
    after_effect: bool = False
    """The request is carried out first, so a write has taken effect when the fault strikes."""


class _Dropped(Response):
    """Promises a body and sends none, which makes the server close the connection."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = [(b"content-length", b"1")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})


class Faults:
    """At most one for each interface."""

    def __init__(self) -> None:
        self.pending: dict[str, Fault] = {}

    async def respond(self, interface_id: str, carry_out: Callable[[], JsonObject]) -> Response:
        fault = self.pending.pop(interface_id, None)
        if fault is None:
            return JSONResponse(carry_out())
        if fault.count > 1:
            self.pending[interface_id] = fault.model_copy(update={"count": fault.count - 1})
        reply = carry_out() if fault.after_effect else None
        if fault.kind == "slow":
            await asyncio.sleep(fault.seconds)
            return JSONResponse(reply or carry_out())
        if fault.kind == "drop":
            return _Dropped()
        if fault.after_effect:
            # A result code would promise that nothing was done.
            return PlainTextResponse("Internal Server Error", status_code=500)
        return JSONResponse({"header": {"resultCode": "E503", "resultMessage": "점검 중입니다."}})
