"""Chat over HTTP and server-sent events."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated, Self

from fastapi import APIRouter, Depends
from pydantic import model_validator
from sse_starlette import EventSourceResponse

from gateway.auth import Authenticator
from gateway.tool_group import ToolGroup
from hub_core.caller import Caller
from hub_core.wire import StrictModel
from orchestrator.chat import Chat
from orchestrator.events import Event


class ChatRequest(StrictModel):
    message: str | None = None
    resume: bool = False
    conversation_id: str | None = None
    category_keys: tuple[str, ...] | None = None
    tools: tuple[str, ...] | None = None

    @model_validator(mode="after")
    def _says_what_to_do(self) -> Self:
        if self.resume == (self.message is not None) or (self.resume and not self.conversation_id):
            raise ValueError("give a `message`, or else `resume` with a `conversationId`")
        return self


async def _encoded(events: AsyncGenerator[Event, None]) -> AsyncGenerator[bytes, None]:
    async with aclosing(events):
        async for event in events:
            data = event.model_dump_json(exclude_none=True)
            yield f"event: {event.event}\ndata: {data}\n\n".encode()


def chat_routes(auth: Authenticator, chat: Chat) -> APIRouter:
    router = APIRouter(prefix="/api", tags=["chat"])

    @router.post("/chat")
    async def post_chat(
        caller: Annotated[Caller, Depends(auth.caller)], body: ChatRequest
    ) -> EventSourceResponse:
        group = ToolGroup.of(caller.principal, body.category_keys, body.tools)
        events = await chat.start(caller, group, body.message, body.conversation_id)
        return EventSourceResponse(_encoded(events), sep="\n")

    @router.delete("/conversations/{conversation_id}")
    async def end_conversation(
        caller: Annotated[Caller, Depends(auth.caller)], conversation_id: str
    ) -> dict[str, str]:
        await chat.end(caller, conversation_id)
        return {"status": "ended"}

    return router
