"""Grants: the only way in which a value leaves the vault for a tool."""

import hashlib
import secrets
from collections.abc import Collection, Iterable

from redis.asyncio import Redis

from audit_log.events import FOR_A_CHECK, Action, AuditEvent
from audit_log.log import AuditLog
from hub_core.caller import Attribution
from hub_core.errors import ForbiddenError, NotFoundError
from hub_core.masked import Masked
from hub_core.pod_protocol import Purpose, Redemption
from hub_core.stores.redis import fail_closed
from hub_core.wire import WireModel
from pii_gateway.vault.entries import Entry, Scope
from pii_gateway.vault.keys import KeyRing
from pii_gateway.vault.store import Vault

GRANT_SECONDS = 30


class Grant(WireModel):
    who: Attribution
    conversation: str
    pod: str
    tool: Masked
    call_id: str
    tokens: tuple[str, ...]
    as_typed: tuple[str, ...] = ()
    """The tokens whose field wants the caller's own spelling, separators included."""
    purpose: Purpose = Purpose.CALL
    subjects: tuple[str, ...] = ()
    items: tuple[str, ...] = ()
    """With `subjects`, what the release is filed under in the audit log."""


class Grants:
    def __init__(self, redis: Redis, ring: KeyRing, vault: Vault, audit: AuditLog) -> None:
        self._redis = redis
        self._ring = ring
        self._vault = vault
        self._audit = audit

    async def issue(self, grant: Grant) -> str:
        secret = secrets.token_urlsafe(24)
        key = _key(secret)
        sealed = self._ring.seal(grant.model_dump_json().encode(), key)
        with fail_closed("vault"):
            await self._redis.set(key, sealed, ex=GRANT_SECONDS)
        return secret

    async def withdraw(self, secret: str) -> None:
        with fail_closed("vault"):
            await self._redis.delete(_key(secret))

    async def redeem(self, pod: str, redemption: Redemption) -> dict[str, str]:
        """Any attempt uses the grant up, and every kind of failure gets the same refusal."""
        refusal = ForbiddenError("GRANT_REFUSED", "The grant is not valid for this call.")
        key = _key(redemption.grant)
        with fail_closed("vault"):
            sealed = await self._redis.getdel(key)
        plain = self._ring.open(sealed, key) if isinstance(sealed, bytes) else None
        if plain is None:
            raise refusal
        grant = Grant.model_validate_json(plain)
        claimed = (pod, redemption.tool, redemption.call_id, redemption.purpose)
        if (grant.pod, grant.tool, grant.call_id, grant.purpose) != claimed:
            raise refusal
        try:
            held = await self._vault.pick(Scope(grant.who.owner, grant.conversation), grant.tokens)
        except NotFoundError:
            raise refusal from None
        if not held.keys() >= set(grant.tokens):
            raise refusal
        entries = [held[token] for token in grant.tokens]
        await self._audit.record(
            grant.who,
            AuditEvent(
                action=Action.VALUES_RESTORED,
                conversation_id=grant.conversation,
                tool=grant.tool,
                call_id=grant.call_id,
                code=FOR_A_CHECK if grant.purpose is Purpose.CHECK else None,
                pod=pod,
                tokens=grant.tokens,
                subjects=grant.subjects or None,
                items=grant.items or None,
            ),
        )
        return released(entries, grant.as_typed)


def released(entries: Iterable[Entry], as_typed: Collection[str]) -> dict[str, str]:
    """By token, each value as a tool gets it."""
    return {e.token: (e.token in as_typed and e.typed_guess) or e.value for e in entries}


def _key(secret: str) -> str:
    return f"axhub:grant:{hashlib.sha256(secret.encode()).hexdigest()}"
