"""Puts together the parts that say who is calling."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from redis.asyncio import Redis

from audit_log.log import AuditLog
from axhub.hub_keys import HubKeys
from axhub.settings import Settings
from gateway.auth import Authenticator, RateLimit
from gateway.config import GatewayConfig
from gateway.directory import Directory
from gateway.rights_ledger import RightsLedger
from gateway.switches import KillSwitches
from pii_gateway.keys import keyed_digest
from ui.demo import Demo
from ui.sessions import BrowserSessions


@dataclass(frozen=True)
class SignIn:
    auth: Authenticator
    sessions: BrowserSessions


@asynccontextmanager
async def open_sign_in(
    config: GatewayConfig,
    settings: Settings,
    keys: HubKeys,
    redis: Redis,
    audit: AuditLog,
    switches: KillSwitches,
    demo: Demo | None,
) -> AsyncIterator[SignIn]:
    directory = Directory(config, RightsLedger(audit))
    await directory.record_configuration()
    # A demo's sessions end with its run, as its link does.
    key = keyed_digest(keys.token_key, "sessions", demo.secret if demo else "")
    sessions = BrowserSessions(redis, directory, key, config.sessions, https=False)
    rate_limit = RateLimit(redis, settings.requests_per_minute)
    yield SignIn(Authenticator(config, directory, rate_limit, switches, sessions), sessions)
