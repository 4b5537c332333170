"""Reveals one value. Everything travels in bodies, which no access log or history keeps."""

from typing import Annotated

from fastapi import APIRouter, Depends
from pydantic import Field

from gateway.auth import Authenticator
from gateway.reveal import Reveals
from hub_core.caller import Caller
from hub_core.errors import BadRequestError
from hub_core.web.described import errors
from hub_core.wire import StrictModel, WireModel


class RevealRequest(StrictModel):
    token: str
    conversation_id: str | None = None
    approval_id: str | None = None
    reason: str = Field("", max_length=1000)


class Revealed(WireModel):
    value: str = Field(repr=False)


def reveal_routes(auth: Authenticator, reveals: Reveals) -> APIRouter:
    router = APIRouter(prefix="/api", tags=["reveal"])

    @router.post("/reveal", responses=errors(404, 409))
    async def reveal_value(
        caller: Annotated[Caller, Depends(auth.caller)], body: RevealRequest
    ) -> Revealed:
        """Shows one whole value of a conversation or an approval, on the record."""
        match body.conversation_id, body.approval_id:
            case str(conversation), None:
                value = await reveals.in_conversation(caller, conversation, body.token, body.reason)
            case None, str(approval):
                value = await reveals.in_approval(caller, approval, body.token, body.reason)
            case _:
                reason = "Give either a `conversationId` or an `approvalId`."
                raise BadRequestError("INVALID_REQUEST", reason)
        return Revealed(value=value)

    return router
