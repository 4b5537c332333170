"""Signs a person in by the authorization code flow, with PKCE, state and nonce.

Starting a sign-in stores nothing, so strangers cannot fill Redis. The state is signed together with
a secret in the browser's cookie, and the nonce and the PKCE verifier are derived from both.
"""

import hmac
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from ssl import SSLContext

import httpx2
from authlib.integrations.base_client import OAuthError
from authlib.integrations.httpx_client import AsyncOAuth2Client

from gateway.auth.oidc.claims import People
from gateway.auth.oidc.provider import TIMEOUT_SECONDS, Provider, invalid_token, log, provider_down
from gateway.config import PeopleConfig
from hub_core.caller import Attribution
from hub_core.errors import UnauthenticatedError
from hub_core.principal import Principal
from pii_gateway.vault.keys import keyed_digest

_SIGN_IN_SECONDS = 600


@dataclass(frozen=True)
class CodeFlow:
    config: PeopleConfig
    provider: Provider
    people: People
    tls: SSLContext
    key: bytes = field(repr=False)
    client_secret: str | None = field(repr=False)
    clock: Callable[[], float]

    @property
    def hub_url(self) -> str:
        return self.config.hub_url

    async def start(self, browser: str) -> str:
        """Where to send the browser that holds this secret."""
        endpoint = (await self.provider.endpoints()).authorization_endpoint
        if endpoint is None:
            raise provider_down()
        stamp = f"{int(self.clock())}-{secrets.token_hex(16)}"
        state = f"{stamp}.{self._derive('state', browser, stamp)}"
        nonce, verifier = (self._derive(use, browser, state) for use in ("nonce", "verifier"))
        async with self._client() as client:
            url, _ = client.create_authorization_url(endpoint, state, verifier, nonce=nonce)
        return str(url)

    async def finish(self, browser: str, state: str, code: str, by: Attribution) -> Principal:
        if not code:
            raise _provider_refused()
        self._check_state(browser, state)
        token = await self._exchange(code, self._derive("verifier", browser, state))
        client = self.config.client_id
        claims = await self.provider.claims_of(token, client)
        if claims.get("nonce") != self._derive("nonce", browser, state):
            raise invalid_token("it belongs to another sign-in")
        if claims.get("azp", client) != client:
            raise invalid_token("it was issued to another client")
        return await self.people.admit(by, claims)

    async def sign_out_url(self) -> str | None:
        """The URL has no `id_token_hint`, because ID tokens can hold an RRN and are not kept."""
        if not self.config.sign_out_at_provider:
            return None
        endpoint = (await self.provider.endpoints()).end_session_endpoint
        back = f"{self.hub_url}/sign-in"
        query = {"client_id": self.config.client_id, "post_logout_redirect_uri": back}
        return endpoint and str(httpx2.URL(endpoint).copy_merge_params(query))

    def _check_state(self, browser: str, state: str) -> None:
        stamp, _, signature = state.partition(".")
        is_ours = hmac.compare_digest(signature, self._derive("state", browser, stamp))
        if not is_ours or self.clock() - int(stamp.partition("-")[0]) > _SIGN_IN_SECONDS:
            reason = "This sign-in took too long, or began in another browser."
            raise UnauthenticatedError("SIGN_IN_STALE", reason)

    async def _exchange(self, code: str, verifier: str) -> str:
        endpoints = await self.provider.endpoints()
        takes_basic = "client_secret_basic" in endpoints.token_endpoint_auth_methods_supported
        method = "client_secret_post" if self.client_secret and not takes_basic else None
        async with self._client(method) as client:
            client.register_compliance_hook("access_token_response", _require_success)
            try:
                url = endpoints.token_endpoint or ""
                tokens = await client.fetch_token(url, code=code, code_verifier=verifier)
                return str(tokens["id_token"])
            except (httpx2.HTTPError, OAuthError, ValueError, KeyError, TypeError) as error:
                log.error("the provider gave no ID token", cause=type(error).__name__)
                raise provider_down() from None

    def _client(self, auth_method: str | None = None) -> AsyncOAuth2Client:
        """A new client for each step, because Authlib's keeps the tokens that it fetches."""
        return AsyncOAuth2Client(
            self.config.client_id,
            self.client_secret,
            auth_method,
            scope=list(dict.fromkeys(("openid", *self.config.scopes))),
            redirect_uri=f"{self.hub_url}/sign-in/callback",
            code_challenge_method="S256",
            timeout=TIMEOUT_SECONDS,
            verify=self.tls,
        )

    def _derive(self, purpose: str, browser: str, value: str) -> str:
        return keyed_digest(self.key, purpose, browser, value).hex()


def _require_success(reply: httpx2.Response) -> httpx2.Response:
    if reply.is_client_error:
        log.warning("the provider refused a code, or the client", status=reply.status_code)
        raise _provider_refused()
    if not reply.is_success:
        log.error("the provider gave no ID token", status=reply.status_code)
        raise provider_down()
    return reply


def _provider_refused() -> UnauthenticatedError:
    return UnauthenticatedError("PROVIDER_REFUSED", "The identity provider refused the sign-in.")
