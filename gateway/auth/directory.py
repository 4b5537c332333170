"""Every principal that the hub knows, each with its rights as the audit log last recorded them."""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

import sqlalchemy as sa

from audit_log.events import Action, AuditEvent
from audit_log.log import AuditLog
from gateway.auth.live import LiveConfig
from gateway.config import GatewayConfig, PodConfig, PrincipalConfig
from gateway.tables import recorded_rights as table
from hub_core.caller import Attribution
from hub_core.errors import UnauthenticatedError
from hub_core.masked import Facts
from hub_core.principal import Principal, PrincipalKind, matches_any
from hub_core.stores.database import insert_if_absent
from hub_core.wire import JsonObject


def may_act_for(agent: Principal, user_id: str) -> bool:
    return not agent.is_person and matches_any(user_id, agent.acts_for)


class Delegate(Principal):
    """An agent that acts for a user. It has no role, is sent no mask and approves nothing."""

    agent: Principal
    user: Principal

    @classmethod
    def of(cls, agent: Principal, user: Principal) -> "Delegate":
        return cls(
            id=agent.id,
            kind=PrincipalKind.AGENT,
            category_keys=agent.category_keys & user.category_keys,
            tools_deny=agent.tools_deny | user.tools_deny,
            may_render=agent.may_render,
            customer=user.customer,
            agent=agent,
            user=user,
        )

    @property
    def parties(self) -> tuple[str, ...]:
        return (self.agent.id, self.user.id)

    def may_use(self, tool: str, category_key: str, server: str | None = None) -> bool:
        return all(one.may_use(tool, category_key, server) for one in (self.agent, self.user))


def standing_of(live: LiveConfig, then: Principal) -> Principal | None:
    """Whoever began some work earlier, with the rights that the configuration gives them now."""
    if isinstance(then, Delegate):
        agent, user = standing_of(live, then.agent), standing_of(live, then.user)
        if agent is then.agent and user is then.user:
            return then
        return Delegate.of(agent, user) if agent and user and may_act_for(agent, user.id) else None
    return live.standing_of(then) if isinstance(then, PrincipalConfig) else then


_FINGERPRINT_CHARS = 12


class Source(StrEnum):
    CONFIGURATION = "configuration"
    OIDC = "oidc"


@dataclass(frozen=True)
class Entry:
    id: str
    source: Source
    revision: int
    body: JsonObject
    """Empty once the rights have been taken away."""
    subject: str | None
    """A keyed digest of the provider's name for them."""
    basis: str | None
    """A digest of the rules that gave these rights."""
    seen_at: datetime


def rights_of(principal: Principal) -> JsonObject:
    """Sorts sets, whose order differs between processes, so that replicas can compare rights."""
    rights = principal.model_dump(mode="json", exclude_defaults=True) | {
        "kind": principal.kind.value
    }
    if hashes := rights.pop("keyHashes", None):
        rights["keys"] = [_fingerprint(one) for one in hashes]
    return {k: sorted(v) if isinstance(v, list) else v for k, v in rights.items()}


def _terms_of(pod: PodConfig) -> JsonObject:
    key = _fingerprint(pod.key_hash)
    return {"publisher": pod.publisher, "keys": [key], "urls": sorted(pod.urls)}


def _fingerprint(key_hash: str) -> str:
    return key_hash.removeprefix("sha256:")[:_FINGERPRINT_CHARS]


@dataclass(frozen=True)
class Change:
    old: Entry | None
    id: str
    source: Source
    body: JsonObject
    subject: str | None = None

    @property
    def before(self) -> JsonObject:
        return self.old.body if self.old else {}

    @property
    def event(self) -> AuditEvent:
        facts = _RightsChange(
            who=self.id, source=self.source, before=_shown(self.before), after=_shown(self.body)
        )
        return AuditEvent(action=Action.PERMISSION_CHANGED, facts=facts.to_masked(keep_none=True))

    def write(self, db: sa.Connection, now: datetime) -> bool:
        revision = self.old.revision if self.old else 0
        row = {"id": self.id, "source": self.source, "revision": revision + 1, "body": self.body}
        row |= {"subject": self.subject, "seen_at": now}
        if self.old is None:
            return insert_if_absent(db, table, row)
        update = sa.update(table).filter_by(id=self.id, revision=revision).values(row)
        return db.execute(update).rowcount == 1


class _OvertakenError(Exception):
    """Rolls a transaction back."""


