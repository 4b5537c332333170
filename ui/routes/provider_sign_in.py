"""Signing in at the identity provider.

The provider sends the browser back to a page, whose script posts the code here. That request is the
hub's own, so it carries a SameSite=Strict cookie, and its reply can hand the page its proof.
"""

import re
import secrets
from typing import Annotated

from fastapi import APIRouter, Request, Response
from pydantic import StringConstraints

from gateway.sign_in_log import attribution_of
from hub_core.wire import StrictModel
from ui.cookies import SecretCookie
from ui.entrance import Entrance, ProviderFlow
from ui.routes.sign_in import own_path

Printable = Annotated[str, StringConstraints(pattern="^[ -~]*$", max_length=8192)]


class Start(StrictModel):
    next: str = "/"


class Return(StrictModel):
    state: Printable
    code: Printable


def provider_sign_in_routes(entrance: Entrance, flow: ProviderFlow) -> APIRouter:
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
        async with entrance.log.refusals(request, "oidc"):
            person = await flow.finish(browser, body.state, body.code, attribution_of(request))
        proof = await entrance.let_in(person, "oidc", request, response)
        cookie.delete(request, response)
        return {"proof": proof, "next": wanted}

    return router
