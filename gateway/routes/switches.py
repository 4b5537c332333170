"""Kill switches, for admins."""

from collections.abc import Collection
from typing import Annotated

from fastapi import APIRouter, Depends

from audit_log.events import Action, AuditEvent
from audit_log.log import AuditLog
from gateway.auth import Authenticator
from gateway.switches import KillSwitches, Target
from gateway.trust.admin import TrustAdmin
from hub_core.caller import Caller
from hub_core.errors import ConflictError, NotFoundError
from hub_core.web.described import errors
from hub_core.wire import StrictModel, WireModel
from pii_gateway.own_words import own_json


class Switch(StrictModel):
    target: Target
    name: str
    off: bool


class Switches(WireModel):
    switches: list[Switch]


def switch_routes(
    auth: Authenticator,
    switches: KillSwitches,
    tools: TrustAdmin,
    models: Collection[str],
    audit: AuditLog,
) -> APIRouter:
    router = APIRouter(prefix="/api/admin/switches", tags=["admin"])

    async def exists(caller: Caller, switch: Switch) -> bool:
        if (switch.target, switch.name) in await switches.off(afresh=True):
            return True
        if switch.target is Target.TOOL:
            return bool(await tools.inventory(caller, switch.name))
        if switch.target is Target.MODEL:
            return switch.name in models
        return await auth.directory.find(switch.name) is not None

    @router.get("")
    async def list_switches(_: Annotated[Caller, Depends(auth.admin)]) -> Switches:
        """Whatever is switched off."""
        off = sorted(await switches.off(afresh=True))
        return Switches(switches=[Switch(target=Target(t), name=name, off=True) for t, name in off])

    @router.post("", responses=errors(404, 409))
    async def set_switch(caller: Annotated[Caller, Depends(auth.admin)], body: Switch) -> Switch:
        """Switches a tool, model or principal off, or on again."""
        # A misspelt name would look like success and stop nothing.
        if not await exists(caller, body):
            raise NotFoundError("NOT_FOUND", f"There is no such {body.target}.")
        if (body.target, body.name) == (Target.PRINCIPAL, caller.principal.id):
            raise ConflictError("OWN_SWITCH", "Another admin must switch you off.")
        event = AuditEvent(action=Action.SWITCH_CHANGED, facts=own_json(body.to_json()))
        await audit.record(caller.attribution, event)
        await switches.set(body.target, body.name, is_off=body.off)
        return body

    return router