class RightsLedger:
    def __init__(self, audit: AuditLog, now: Callable[[], datetime]) -> None:
        self.now = now
        """The clock that dates the entries. Replicas share it."""
        self._audit = audit
        self._database = audit.database

    async def get(self, entry_id: str) -> Entry | None:
        return next(iter(await self._select(table.c.id == entry_id)), None)

    async def of_subject(self, subject: str) -> Entry | None:
        return next(iter(await self._select(table.c.subject == subject)), None)

    async def of(self, source: Source) -> list[Entry]:
        return await self._select(table.c.source == source)

    async def replace(self, who: Attribution, changes: Sequence[Change], *more: AuditEvent) -> bool:
        """Commits all of them with their records, or none: False if another replica came first."""
        real = [change for change in changes if change.before != change.body]
        events = [*(change.event for change in real), *more]

        def write(db: sa.Connection) -> list[AuditEvent]:
            if not all(change.write(db, self.now()) for change in real):
                raise _OvertakenError
            return events

        with suppress(_OvertakenError):
            return not events or await self._audit.record_outcome(who, write)
        return False

    async def confirm(self, entry_id: str, basis: str) -> None:
        update = sa.update(table).filter_by(id=entry_id).values(basis=basis, seen_at=self.now())
        await self._database.write(lambda db: db.execute(update))

    async def _select(self, condition: sa.ColumnElement[bool]) -> list[Entry]:
        query = sa.select(table).where(condition).order_by(table.c.id)
        rows = await self._database.read(lambda db: db.execute(query).mappings().all())
        return [Entry(**{**row, "source": Source(row["source"])}) for row in rows]


class _RightsChange(Facts):
    who: str
    source: Source
    before: JsonObject | None
    after: JsonObject | None


def _shown(body: JsonObject) -> JsonObject | None:
    """Leaves out the customer number, because an audit record's facts cannot be redacted."""
    if "customer" not in body:
        return body or None
    digest = hashlib.sha256(json.dumps(body["customer"], sort_keys=True).encode()).hexdigest()
    return body | {"customer": digest[:_FINGERPRINT_CHARS]}


OIDC_PREFIX = "oidc:"
"""No configured id can hold a colon, so a provider can never name a configured principal."""

_OIDC_ENTRY = "(oidc)"
_SEEN_PRECISION = timedelta(minutes=10)


class Directory:
    def __init__(self, live: LiveConfig, ledger: RightsLedger) -> None:
        self._live, config = live, live.config
        self._ledger = ledger
        self._remembered = timedelta(days=config.oidc.remember_days if config.oidc else 0)
        self._oidc = (
            config.oidc.model_dump(mode="json", exclude_defaults=True) if config.oidc else {}
        )
        self._basis = hashlib.sha256(json.dumps(self._oidc, sort_keys=True).encode()).hexdigest()

    async def find(self, principal_id: str) -> Principal | None:
        if not principal_id.startswith(OIDC_PREFIX):
            return self._live.principals.get(principal_id)
        if not (principal_id.isascii() and principal_id.isprintable()):
            return None
        return self._current(await self._ledger.get(principal_id))

    async def principals(self) -> list[Principal]:
        """Configured principals come first. They carry key hashes, so never send them whole."""
        signed_in = map(self._current, await self._ledger.of(Source.OIDC))
        return [*self._live.principals.values(), *filter(None, signed_in)]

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

    async def record_configuration(
        self, config: GatewayConfig, reload: AuditEvent | None = None
    ) -> None:
        """Audits whatever differs from the last record, which another replica may have written."""
        wanted = {one.id: rights_of(one) for one in config.principals}
        wanted |= {f"(pod {pod.name})": _terms_of(pod) for pod in config.pods}
        wanted["(policy)"] = config.policy.model_dump(mode="json", exclude_defaults=True)
        routes = [route.to_json() for route in config.fallback_routes]
        wanted["(fallbackRoutes)"] = {"routes": routes} if routes else {}
        wanted[_OIDC_ENTRY] = self._oidc
        # A reload leaves `oidc` as it is, and a replica that has restarted may have a newer one.
        unchanged, more = ({_OIDC_ENTRY}, [reload]) if reload else (set(), [])
        who, source = Attribution.of_the_hub(), Source.CONFIGURATION
        while True:
            old = {entry.id: entry for entry in await self._ledger.of(source)}
            names = sorted({*wanted, *old} - unchanged)
            changes = [Change(old.get(name), name, source, wanted.get(name, {})) for name in names]
            if await self._ledger.replace(who, changes, *more):
                return

    async def admit(
        self,
        by: Attribution,
        subject: str,
        ids: Sequence[str],
        rights: JsonObject | None,
        as_of: float | None = None,
    ) -> str:
        """Keeps the rights that the provider now gives a subject, and returns its id.

        A new subject gets the first of `ids` that is free, and keeps it for good: under a second
        id, someone could escape a kill switch or approve their own request.

        `as_of` is when the provider said so. An older word never replaces a newer one, or a token
        that is still in use would give back what a later sign-in took away.
        """
        while True:
            old = await self._ledger.of_subject(subject)
            name = old.id if old else await self._first_free(ids)
            body = rights_of(Principal.model_validate(rights | {"id": name})) if rights else {}
            if old and old.body != body and as_of is not None and as_of < old.seen_at.timestamp():
                reason = "The token was not accepted: its holder's rights have changed since."
                raise UnauthenticatedError("TOKEN_INVALID", reason)
            who = by.model_copy(update={"principal": name})
            if await self._ledger.replace(who, [Change(old, name, Source.OIDC, body, subject)]):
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
        return entry.basis == self._basis and self._ledger.now() - entry.seen_at < time
