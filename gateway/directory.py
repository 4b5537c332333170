"""Every principal that the hub knows: those in the configuration, and those from OIDC."""

from datetime import UTC, datetime, timedelta

from gateway.config import GatewayConfig
from gateway.rights_ledger import Entry, RightsLedger, Source, rights_of
from hub_core.caller import Attribution
from hub_core.principal import Principal

OIDC_PREFIX = "oidc:"
"""No configured id can hold a colon, so a provider can never name a configured principal."""
POLICY = "(policy)"

_SEEN_PRECISION = timedelta(minutes=10)


class Directory:
    def __init__(
        self, config: GatewayConfig, ledger: RightsLedger, remembered: timedelta | None = None
    ) -> None:
        """`remembered` is how long a sign-in by OIDC counts. Without it, none does."""
        self._configured = {principal.id: principal for principal in config.principals}
        self._policy = config.policy
        self._ledger = ledger
        self._remembered = remembered

    async def find(self, principal_id: str) -> Principal | None:
        if not principal_id.startswith(OIDC_PREFIX):
            return self._configured.get(principal_id)
        if not (principal_id.isascii() and principal_id.isprintable()):
            return None
        return self._current(await self._ledger.get(principal_id))

    async def principals(self) -> list[Principal]:
        """Configured ones first. They carry key hashes, so choose the fields that you send."""
        signed_in = map(self._current, await self._ledger.of(Source.OIDC))
        return [*self._configured.values(), *filter(None, signed_in)]

    async def record_configuration(self) -> None:
        """Audits whatever differs from the last start."""
        wanted = {name: rights_of(one) for name, one in self._configured.items()}
        wanted[POLICY] = self._policy.model_dump(mode="json", exclude_defaults=True)
        who, source, is_settled = Attribution.of_the_hub(), Source.CONFIGURATION, False
        while not is_settled:
            old, is_settled = {entry.id: entry for entry in await self._ledger.of(source)}, True
            for name in sorted({*wanted, *old}):
                body = wanted.get(name, {})
                is_settled &= await self._ledger.replace(who, old.get(name), name, source, body)

    async def admit(self, who: Attribution, subject: str, principal: Principal | None) -> bool:
        """Keeps the rights that the provider now gives `who`; None takes them all away.

        False if the id belongs to another of the provider's subjects.
        """
        name, body = who.principal, rights_of(principal) if principal else {}
        while True:
            old = await self._ledger.get(name)
            if old and old.subject != subject:
                return False
            if await self._ledger.replace(who, old, name, Source.OIDC, body, subject):
                break
        if old and datetime.now(UTC) - old.seen_at > _SEEN_PRECISION:
            await self._ledger.touch(name)
        return True

    def _current(self, entry: Entry | None) -> Principal | None:
        if not (entry and entry.body and self._remembered):
            return None
        is_recent = datetime.now(UTC) - entry.seen_at < self._remembered
        return Principal.model_validate(entry.body) if is_recent else None
