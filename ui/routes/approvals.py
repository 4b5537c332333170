"""The approver's inbox."""

import hashlib
from typing import Annotated

from fastapi import APIRouter, Depends
from redis.asyncio import Redis

from gateway.approvals.store import ApprovalStore
from gateway.auth import RateLimit
from hub_core.principal import Principal
from hub_core.tokens import TokenGrammar
from ui.pages import Pages
from ui.places import APPROVALS
from ui.sessions import BrowserSessions

# A page asks 30 times a minute.
_PULSES_PER_MINUTE = 600


def approvals_page_routes(
    pages: Pages,
    sessions: BrowserSessions,
    redis: Redis,
    store: ApprovalStore,
    grammar: TokenGrammar,
) -> APIRouter:
    router, pulses = APIRouter(), RateLimit(redis, _PULSES_PER_MINUTE)
    pages.serve(router, APPROVALS, lambda viewer: {"grammar": grammar})

    @router.get("/ui/approvals/pulse")
    async def pulse(person: Annotated[Principal, Depends(sessions.person)]) -> dict[str, str]:
        """Changes when the inbox does, which the page then fetches."""
        # Counted under another name, so that watching never uses up the person's own requests.
        await pulses.count(Principal(id=f"inbox/{person.id}"))
        waiting = [(a.id, a.status) for a in await store.waiting() if a.concerns(person)]
        return {"pulse": hashlib.sha256(repr(waiting).encode()).hexdigest()}

    return router
