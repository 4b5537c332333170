"""Signing in with the link of `axhub up`, and changing demo person."""

import hmac

from fastapi import APIRouter, Depends, Request, Response

from hub_core.errors import NotFoundError, UnauthenticatedError
from hub_core.principal import Principal
from hub_core.wire import StrictModel
from ui.demo import Demo
from ui.entrance import Entrance


class Link(StrictModel):
    secret: str


class Switch(StrictModel):
    person: str


def demo_sign_in_routes(entrance: Entrance, demo: Demo) -> APIRouter:
    router = APIRouter(prefix="/ui/demo")

    async def demo_person(request: Request) -> None:
        # Someone who came in by OIDC has not shown the link.
        if (await entrance.sessions.person(request)).id not in demo.people:
            raise _stale_link()

    async def first_person() -> Principal:
        """One who is switched on, or the link could lock out the admin who would undo that."""
        people = list(demo.people.values())
        return next(iter([p for p in people if not await entrance.switches.is_off(p)]), people[0])

    @router.post("/sign-in")
    async def sign_in(link: Link, request: Request, response: Response) -> dict[str, str]:
        async with entrance.log.refusals(request, "demo-link"):
            if not hmac.compare_digest(link.secret.encode(), demo.secret.encode()):
                raise _stale_link()
        person = await first_person()
        return {"proof": await entrance.let_in(person, "demo-link", request, response)}

    @router.post("/switch", dependencies=[Depends(demo_person)])
    async def switch(wanted: Switch, request: Request, response: Response) -> dict[str, str]:
        if (person := demo.people.get(wanted.person)) is None:
            raise NotFoundError("PERSON_NOT_FOUND", "There is no demo person of that name.")
        return {"proof": await entrance.let_in(person, "demo-switch", request, response)}

    return router


def _stale_link() -> UnauthenticatedError:
    return UnauthenticatedError("LINK_STALE", "Open the link that `axhub up` printed last.")
