"""The pods' test consoles, under `axhub up` only. Their calls take the gateway's REST route."""

from collections.abc import Collection
from typing import Annotated

from fastapi import APIRouter, Depends, Response
from fastapi.responses import RedirectResponse

from axhub.local.console_cases import made_up_customers, with_references
from gateway import checks
from gateway.auth import Authenticator
from gateway.judge import Judge
from gateway.registry import Registry
from gateway.tools import Tool
from hub_core.caller import Caller
from hub_core.errors import NotFoundError, TooLargeError
from hub_core.wire import JsonObject, StrictModel
from pii_gateway.arguments import from_caller
from pii_gateway.vault import Vault
from tool_pods.sdk import console
from ui.demo import Demo


class Case(StrictModel):
    tool: str
    customer: str
    arguments: JsonObject


def console_routes(
    auth: Authenticator,
    registry: Registry,
    judge: Judge,
    vault: Vault,
    pods: Collection[str],
    demo: Demo,
) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    router.include_router(console.asset_routes())
    customers = made_up_customers()

    async def tools_of(pod: str) -> dict[str, Tool]:
        instances = [one for one in (await registry.catalogue()).instances if one.pod.name == pod]
        if pod not in pods or not instances:
            raise NotFoundError("POD_NOT_FOUND", "No pod of that name has registered.")
        return {tool.name: tool for tool in max(instances, key=lambda one: one.is_live).tools}

    @router.get(console.HUB_PATH)
    async def first_pod() -> Response:
        return RedirectResponse(f"{console.HUB_PATH}/{min(pods)}")

    @router.get(console.HUB_PATH + "/{pod}")
    async def page(pod: str) -> Response:
        await tools_of(pod)
        return console.page()

    @router.get(console.HUB_PATH + "/{pod}/setup")
    async def setup(caller: Annotated[Caller, Depends(auth.caller)], pod: str) -> JsonObject:
        return {
            "pod": pod,
            "tools": [tool.manifest.to_json() for tool in (await tools_of(pod)).values()],
            "pods": sorted(pods),
            "person": caller.principal.id,
            "people": list(demo.people),
            "customers": customers,
        }

    @router.post(console.HUB_PATH + "/{pod}/case")
    async def fit_to_save(
        caller: Annotated[Caller, Depends(auth.caller)], pod: str, case: Case
    ) -> JsonObject:
        """Masks the arguments as the audit log would, then names a test customer for each token."""
        tool = (await tools_of(pod)).get(case.tool)
        if tool is None or case.customer not in customers:
            raise NotFoundError("NOT_FOUND", "There is no such tool or test customer.")
        if fault := checks.well_formed(case.arguments, judge.limits):
            raise TooLargeError(fault.code, str(fault.message))
        scope, tokeniser = vault.scope(caller.principal.id), judge.tokeniser
        masked = await tokeniser.run(scope, lambda m: from_caller(m, case.arguments, tool.inputs))
        await vault.erase(scope)
        arguments, swapped = with_references(
            masked.output.recorded, masked.held, tokeniser.grammar, customers, case.customer
        )
        return {"arguments": arguments, "swapped": swapped}

    return router
