"""The trust registry, for admins."""

from typing import Annotated

from fastapi import APIRouter, Depends
from pydantic import Field

from gateway.auth import Authenticator
from gateway.outside.manifest import Terms
from gateway.trust.admin import ToolStatus, TrustAdmin
from hub_core.caller import Caller
from hub_core.manifest import Version
from hub_core.web.described import errors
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
    terms: Terms | None = Field(None, description="For an outside tool. They replace its own.")


class Inventory(WireModel):
    registry: str
    tools: list[ToolStatus]


def trust_routes(auth: Authenticator, admin: TrustAdmin) -> APIRouter:
    router = APIRouter(prefix="/api/admin/tools", tags=["admin"])

    @router.get("")
    async def list_trust(caller: Annotated[Caller, Depends(auth.admin)]) -> Inventory:
        """Every tool with its pin and the manifests that are served."""
        return Inventory(registry=admin.registry_label, tools=await admin.inventory(caller))

    @router.post("/{name:path}/register", responses=errors(409))
    async def register_tool(
        caller: Annotated[Caller, Depends(auth.admin)], name: str, body: Registering
    ) -> ToolStatus:
        """Pins a served manifest, without approving it."""
        await admin.register(caller, name, body.manifest_hash, body.revision)
        return await admin.find(caller, name)

    @router.post("/{name:path}/approve", responses=errors(409))
    async def approve_tool(
        caller: Annotated[Caller, Depends(auth.admin)], name: str, body: Approving
    ) -> ToolStatus:
        """Trusts the manifest that you reviewed."""
        await admin.approve(
            caller, name, body.version, body.revision, body.manifest_hash, body.terms
        )
        return await admin.find(caller, name)

    @router.post("/{name:path}/revoke", responses=errors(409))
    async def revoke_tool(caller: Annotated[Caller, Depends(auth.admin)], name: str) -> ToolStatus:
        """Blocks the tool until it is restored."""
        await admin.revoke(caller, name)
        return await admin.find(caller, name)

    @router.post("/{name:path}/restore", responses=errors(409))
    async def restore_tool(
        caller: Annotated[Caller, Depends(auth.admin)], name: str, body: Reviewed
    ) -> ToolStatus:
        """Lifts a revocation."""
        await admin.restore(caller, name, body.version, body.revision)
        return await admin.find(caller, name)

    return router
