"""Browser sessions, their cookies, and starting and ending them on the record.

A session has two secrets. One is an HttpOnly cookie, which scripts cannot read. The other, the
proof, is kept in the page's own storage and sent as a header with every API request. Browsers send
a cookie to every port of a host, and with requests that other pages cause, so the cookie alone
opens an empty page and nothing more.
"""

import hmac
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal, Protocol

from fastapi import Request, Response
from redis.asyncio import Redis

from gateway.auth.directory import Directory
from gateway.auth.sign_in_log import SignInLog
from gateway.config import SessionConfig
from gateway.policy.switches import KillSwitches
from hub_core.caller import Attribution, Caller
from hub_core.errors import ForbiddenError, UnauthenticatedError
from hub_core.masked import Masked
from hub_core.principal import Principal
from hub_core.stores.redis import fail_closed
from hub_core.web.middleware import address_of, trace_of
from hub_core.wire import WireModel


@dataclass(frozen=True)
class SecretCookie:
    name: str
    https: bool
    """The hub is published over https, whatever its proxy says."""

    def get(self, request: Request) -> str:
        return request.cookies.get(self._name(request), "")

    def set(self, request: Request, response: Response, value: str) -> None:
        name, secure = self._name(request), self._is_secure(request)
        response.set_cookie(name, value, httponly=True, samesite="strict", secure=secure)

    def delete(self, request: Request, response: Response) -> None:
        name, secure = self._name(request), self._is_secure(request)
        response.delete_cookie(name, httponly=True, samesite="strict", secure=secure)

    def _is_secure(self, request: Request) -> bool:
        return self.https or request.scope["scheme"] == "https"

    def _name(self, request: Request) -> str:
        # The `__Host-` prefix stops a sibling host from setting this cookie.
        name = f"__Host-{self.name}" if self._is_secure(request) else self.name
        # Cookies ignore the port, so two hubs on one host each need a cookie name of their own.
        port = request.headers.get("host", "").rpartition(":")[2]
        return f"{name}-{port}" if port.isascii() and port.isdigit() else name


_LAPSE_KEPT_SECONDS = 24 * 3600

PROOF_HEADER = "x-csrf-token"
_POLLING_HEADER = "x-polling"


class _Session(WireModel):
    person: str
    proof_hash: str
    ends_at: float


@dataclass(frozen=True)
class Lapse:
    """The limit that ended a session."""

    limit: Literal["idle", "longest"]
    minutes: float


class BrowserSessions:
    def __init__(
        self,
        redis: Redis,
        directory: Directory,
        key: bytes,
        config: SessionConfig,
        clock: Callable[[], float],
        *,
        https: bool,
    ) -> None:
        """Hubs share their sessions only if they share `key` and `clock`."""
        self._redis = redis
        self._directory = directory
        self._key = key
        self._config = config
        self._clock = clock
        self._cookie = SecretCookie("axhub-session", https)

    async def viewer_of(self, request: Request) -> Principal | None:
        """Whose page to draw. This checks no CSRF token, so it must guard no record or action."""
        session = await self._load(request)
        return await self._person_in(session) if session else None

    async def principal_of(self, request: Request) -> Principal | None:
        session = await self._load(request)
        if session is None:
            return None
        proof = request.headers.get(PROOF_HEADER, "")
        if not hmac.compare_digest(self._hash(proof), session.proof_hash):
            raise ForbiddenError("CSRF_FAILED", "The request lacks this sign-in's X-CSRF-Token.")
        # A page's own polling must not keep an unattended screen signed in.
        if request.method != "GET" and _POLLING_HEADER not in request.headers:
            with fail_closed("session store"):
                await self._redis.pexpire(self._place_of(request), self._milliseconds(session))
        return await self._person_in(session)

    async def person(self, request: Request) -> Principal:
        """A route dependency for what only a signed-in page may do."""
        if person := await self.principal_of(request):
            return person
        raise UnauthenticatedError("UNAUTHENTICATED", "Sign in first.")

    async def seconds_left(self, request: Request) -> float:
        with fail_closed("session store"):
            return max(int(await self._redis.pttl(self._place_of(request))), 0) / 1000

    async def lapse_of(self, request: Request) -> Lapse | None:
        """Why the browser's session is gone, if it ran out by itself."""
        if not self._cookie.get(request) or await self._load(request):
            return None
        with fail_closed("session store"):
            ends_at = await self._redis.get(_end_of(self._place_of(request)))
        if ends_at is None:
            return None
        if self._clock() < float(ends_at):
            return Lapse("idle", self._config.idle_minutes)
        return Lapse("longest", self._config.max_minutes)

    async def begin(self, person: Principal, request: Request, response: Response) -> str:
        """Replaces the browser's session with a new one, and returns its proof."""
        cookie, proof = secrets.token_urlsafe(32), secrets.token_urlsafe(32)
        ends_at = self._clock() + self._config.max_minutes * 60
        session = _Session(person=person.id, proof_hash=self._hash(proof), ends_at=ends_at)
        place = self._place(cookie)
        with fail_closed("session store"):
            await self._forget(request)
            await self._redis.set(place, session.model_dump_json(), px=self._milliseconds(session))
            kept = int(self._config.max_minutes * 60) + _LAPSE_KEPT_SECONDS
            await self._redis.set(_end_of(place), ends_at, ex=kept)
        self._cookie.set(request, response, cookie)
        return proof

    async def end(self, request: Request, response: Response) -> None:
        with fail_closed("session store"):
            await self._forget(request)
        self._cookie.delete(request, response)

    async def _forget(self, request: Request) -> None:
        # One at a time, as a cluster keeps them on different nodes.
        for key in (place := self._place_of(request), _end_of(place)):
            await self._redis.delete(key)

    async def _load(self, request: Request) -> _Session | None:
        if not self._cookie.get(request):
            return None
        with fail_closed("session store"):
            stored = await self._redis.get(self._place_of(request))
        return _Session.model_validate_json(stored) if stored else None

    async def _person_in(self, session: _Session) -> Principal | None:
        person = await self._directory.find(session.person)
        return person if person and person.is_person else None

    def _milliseconds(self, session: _Session) -> int:
        left = session.ends_at - self._clock()
        return max(1, int(min(self._config.idle_minutes * 60, left) * 1e3))

    def _place_of(self, request: Request) -> str:
        return self._place(self._cookie.get(request))

    def _place(self, cookie: str) -> str:
        return f"axhub:session:{self._hash(cookie)}"

    def _hash(self, secret: str) -> str:
        return hmac.new(self._key, secret.encode(), "sha256").hexdigest()


def _end_of(place: str) -> str:
    """A key that outlives its session, so that expiry can be told apart from signing out."""
    return place.replace("session", "session-end", 1)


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
class SignInService:
    sessions: BrowserSessions
    switches: KillSwitches
    log: SignInLog
    flow: ProviderFlow | None

    async def let_in(
        self, person: Principal, method: Masked, request: Request, response: Response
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
        # The session ends before the record is written, so a broken log keeps nobody signed in.
        await self.sessions.end(request, response)
        try:
            await erase(Caller(person, trace_of(request), address_of(request)))
        finally:
            await self.log.signed_out(request, person.id)
