"""The chat page, and the Markdown parsing that it asks for while an answer streams."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Response
from fastapi.responses import JSONResponse
from pydantic import Field
from redis.asyncio import Redis

from gateway.auth.authenticator import RateLimit
from hub_core.limits import Limits
from hub_core.principal import Principal
from hub_core.stores.pipelining import Pipeliner
from hub_core.tokens import TokenGrammar
from hub_core.wire import StrictModel
from ui.markdown import Markdown
from ui.pages import CHAT, Pages, Starter
from ui.sessions import BrowserSessions

# A page asks at most 400 times a minute. Past either limit it shows the answer as plain text.
_PARSES_PER_MINUTE = 1200
_MAX_MARKDOWN_CHARS = 32_000


@dataclass(frozen=True)
class ChatFacts:
    llm: str | None
    """The model that answers, or None if the keyword planner does."""
    grammar: TokenGrammar
    reads_health: bool
    """Whether the model gets health details whole, in place of their tokens."""
    limits: Limits


class Source(StrictModel):
    text: str = Field(max_length=_MAX_MARKDOWN_CHARS)


def chat_page_routes(
    pages: Pages,
    sessions: BrowserSessions,
    redis: Redis,
    facts: ChatFacts,
    starters: Sequence[Starter],
) -> APIRouter:
    router, markdown = APIRouter(), Markdown()
    parses = RateLimit(Pipeliner(redis), _PARSES_PER_MINUTE)

    limits = {
        "maxMessageChars": facts.limits.max_message_chars,
        "maxFileBytes": facts.limits.max_file_bytes,
        "maxFiles": facts.limits.max_attachments_per_message,
    }

    def values(viewer: Principal) -> dict[str, object]:
        offered = [one.worded_for(viewer) for one in starters if one.suits(viewer)]
        return {"facts": facts, "starters": offered, "limits": limits}

    pages.serve(router, CHAT, values)

    @router.post("/ui/markdown")
    async def parse(
        person: Annotated[Principal, Depends(sessions.person)], source: Source
    ) -> Response:
        # A separate counter, so that rendering never uses up the person's request limit.
        await parses.count(Principal(id=f"markdown/{person.id}"))
        return JSONResponse({"steps": await asyncio.to_thread(markdown.steps, source.text)})

    return router
