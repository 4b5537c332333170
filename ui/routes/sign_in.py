"""Signing in with the link of `axhub up`, changing demo person, and signing out."""

import hmac

from fastapi import APIRouter, Depends, Request, Response

from hub_core.errors import NotFoundError, UnauthenticatedError
from hub_core.wire import StrictModel
from ui.demo import Demo
from ui.sessions import BrowserSessions


class Link(StrictModel):
    secret: str


class Switch(StrictModel):
    person: str


def demo_sign_in_routes(sessions: BrowserSessions, demo: Demo) -> APIRouter:
    router = APIRouter(prefix="/ui/demo")

    @router.post("/sign-in")
    async def sign_in(link: Link, request: Request, response: Response) -> dict[str, str]:
        if not hmac.compare_digest(link.secret.encode(), demo.secret.encode()):
            raise UnauthenticatedError("LINK_STALE", "Open the link that `axhub up` printed last.")
        first = next(iter(demo.people.values()))
        return {"proof": await sessions.begin(first, request, response)}

    @router.post("/switch", dependencies=[Depends(sessions.person)])
    async def switch(wanted: Switch, request: Request, response: Response) -> dict[str, str]:
        if wanted.person not in demo.people:
            raise NotFoundError("PERSON_NOT_FOUND", "There is no demo person of that name.")
        return {"proof": await sessions.begin(demo.people[wanted.person], request, response)}

    return router


def sign_out_routes(sessions: BrowserSessions) -> APIRouter:
    router = APIRouter(prefix="/ui")

    @router.post("/sign-out", dependencies=[Depends(sessions.person)])
    async def sign_out(request: Request, response: Response) -> dict[str, str]:
        await sessions.end(request, response)
        return {"status": "signed_out"}

    return router
