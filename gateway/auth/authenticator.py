"""Says who is calling. A request can narrow its rights, and never add to them."""

import math
import time
from typing import Protocol

from fastapi import Request
from limits import RateLimitItemPerMinute
from limits.aio.storage import MemoryStorage
from limits.aio.strategies import MovingWindowRateLimiter

from gateway.auth.directory import Delegate, Directory
from gateway.auth.live import LiveConfig
from gateway.auth.sign_in_log import SignInLog, attribution_of
from gateway.config import PodConfig, hash_key
from gateway.policy.switches import KillSwitches
from hub_core.caller import Attribution, Caller
from hub_core.errors import ForbiddenError, RateLimitedError, StoreFullError, UnauthenticatedError
from hub_core.masked import masked
from hub_core.principal import Principal, Role
from hub_core.stores.pipelining import Pipeliner
from hub_core.stores.redis import fail_closed
from hub_core.web.middleware import address_of, trace_of

ON_BEHALF_OF = masked("on-behalf-of")
_DOTS_IN_A_JWT = 2
_CALLER = "axhub.caller"

# The list holds the times of the latest requests, newest first. If it is full and its oldest entry
# is under a minute old, the script returns the seconds until it lapses; otherwise it counts the
# request. The clock is Redis's, since replicas share the list.
_COUNT_REQUEST = """
local time, most = redis.call('TIME'), tonumber(ARGV[1])
local now = time[1] + time[2] / 1000000
local wait = (redis.call('LINDEX', KEYS[1], most - 1) or 0) + 60 - now
if wait >= 0 then return tostring(wait) end
redis.call('LPUSH', KEYS[1], string.format('%.6f', now))
redis.call('LTRIM', KEYS[1], 0, most - 1)
redis.call('EXPIRE', KEYS[1], 60)
"""


class Sessions(Protocol):
    """Signed-in browsers."""

    async def principal_of(self, request: Request) -> Principal | None: ...


class Tokens(Protocol):
    """The identity provider's access tokens."""

    async def principal_of(
        self, token: str, by: Attribution, mcp_endpoint: str | None
    ) -> Principal: ...


class RateLimit:
    """Counts each principal's requests over the last minute, across all replicas.

    The Redis storage of `limits` cannot be given the hub's client, and its own does not survive
    the loss of a cluster's primary. So `limits` does only the counting in memory.
    """

    def __init__(self, redis: Pipeliner, per_minute: int) -> None:
        self._count_in_redis = redis.register_script(_COUNT_REQUEST)
        self._in_memory = MovingWindowRateLimiter(MemoryStorage())
        self._limit = RateLimitItemPerMinute(per_minute)

    async def count(self, principal: Principal) -> None:
        limit, key = self._limit, f"axhub:limit:{self._limit.amount}:{principal.id}"
        try:
            with fail_closed("rate limiter"):
                wait = await self._count_in_redis([key], [limit.amount])
        except StoreFullError:
            # Ending a conversation must work while Redis is full, so each replica counts alone.
            if await self._in_memory.hit(limit, principal.id):
                return
            window = await self._in_memory.get_window_stats(limit, principal.id)
            wait = window.reset_time - time.time()
        if wait is not None:
            raise RateLimitedError(
                "RATE_LIMITED",
                f"A principal may make at most {limit.amount} requests a minute.",
                retry_after=max(1, math.ceil(float(wait))),
            )


class Authenticator:
    """Identifies a caller by key, token or session.

    Its methods are route dependencies: `Depends(auth.caller)`.
    """

    def __init__(
        self,
        live: LiveConfig,
        directory: Directory,
        rate_limit: RateLimit,
        switches: KillSwitches,
        sessions: Sessions,
        tokens: Tokens | None,
        log: SignInLog,
    ) -> None:
        self._switches = switches
        self.directory = directory
        self._live = live
        self._rate_limit = rate_limit
        self._sessions = sessions
        self._tokens = tokens
        self._log = log

    async def caller(self, request: Request) -> Caller:
        # A request with a large body is asked twice, and must count once towards the rate limit.
        if _CALLER not in request.scope:
            principal = await self._principal_of(request, None)
            request.scope[_CALLER] = await self.admit(request, principal)
        caller: Caller = request.scope[_CALLER]
        return caller

    async def mcp_principal(self, request: Request, endpoint: str) -> Principal:
        """Also takes a person's access token, if it was issued for the endpoint at that path.

        It only says who is calling. `admit` must follow.
        """
        return await self._principal_of(request, endpoint)

    async def admit(self, request: Request, principal: Principal) -> Caller:
        """Counts the request, and checks the switches and whom an agent acts for."""
        await self._rate_limit.count(principal)
        if await self._switches.is_off(principal):
            async with self._log.refusals(request, masked("request"), principal.id):
                await self._switches.require_principal(principal)
        trace, address = trace_of(request), address_of(request)
        if ON_BEHALF_OF not in request.headers:
            return Caller(principal, trace, address)
        async with self._log.refusals(request, ON_BEHALF_OF, principal.id):
            delegate = await self._delegate(principal, request.headers.getlist(ON_BEHALF_OF))
        return Caller(delegate, trace, address, delegate.user.id)

    async def admin(self, request: Request) -> Caller:
        caller = await self.caller(request)
        caller.require(Role.ADMIN)
        return caller

    async def pod(self, request: Request) -> PodConfig:
        pod = self._live.pods_by_key.get(_hash(_bearer(request)))
        if pod is None:
            raise _unauthenticated()
        return pod

    async def _principal_of(self, request: Request, mcp_endpoint: str | None) -> Principal:
        if relies_on_session(request):
            if person := await self._sessions.principal_of(request):
                return person
            raise _unauthenticated()
        key = _bearer(request)
        if principal := self._live.principals_by_key.get(_hash(key)):
            return principal
        async with self._log.refusals(request, masked("bearer")):
            if self._tokens is None or key.count(".") != _DOTS_IN_A_JWT:
                raise _unauthenticated()
            return await self._tokens.principal_of(key, attribution_of(request), mcp_endpoint)

    async def _delegate(self, agent: Principal, named: list[str]) -> Delegate:
        delegate = await self.directory.delegate(agent, named[0]) if len(named) == 1 else None
        # Every cause gets the same refusal, so that an agent cannot find out which user ids exist.
        if delegate is None or await self._switches.is_off(delegate):
            raise ForbiddenError("ACTING_FORBIDDEN", "This caller may not act for that user.")
        return delegate


def relies_on_session(request: Request) -> bool:
    """With no key, only a browser's sign-in can say who is calling."""
    return "authorization" not in request.headers


def _bearer(request: Request) -> str:
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    return key.strip() if scheme.lower() == "bearer" else ""


def _hash(key: str) -> str:
    return key and hash_key(key)


def _unauthenticated() -> UnauthenticatedError:
    return UnauthenticatedError(
        "UNAUTHENTICATED", "Send a valid key as `Authorization: Bearer KEY`."
    )
