"""The identity provider: its endpoints, its keys, and whether it signed a token."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import httpx
from joserfc import jwt
from joserfc.errors import BadSignatureError, InvalidKeyCurveError, InvalidKeyIdError, JoseError
from joserfc.jwa import EdDSAAlgorithm
from joserfc.jwk import KeySet, OKPKey
from joserfc.jws import JWSRegistry
from pydantic import BaseModel

from gateway.config import ProtectedUrl
from hub_core.errors import UnauthenticatedError, UnavailableError
from hub_core.logs import get_logger

log = get_logger("oidc")

TIMEOUT_SECONDS = 5
CLOCK_SKEW_SECONDS = 30
_RSA_AND_ECDSA = [f"{a}{bits}" for a in ("RS", "PS", "ES") for bits in (256, 384, 512)]
_REFETCH_SECONDS = 10
"""The least time between two fetches, however many unknown keys are named."""
_FRESH_SECONDS = 300
_USABLE_SECONDS = 3600
"""How long the keys still serve while the provider is down."""

# Besides its own errors, the library lets these through for a malformed token or key.
_MALFORMED = (JoseError, ValueError, TypeError, KeyError, RecursionError)


class Endpoints(BaseModel):
    issuer: str
    jwks_uri: ProtectedUrl
    authorization_endpoint: ProtectedUrl | None = None
    token_endpoint: ProtectedUrl | None = None
    end_session_endpoint: ProtectedUrl | None = None
    token_endpoint_auth_methods_supported: tuple[str, ...] = ("client_secret_basic",)
    subject_types_supported: tuple[str, ...] = ("public",)


class _EdDSA(EdDSAAlgorithm):
    """Ed25519 under its older name, which providers still use and which also covers Ed448."""

    security_warning = ""

    def check_key(self, key: OKPKey) -> None:
        super().check_key(key)
        if key.curve_name != "Ed25519":
            raise InvalidKeyCurveError


def _signatures() -> JWSRegistry:
    allowed = [*_RSA_AND_ECDSA, "Ed25519", "EdDSA"]
    registry = JWSRegistry(algorithms=allowed, strict_check_header=False)
    registry.algorithms = registry.algorithms | {"EdDSA": _EdDSA()}
    return registry


@dataclass(frozen=True)
class _Published:
    endpoints: Endpoints
    keys: KeySet
    at: float


class Provider:
    def __init__(
        self,
        issuer: str,
        http: httpx.AsyncClient,
        clock: Callable[[], float] = time.monotonic,
        now: Callable[[], float] = time.time,
    ) -> None:
        """`clock` ages the keys, and `now` judges a token's times."""
        self._issuer = issuer
        self._http = http
        self._clock = clock
        self._now = now
        self._registry = _signatures()
        self._published: _Published | None = None
        self._tried_at = float("-inf")
        self._fetching = asyncio.Lock()

    async def endpoints(self) -> Endpoints:
        return (await self._current()).endpoints

    async def claims_of(self, token: str, *audiences: str) -> dict[str, Any]:
        """Checks the signature, the issuer, the times, and that it has one of the audiences."""
        published = await self._current()
        try:
            try:
                claims = jwt.decode(token, published.keys, registry=self._registry).claims
            except (InvalidKeyIdError, BadSignatureError):
                published = await self._current(may_have_rotated=True)
                claims = jwt.decode(token, published.keys, registry=self._registry).claims
            jwt.JWTClaimsRegistry(
                now=int(self._now()),
                leeway=CLOCK_SKEW_SECONDS,
                iss={"essential": True, "value": published.endpoints.issuer},
                aud={"essential": True, "values": list(audiences)},
                sub={"essential": True},
                exp={"essential": True},
            ).validate(claims)
        except _MALFORMED as error:
            raise invalid_token(getattr(error, "error", "") or "malformed") from None
        return claims

    async def _current(self, *, may_have_rotated: bool = False) -> _Published:
        is_due = self._age() > _FRESH_SECONDS and not self._fetching.locked()
        if may_have_rotated or is_due or self._age() > _USABLE_SECONDS:
            async with self._fetching:
                if self._clock() - self._tried_at >= _REFETCH_SECONDS:
                    self._published = await self._fetch() or self._published
                    self._tried_at = self._clock()
        if self._published is None or self._age() > _USABLE_SECONDS:
            raise provider_down()
        return self._published

    def _age(self) -> float:
        return self._clock() - self._published.at if self._published else float("inf")

    async def _fetch(self) -> _Published | None:
        issuer = self._issuer.rstrip("/")
        try:
            document = await self._get(f"{issuer}/.well-known/openid-configuration")
            endpoints = Endpoints.model_validate(document)
            if endpoints.issuer.rstrip("/") != issuer:
                log.error("the provider calls itself something other than oidc.issuer")
                return None
            keys = KeySet.import_key_set(await self._get(endpoints.jwks_uri))
        except (httpx.HTTPError, *_MALFORMED) as error:
            log.error("the provider's endpoints and keys were not read", exc_info=error)
            return None
        return _Published(endpoints, keys, self._clock())

    async def _get(self, url: str) -> Any:
        return (await self._http.get(url)).raise_for_status().json()


def invalid_token(cause: str) -> UnauthenticatedError:
    return UnauthenticatedError("TOKEN_INVALID", f"The token was not accepted: {cause}.")


def provider_down() -> UnavailableError:
    return UnavailableError("PROVIDER_UNAVAILABLE", "The identity provider is unavailable.")
