"""Says who is calling. Rights come from the configuration alone, never from a request."""

import math
import time
from typing import Protocol

from fastapi import Request
from limits import RateLimitItemPerMinute
from limits.aio.storage import RedisStorage
from limits.aio.strategies import MovingWindowRateLimiter
from redis.asyncio import Redis

from gateway.config import GatewayConfig, PodConfig, hash_key
from gateway.directory import Directory
from gateway.switches import KillSwitches
from hub_core.caller import Caller
from hub_core.errors import RateLimitedError, UnauthenticatedError
from hub_core.principal import Principal, Role
from hub_core.redis_store import fail_closed
from hub_core.web.tracing import address_of, trace_of


class Sessions(Protocol):
    """Signed-in browsers."""

    async def principal_of(self, request: Request) -> Principal | None: ...


class RateLimit:
    def __init__(self, redis: Redis, per_minute: int) -> None:
        storage = RedisStorage(
            "async+redis://",
            implementation="redispy",
            key_prefix="axhub:limit",
            connection_pool=redis.connection_pool,  # type: ignore[arg-type]
        )
        self._limiter = MovingWindowRateLimiter(storage)
        self._limit = RateLimitItemPerMinute(per_minute)

    async def count(self, principal: Principal) -> None:
        with fail_closed("vault"):
            if await self._limiter.hit(self._limit, principal.id):
                return
            window = await self._limiter.get_window_stats(self._limit, principal.id)
        raise RateLimitedError(
            "RATE_LIMITED",
            f"A principal may make at most {self._limit.amount} requests a minute.",
            retry_after=max(1, math.ceil(window.reset_time - time.time())),
        )


class Authenticator:
    """Its methods are route dependencies: `Depends(auth.caller)`."""

    def __init__(
        self,
        config: GatewayConfig,
        directory: Directory,
        rate_limit: RateLimit,
        switches: KillSwitches,
        sessions: Sessions | None = None,
    ) -> None:
        self._switches = switches
        self.directory = directory
        self._principals = {key: p for p in config.principals for key in p.key_hashes}
        self._pods = {pod.key_hash: pod for pod in config.pods}
        self._rate_limit = rate_limit
        self._sessions = sessions

    async def caller(self, request: Request) -> Caller:
        principal: Principal | None
        if self._sessions is None or "authorization" in request.headers:
            principal = self._principals.get(_bearer_hash(request))
        else:
            principal = await self._sessions.principal_of(request)
        if principal is None:
            raise _unauthenticated()
        await self._rate_limit.count(principal)
        await self._switches.require_principal(principal)
        return Caller(principal, trace_of(request), address_of(request))

    async def admin(self, request: Request) -> Caller:
        caller = await self.caller(request)
        caller.require(Role.ADMIN)
        return caller

    async def pod(self, request: Request) -> PodConfig:
        pod = self._pods.get(_bearer_hash(request))
        if pod is None:
            raise _unauthenticated()
        return pod


def _bearer_hash(request: Request) -> str:
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    return hash_key(key.strip()) if scheme.lower() == "bearer" and key.strip() else ""


def _unauthenticated() -> UnauthenticatedError:
    return UnauthenticatedError(
        "UNAUTHENTICATED", "Send a valid key as `Authorization: Bearer KEY`."
    )
