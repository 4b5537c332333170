"""Tokens for agents that run their own LLM, and call tools with them over MCP or REST."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request
from pydantic import Field

from audit_log.events import Action, AuditEvent
from gateway.auth import Authenticator, relies_on_session
from hub_core.caller import Caller
from hub_core.masked import Masked
from hub_core.web.described import errors
from hub_core.wire import StrictModel, WireModel
from orchestrator.chat import Chat
from pii_gateway.masker import Masker


class Tokenising(StrictModel):
    text: str
    conversation_id: str | None = None
    typed: bool = Field(
        True, description="False for text that the user did not write. No tool takes its tokens."
    )
    question: str = Field("", max_length=2000, description="What the user is answering.")


class TokenView(WireModel):
    token: str
    kind: str


class TokenisedText(WireModel):
    conversation_id: str
    text: Masked
    tokens: list[TokenView]


def tokenize_routes(auth: Authenticator, chat: Chat) -> APIRouter:
    router, services = APIRouter(tags=["tools"]), chat.services

    @router.post("/api/pii/tokenize", responses=errors(404))
    async def tokenize(
        caller: Annotated[Caller, Depends(auth.caller)], body: Tokenising, request: Request
    ) -> TokenisedText:
        """Replaces personal data with tokens that your tool calls in this conversation can use."""
        chat.require_short_enough(body.text)
        scope = chat.vault.scope(caller.owner, body.conversation_id)
        if relies_on_session(request):
            # A browser's values, which its sign-out must find.
            await chat.vault.enlist(scope)

        def mask(masker: Masker) -> Masked:
            return masker.typed(body.text, body.question) if body.typed else masker.prose(body.text)

        masked = await services.tokeniser.run(scope, mask)
        found = dict.fromkeys(services.tokeniser.grammar.find(masked.output))
        entries = [masked.held[token] for token in found if token in masked.held]
        event = AuditEvent(
            action=Action.VALUES_TOKENISED,
            conversation_id=scope.conversation,
            tokens=tuple(entry.token for entry in entries),
            subjects=services.gateway.judge.references.among(entries) or None,
        )
        await services.audit.record(caller.attribution, event)
        tokens = [TokenView(token=entry.token, kind=entry.kind) for entry in entries]
        return TokenisedText(conversation_id=scope.conversation, text=masked.output, tokens=tokens)

    return router
