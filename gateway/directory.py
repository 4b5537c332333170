"""Every principal that the hub knows: those in the configuration, and those from OIDC."""

import hashlib
import json
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from gateway.acting import Delegate, may_act_for
from gateway.config import GatewayConfig
from gateway.rights_ledger import Entry, RightsLedger, Source, rights_of
from hub_core.caller import Attribution
from hub_core.principal import Principal
from hub_core.wire import JsonObject

OIDC_PREFIX = "oidc:"
"""No configured id can hold a colon, so a provider can never name a configured principal."""

_SEEN_PRECISION = timedelta(minutes=10)


class Directory:
    def __init__(self, config: GatewayConfig, ledger: RightsLedger) -> None:
        self._configured = {principal.id: principal for principal in config.principals}
        self._ledger = ledger
        self._remembered = timedelta(days=config.oidc.remember_days if config.oidc else 0)
        self._policy = config.policy.model_dump(mode="json", exclude_defaults=True)
        self._oidc = (
            config.oidc.model_dump(mode="json", exclude_defaults=True) if config.oidc else {}
        )
        self._basis = hashlib.sha256(json.dumps(self._oidc, sort_keys=True).encode()).hexdigest()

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

    async def delegate(self, agent: Principal, user_id: str) -> Delegate | None:
        """None unless the agent may act for that person."""
        user = await self.find(user_id) if may_act_for(agent, user_id) else None
        return Delegate.of(agent, user) if user and user.is_person else None

    async def requester(self, who: Attribution) -> Principal | None:
        """Whoever made an earlier request, with the rights that it would have now."""
        principal = await self.find(who.principal)
        if principal is None or who.on_behalf_of is None:
            return principal
        return await self.delegate(principal, who.on_behalf_of)

    async def record_configuration(self) -> None:
        """Audits whatever differs from the last start."""
        wanted = {name: rights_of(one) for name, one in self._configured.items()}
        wanted |= {"(policy)": self._policy, "(oidc)": self._oidc}
        who, source, is_settled = Attribution.of_the_hub(), Source.CONFIGURATION, False
        while not is_settled:
            old, is_settled = {entry.id: entry for entry in await self._ledger.of(source)}, True
            for name in sorted({*wanted, *old}):
                body = wanted.get(name, {})
                is_settled &= await self._ledger.replace(who, old.get(name), name, source, body)

    async def admit(
        self, by: Attribution, subject: str, ids: Sequence[str], rights: JsonObject | None
    ) -> str:
        """Keeps the rights that the provider now gives a subject, and returns its id.

        A new subject gets the first of `ids` that is free, and keeps it for good: under a second
        id, someone could escape a kill switch or approve their own request.
        """
        while True:
            old = await self._ledger.of_subject(subject)
            name = old.id if old else await self._first_free(ids)
            body = rights_of(Principal.model_validate(rights | {"id": name})) if rights else {}
            who = by.model_copy(update={"principal": name})
            if await self._ledger.replace(who, old, name, Source.OIDC, body, subject):
                break
        is_fresh = old and old.body == body and self._is_within(old, _SEEN_PRECISION)
        if body and not is_fresh:
            await self._ledger.confirm(name, self._basis)
        return name

    async def _first_free(self, ids: Sequence[str]) -> str:
        for name in ids[:-1]:
            if await self._ledger.get(name) is None:
                return name
        return ids[-1]

    def _current(self, entry: Entry | None) -> Principal | None:
        if entry and entry.body and self._is_within(entry, self._remembered):
            return Principal.model_validate(entry.body)
        return None

    def _is_within(self, entry: Entry, time: timedelta) -> bool:
        # Claims are not kept, so rights that came from other rules wait for the next sign-in.
        return entry.basis == self._basis and datetime.now(UTC) - entry.seen_at < time
