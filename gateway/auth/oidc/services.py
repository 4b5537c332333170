"""Builds the OIDC parts. Only a hub that has `oidc` in its configuration imports them."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import httpx

from gateway.auth.directory import OIDC_PREFIX, Directory
from gateway.auth.oidc.bearer import BearerTokens
from gateway.auth.oidc.claims import Admission, Agents, People
from gateway.auth.oidc.code_flow import CodeFlow
from gateway.auth.oidc.provider import TIMEOUT_SECONDS, Provider
from gateway.config import OidcConfig
from pii_gateway.vault.keys import CustomerReferences


@asynccontextmanager
async def open_oidc(
    config: OidcConfig,
    directory: Directory,
    references: CustomerReferences,
    flow_key: bytes,
    client_secret: str | None,
    clock: Callable[[], float],
) -> AsyncIterator[tuple[CodeFlow | None, BearerTokens]]:
    tls = httpx.create_ssl_context()
    async with httpx.AsyncClient(timeout=TIMEOUT_SECONDS, verify=tls) as http:
        provider = Provider(config.issuer, http, now=clock)
        people, agents, flow = None, None, None
        # Ids derive from the reference key, which never rotates, so old records still match.
        if config.people:
            admission = Admission(directory, references.key, OIDC_PREFIX)
            people = People(config.people, admission, references)
            flow = CodeFlow(config.people, provider, people, tls, flow_key, client_secret, clock)
        if config.agents:
            admission = Admission(directory, references.key, f"{OIDC_PREFIX}agent:")
            agents = Agents(config.agents, admission)
        yield flow, BearerTokens(provider, people, agents)
