"""Signed-in browsers.

A session has two secrets. One is an HttpOnly cookie, which scripts cannot read. The other, the
proof, is kept in the page's own storage and sent as a header with every API request. Browsers send
a cookie to every port of a host, and with requests that other pages cause, so the cookie alone
opens an empty page and nothing more.
"""

import hmac
import secrets
from collections.abc import Mapping
from datetime import timedelta

from fastapi import Request, Response
from redis.asyncio import Redis

from hub_core.errors import ForbiddenError, UnauthenticatedError
from hub_core.principal import Principal
from hub_core.redis_store import fail_closed
from hub_core.wire import WireModel

PROOF_HEADER = "x-csrf-token"
_LIFETIME = timedelta(hours=12)


class _Session(WireModel):
    person: str
    proof_hash: str


class BrowserSessions:
    def __init__(self, redis: Redis, people: Mapping[str, Principal], key: str) -> None:
        """Hubs share their sessions only if they share `key`."""
        self._redis = redis
        self._people = people
        self._key = key.encode()

    async def viewer_of(self, request: Request) -> Principal | None:
        """Whose page to draw. It takes no proof, so it must not guard any record or action."""
        session = await self._load(request)
        return self._people.get(session.person) if session else None

    async def principal_of(self, request: Request) -> Principal | None:
        session = await self._load(request)
        if session is None:
            return None
        proof = request.headers.get(PROOF_HEADER, "")
        if not hmac.compare_digest(self._hash(proof), session.proof_hash):
            raise ForbiddenError("CSRF_FAILED", "The request lacks this sign-in's X-CSRF-Token.")
        return self._people.get(session.person)

    async def person(self, request: Request) -> Principal:
        """A route dependency for what only a signed-in page may do."""
        if person := await self.principal_of(request):
            return person
        raise UnauthenticatedError("UNAUTHENTICATED", "Sign in first.")

    async def begin(self, person: Principal, request: Request, response: Response) -> str:
        """Replaces the browser's session with a new one, and returns its proof."""
        cookie, proof = secrets.token_urlsafe(32), secrets.token_urlsafe(32)
        session = _Session(person=person.id, proof_hash=self._hash(proof))
        with fail_closed("vault"):
            await self._redis.delete(self._place(_cookie(request)))
            await self._redis.set(self._place(cookie), session.model_dump_json(), ex=_LIFETIME)
        secure = request.url.scheme == "https"
        name = _cookie_name(request)
        response.set_cookie(name, cookie, httponly=True, samesite="strict", secure=secure)
        return proof

    async def end(self, request: Request, response: Response) -> None:
        with fail_closed("vault"):
            await self._redis.delete(self._place(_cookie(request)))
        response.delete_cookie(_cookie_name(request), httponly=True, samesite="strict")

    async def _load(self, request: Request) -> _Session | None:
        if not (cookie := _cookie(request)):
            return None
        with fail_closed("vault"):
            stored = await self._redis.get(self._place(cookie))
        return _Session.model_validate_json(stored) if stored else None

    def _place(self, cookie: str) -> str:
        return f"axhub:session:{self._hash(cookie)}"

    def _hash(self, secret: str) -> str:
        return hmac.new(self._key, secret.encode(), "sha256").hexdigest()


def _cookie_name(request: Request) -> str:
    # With one name, two hubs on one host would sign each other's users out.
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"axhub-session-{port}" if port.isascii() and port.isdigit() else "axhub-session"


def _cookie(request: Request) -> str:
    return request.cookies.get(_cookie_name(request), "")
