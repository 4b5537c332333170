"""Puts together the parts that say who is calling."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from redis.asyncio import Redis

from audit_log.log import AuditLog
from axhub.hub_keys import HubKeys
from axhub.settings import Settings
from gateway.auth.authenticator import Authenticator, RateLimit
from gateway.auth.directory import Directory, RightsLedger
from gateway.auth.live import LiveConfig
from gateway.auth.sign_in_log import SignInLog
from gateway.policy.switches import KillSwitches
from hub_core.stores.pipelining import Pipeliner
from hub_core.stores.shared_clock import SharedClock
from pii_gateway.vault.keys import CustomerReferences, keyed_digest
from ui.pages import Demo
from ui.sessions import BrowserSessions, SignInService


@asynccontextmanager
async def open_sign_in(
    live: LiveConfig,
    settings: Settings,
    keys: HubKeys,
    redis: Redis,
    trips: Pipeliner,
    audit: AuditLog,
    switches: KillSwitches,
    clock: SharedClock,
    demo: Demo | None,
) -> AsyncIterator[tuple[Authenticator, SignInService]]:
    config, directory = live.config, Directory(live, RightsLedger(audit, clock.utc_now))
    await directory.record_configuration(config)
    # A demo's sessions end with its run, as its link does.
    key = keyed_digest(keys.token_key, "sessions", demo.secret if demo else "")
    async with AsyncExitStack() as closing:
        flow, tokens = None, None
        if config.oidc:
            from gateway.auth.oidc.services import open_oidc

            secret = settings.oidc_client_secret
            flow, tokens = await closing.enter_async_context(
                open_oidc(
                    config.oidc,
                    directory,
                    CustomerReferences(keys.reference_key),
                    keyed_digest(key, "code flow"),
                    secret.get_secret_value().strip() if secret else None,
                    clock.now,
                )
            )
        https = flow is not None and flow.hub_url.startswith("https:")
        sessions = BrowserSessions(redis, directory, key, config.sessions, clock.now, https=https)
        rate_limit, log = RateLimit(trips, settings.requests_per_minute), SignInLog(audit, redis)
        auth = Authenticator(live, directory, rate_limit, switches, sessions, tokens, log)
        yield auth, SignInService(sessions, switches, log, flow)
