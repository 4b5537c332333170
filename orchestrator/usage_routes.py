"""What has been spent on the model."""

from typing import Annotated

from fastapi import APIRouter, Depends

from gateway.auth import Authenticator
from hub_core.caller import Caller
from hub_core.wire import WireModel
from orchestrator.usage import Ledger, Spending


class Spenders(WireModel):
    principals: list[Spending]


def usage_routes(auth: Authenticator, ledger: Ledger) -> APIRouter:
    router = APIRouter(prefix="/api")

    @router.get("/usage", tags=["chat"])
    async def read_usage(caller: Annotated[Caller, Depends(auth.caller)]) -> Spending:
        """Your tokens and cost today and this month, and your budget."""
        return await ledger.of(caller.principal.id)

    @router.get("/admin/usage", tags=["admin"], dependencies=[Depends(auth.admin)])
    async def list_usage() -> Spenders:
        """The usage of everyone who has used the model this month."""
        return Spenders(principals=await ledger.this_month())

    return router
