"""The pods' test consoles, under `axhub up` only. Their calls take the gateway's REST route."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Annotated

from fastapi import APIRouter, Depends, Response
from fastapi.responses import RedirectResponse

from gateway.auth.authenticator import Authenticator
from gateway.call.checks import well_formed
from gateway.registry.tools import Tool
from gateway.upstream.pod_registry import Registry
from hub_core.caller import Caller
from hub_core.errors import NotFoundError, TooLargeError
from hub_core.limits import Limits
from hub_core.tokens import Kind, TokenGrammar, kind_of
from hub_core.wire import JsonObject, StrictModel
from pii_gateway.masking.arguments import from_caller
from pii_gateway.masking.service import MaskingService
from pii_gateway.vault.entries import Entries
from pii_gateway.vault.store import Vault
from tool_pods.mci_mock.data import Customer, load_customers
from tool_pods.sdk import console
from ui.pages import Demo

TestCustomers = Mapping[str, Mapping[str, str]]
"""Values by customer, then by kind or field name. `{{customer1.RRN}}` refers to one."""

# For the kinds that a customer has no value of.
_MADE_UP: Mapping[str, str] = {
    Kind.PHONE: "01000000000",
    Kind.EMAIL: "test@example.com",
    Kind.ADDRESS: "서울특별시 중구 가상로 1",
    Kind.ACCOUNT: "110000000001",
    Kind.CARD: "4111111111111111",
    Kind.PASSPORT: "M00000001",
    Kind.DRIVER_LICENSE: "112000000110",
    Kind.HEALTH: "담낭결석",
    Kind.HOSPITAL: "가상대학교병원",
}


def made_up_customers() -> TestCustomers:
    """The built-in customers only: an operator's may be real, and these go to the browser."""
    return {f"customer{n}": _values_of(one) for n, one in enumerate(load_customers(None), 1)}


def _values_of(customer: Customer) -> dict[str, str]:
    own = {
        Kind.PERSON: customer.name,
        Kind.RRN: customer.rrn,
        Kind.BIRTHDATE: f"{customer.birth_date:%Y%m%d}",
        Kind.PHONE: customer.phone,
        Kind.EMAIL: customer.email,
        Kind.ADDRESS: customer.address,
        Kind.ACCOUNT: customer.payout_account,
        "contractNo": next((one.contract_no for one in customer.contracts), None),
        "claimNo": next((one.claim_no for one in customer.claims), None),
    }
    return {**_MADE_UP, **{field: value for field, value in own.items() if value}}


def with_references(
    masked: JsonObject, held: Entries, grammar: TokenGrammar, customers: TestCustomers, chosen: str
) -> tuple[JsonObject, Sequence[str]]:
    """Turns each token into a reference. Also gives the kinds whose values were swapped for it."""
    order = [chosen, *customers]
    known = {
        value: _reference(name, field)
        for name in reversed(order)
        for field, value in customers[name].items()
    }
    swapped: set[str] = set()

    def refer(token: re.Match[str]) -> str:
        if (entry := held.get(token[0])) and entry.value in known:
            return known[entry.value]
        swapped.add(kind_of(token[0]))
        return _reference(chosen, kind_of(token[0]))

    text = grammar.regex.sub(refer, json.dumps(masked, ensure_ascii=False))
    # A test value that the detector passed over, such as a contract number, inside a string.
    values = re.compile("|".join(map(re.escape, sorted(known, key=len, reverse=True))))
    text = re.sub(r'"(?:[^"\\]|\\.)*"', lambda s: values.sub(lambda v: known[v[0]], s[0]), text)
    return json.loads(text), sorted(swapped)


def _reference(customer: str, field: str) -> str:
    return f"{{{{{customer}.{field}}}}}"


class Case(StrictModel):
    tool: str
    customer: str
    arguments: JsonObject


def console_routes(
    auth: Authenticator,
    registry: Registry,
    masking: MaskingService,
    limits: Limits,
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
        if fault := well_formed(case.arguments, limits):
            raise TooLargeError(fault.code, str(fault.message))
        scope = vault.scope(caller.principal.id)
        masked = await masking.run(scope, lambda m: from_caller(m, case.arguments, tool.inputs))
        await vault.erase(scope)
        arguments, swapped = with_references(
            masked.output.recorded, masked.held, masking.grammar, customers, case.customer
        )
        return {"arguments": arguments, "swapped": swapped}

    return router
