"""A caller's own conversations: listing them, reading one, and ending them all."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query

from gateway.auth import Authenticator
from hub_core.caller import Caller
from hub_core.wire import WireModel
from orchestrator.chat import Chat
from orchestrator.conversation_reader import CURSOR_PATTERN, ConversationReader
from orchestrator.conversation_views import ConversationPage, ConversationView, MasksView


class EndedAll(WireModel):
    ended: int


def conversation_routes(auth: Authenticator, chat: Chat) -> APIRouter:
    router, reader = APIRouter(prefix="/api/conversations", tags=["chat"]), ConversationReader(chat)

    @router.get("", response_model_exclude_none=True)
    async def list_conversations(
        caller: Annotated[Caller, Depends(auth.caller)],
        before: Annotated[str | None, Query(pattern=CURSOR_PATTERN)] = None,
        limit: Annotated[int, Query(ge=1, le=100)] = 20,
    ) -> ConversationPage:
        """Your own conversations, the most recently used first."""
        return await reader.page(caller, before, limit)

    @router.get("/{conversation_id}", response_model_exclude_none=True)
    async def read_conversation(
        caller: Annotated[Caller, Depends(auth.caller)], conversation_id: str
    ) -> ConversationView:
        """Its messages, with tokens."""
        return await reader.read(caller, conversation_id)

    @router.get("/{conversation_id}/masks", response_model_exclude_none=True)
    async def read_masks(
        caller: Annotated[Caller, Depends(auth.caller)], conversation_id: str
    ) -> MasksView:
        """The display masks of the values that the vault still holds. For people only."""
        return await reader.masks(caller, conversation_id)

    @router.post("/end-all")
    async def end_all_conversations(caller: Annotated[Caller, Depends(auth.caller)]) -> EndedAll:
        """Ends every conversation of yours that can still hold a value."""
        return EndedAll(ended=await chat.end_all(caller))

    return router
