"""Kill switches for a tool, a principal or a model. They are kept in the database."""

import time
from enum import StrEnum

import sqlalchemy as sa

from gateway.tables import kill_switches as table
from hub_core.errors import ForbiddenError, UnavailableError
from hub_core.principal import Principal
from hub_core.stores.database import Database, insert_if_absent

# How long the switches are cached, and so how soon another replica follows a change.
_FRESH_SECONDS = 1


class Target(StrEnum):
    TOOL = "tool"
    PRINCIPAL = "principal"
    MODEL = "model"


SwitchedOff = frozenset[tuple[str, str]]


def is_switched_off(principal: Principal, off: SwitchedOff) -> bool:
    return bool(off) and any((Target.PRINCIPAL, party) in off for party in principal.parties)


class KillSwitches:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._off: SwitchedOff = frozenset()
        self._read_at = float("-inf")

    async def off(self, *, afresh: bool = False) -> SwitchedOff:
        """Each target and name that is switched off."""
        now = time.monotonic()
        if afresh or now - self._read_at > _FRESH_SECONDS:
            rows = await self._database.look_up(lambda db: db.execute(sa.select(table)).all())
            # A slow read must not replace a later one.
            if now > self._read_at:
                self._off, self._read_at = frozenset((row.kind, row.name) for row in rows), now
        return self._off

    async def set(self, target: Target, name: str, *, is_off: bool) -> None:
        row = {"kind": target.value, "name": name}
        if is_off:
            await self._database.write(lambda db: insert_if_absent(db, table, row))
        else:
            await self._database.write(lambda db: db.execute(sa.delete(table).filter_by(**row)))
        await self.off(afresh=True)

    async def is_off(self, principal: Principal) -> bool:
        return is_switched_off(principal, await self.off())

    async def require_principal(self, principal: Principal) -> None:
        if await self.is_off(principal):
            raise ForbiddenError("PRINCIPAL_DISABLED", "An admin has switched this principal off.")

    async def require_model(self, label: str) -> None:
        if (Target.MODEL, label) in await self.off():
            raise UnavailableError("MODEL_DISABLED", "An admin has switched the model off.")
