"""Signing in and out: with a key, as a demo person, or at the identity provider.

The provider sends the browser back to a page, whose script posts the code here. That request is the
hub's own, so it carries a SameSite=Strict cookie, and its reply can hand the page its proof.
"""

import hmac
import re
import secrets
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from pydantic import StringConstraints

from gateway.auth.sign_in_log import attribution_of
from hub_core.errors import NotFoundError, UnauthenticatedError, UnavailableError
from hub_core.masked import masked
from hub_core.principal import Principal
from hub_core.wire import StrictModel
from ui.pages import Demo, Pages
from ui.sessions import Erase, ProviderFlow, SecretCookie, SignInService

_OWN_PATH = re.compile(
    r"(?!/sign-in)(/[a-z][a-z0-9._-]{0,63}){1,4}(\?[\w=&.:%+-]{1,500})?", re.ASCII
)


def own_path(wanted: str) -> str:
    """Where to go after signing in: always a page of this hub."""
    return wanted if _OWN_PATH.fullmatch(wanted) else "/"


def sign_in_routes(pages: Pages, sign_in_service: SignInService, erase: Erase) -> APIRouter:
    router, sessions, flow = APIRouter(), sign_in_service.sessions, sign_in_service.flow

    @router.get("/sign-in")
    @router.get("/sign-in/callback")
    async def page(request: Request) -> Response:
        wanted = own_path(request.query_params.get("next", ""))
        hub_url, lapse = flow and flow.hub_url, None
        with suppress(UnavailableError):
            lapse = await sessions.lapse_of(request)
        return pages.draw(request, "sign_in.html", hub_url=hub_url, next=wanted, lapse=lapse)

    @router.api_route(
        "/ui/session", methods=["GET", "POST"], dependencies=[Depends(sessions.person)]
    )
    async def time_left(request: Request) -> dict[str, float]:
        """A POST counts as activity."""
        return {"secondsLeft": await sessions.seconds_left(request)}

    @router.post("/ui/sign-out")
    async def sign_out(
        person: Annotated[Principal, Depends(sessions.person)], request: Request, response: Response
    ) -> dict[str, str]:
        await sign_in_service.let_out(person, request, response, erase)
        with suppress(UnavailableError):
            if flow and (url := await flow.sign_out_url()):
                return {"next": url}
        return {"next": "/sign-in"}

    return router


class Link(StrictModel):
    secret: str


class Switch(StrictModel):
    person: str


def demo_sign_in_routes(sign_in_service: SignInService, demo: Demo) -> APIRouter:
    router = APIRouter(prefix="/ui/demo")

    async def demo_person(request: Request) -> None:
        # Only someone who opened the demo link may switch people; an OIDC user has not.
        if (await sign_in_service.sessions.person(request)).id not in demo.people:
            raise _stale_link()

    async def first_person() -> Principal:
        """Skips people who are switched off, or nobody could sign in to switch them back on."""
        people = list(demo.people.values())
        return next(
            iter([p for p in people if not await sign_in_service.switches.is_off(p)]), people[0]
        )

    @router.post("/sign-in")
    async def sign_in(link: Link, request: Request, response: Response) -> dict[str, str]:
        async with sign_in_service.log.refusals(request, masked("demo-link")):
            if not hmac.compare_digest(link.secret.encode(), demo.secret.encode()):
                raise _stale_link()
        person = await first_person()
        return {
            "proof": await sign_in_service.let_in(person, masked("demo-link"), request, response)
        }

    @router.post("/switch", dependencies=[Depends(demo_person)])
    async def switch(wanted: Switch, request: Request, response: Response) -> dict[str, str]:
        if (person := demo.people.get(wanted.person)) is None:
            raise NotFoundError("PERSON_NOT_FOUND", "There is no demo person of that name.")
        return {
            "proof": await sign_in_service.let_in(person, masked("demo-switch"), request, response)
        }

    return router


def _stale_link() -> UnauthenticatedError:
    return UnauthenticatedError("LINK_STALE", "Open the link that `axhub up` printed last.")


Printable = Annotated[str, StringConstraints(pattern="^[ -~]*$", max_length=8192)]


class Start(StrictModel):
    next: str = "/"


class Return(StrictModel):
    state: Printable
    code: Printable


def provider_sign_in_routes(sign_in_service: SignInService, flow: ProviderFlow) -> APIRouter:
    router = APIRouter(prefix="/ui/oidc")
    cookie = SecretCookie("axhub-sign-in", flow.hub_url.startswith("https:"))

    def kept(request: Request) -> tuple[str, str]:
        """The browser's secret, which its tabs share, and the page that it last asked for."""
        found = re.fullmatch("([0-9a-f]{64})(.*)", cookie.get(request))
        return (found[1], own_path(found[2])) if found else (secrets.token_hex(32), "/")

    @router.post("/start")
    async def start(body: Start, request: Request, response: Response) -> dict[str, str]:
        browser, _ = kept(request)
        cookie.set(request, response, browser + own_path(body.next))
        return {"url": await flow.start(browser)}

    @router.post("/finish")
    async def finish(body: Return, request: Request, response: Response) -> dict[str, str]:
        browser, wanted = kept(request)
        async with sign_in_service.log.refusals(request, masked("oidc")):
            person = await flow.finish(browser, body.state, body.code, attribution_of(request))
        proof = await sign_in_service.let_in(person, masked("oidc"), request, response)
        cookie.delete(request, response)
        return {"proof": proof, "next": wanted}

    return router
