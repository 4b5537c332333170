"""The trust registry, for admins."""

from typing import Annotated

from fastapi import APIRouter, Depends
from pydantic import Field

from gateway.auth import Authenticator
from gateway.trust.admin import ToolStatus, TrustAdmin
from hub_core.caller import Caller
from hub_core.manifest import Version
from hub_core.wire import StrictModel, WireModel

Revision = Annotated[int, Field(ge=0, lt=2**31)]


class Registering(StrictModel):
    manifest_hash: str
    revision: Revision


class Reviewed(StrictModel):
    version: Version
    revision: Revision


class Approving(Reviewed):
    manifest_hash: str | None = None


class Inventory(WireModel):
    registry: str
    tools: list[ToolStatus]


def trust_routes(auth: Authenticator, admin: TrustAdmin) -> APIRouter:
    router = APIRouter(prefix="/api/admin/tools", tags=["admin"])

    @router.get("")
    async def inventory(caller: Annotated[Caller, Depends(auth.admin)]) -> Inventory:
        return Inventory(registry=admin.registry_label, tools=await admin.inventory(caller))

    @router.post("/{name}/register")
    async def register(
        caller: Annotated[Caller, Depends(auth.admin)], name: str, body: Registering
    ) -> ToolStatus:
        await admin.register(caller, name, body.manifest_hash, body.revision)
        return await admin.find(caller, name)

    @router.post("/{name}/approve")
    async def approve(
        caller: Annotated[Caller, Depends(auth.admin)], name: str, body: Approving
    ) -> ToolStatus:
        await admin.approve(caller, name, body.version, body.revision, body.manifest_hash)
        return await admin.find(caller, name)

    @router.post("/{name}/revoke")
    async def revoke(caller: Annotated[Caller, Depends(auth.admin)], name: str) -> ToolStatus:
        await admin.revoke(caller, name)
        return await admin.find(caller, name)

    @router.post("/{name}/restore")
    async def restore(
        caller: Annotated[Caller, Depends(auth.admin)], name: str, body: Reviewed
    ) -> ToolStatus:
        await admin.restore(caller, name, body.version, body.revision)
        return await admin.find(caller, name)

    return router
