"""Lets a browser in and out, on the record."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol

from fastapi import Request, Response

from gateway.sign_in_log import SignInLog
from gateway.switches import KillSwitches
from hub_core.caller import Attribution, Caller
from hub_core.principal import Principal
from hub_core.web.tracing import address_of, trace_of
from ui.sessions import BrowserSessions

Erase = Callable[[Caller], Awaitable[object]]
"""Erases the values of all of a caller's conversations."""


class ProviderFlow(Protocol):
    """Signing in at an identity provider. `browser` is a secret that one browser holds."""

    @property
    def hub_url(self) -> str: ...

    async def start(self, browser: str) -> str: ...

    async def finish(self, browser: str, state: str, code: str, by: Attribution) -> Principal: ...

    async def sign_out_url(self) -> str | None: ...


@dataclass(frozen=True)
class Entrance:
    sessions: BrowserSessions
    switches: KillSwitches
    log: SignInLog
    flow: ProviderFlow | None

    async def let_in(
        self, person: Principal, method: str, request: Request, response: Response
    ) -> str:
        """Returns the new session's proof."""
        async with self.log.refusals(request, method, person.id):
            await self.switches.require_principal(person)
        if previous := await self.sessions.viewer_of(request):
            await self.log.signed_out(request, previous.id)
        await self.log.signed_in(request, person.id, method)
        return await self.sessions.begin(person, request, response)

    async def let_out(
        self, person: Principal, request: Request, response: Response, erase: Erase
    ) -> None:
        # In this order, a broken audit log cannot keep anyone signed in.
        await self.sessions.end(request, response)
        try:
            await erase(Caller(person, trace_of(request), address_of(request)))
        finally:
            await self.log.signed_out(request, person.id)
