"""Every tool at a glance, and what approving one would grant, for admins."""

from collections.abc import Collection
from typing import Annotated

from fastapi import APIRouter, Depends

from gateway.auth import Authenticator
from gateway.catalogue import Offers
from gateway.judge import Judge
from gateway.outside.input_schema import text_paths
from gateway.outside.manifest import OutsideManifest
from gateway.policy import Policy, Rule
from gateway.routing import best_offer
from gateway.trust.admin import ToolStatus, TrustAdmin
from gateway.trust.granted import MarkedField, marked_fields
from gateway.trust.registry import TrustRecord, TrustState, state_of
from hub_core.caller import Caller
from hub_core.manifest import ToolManifest
from hub_core.principal import Principal
from hub_core.wire import WireModel

# A rule differs only for agents, who cannot confirm their own calls.
_A_PERSON = Principal(id="")


class Granted(WireModel):
    rule: Rule
    receives: tuple[MarkedField, ...]
    returns: tuple[MarkedField, ...]
    grantable: tuple[str, ...]
    """The fields of an outside tool that an admin can grant."""

    @classmethod
    def of(cls, manifest: ToolManifest, policy: Policy) -> "Granted":
        is_outside = isinstance(manifest, OutsideManifest)
        return cls(
            rule=policy.rule_for(manifest, _A_PERSON),
            receives=marked_fields(manifest.input_schema),
            returns=marked_fields(manifest.output_schema),
            grantable=tuple(text_paths(manifest.input_schema)) if is_outside else (),
        )


class ToolRow(WireModel):
    name: str
    version: str
    state: TrustState
    title: str = ""
    category_key: str = ""
    pod: str | None = None
    """None if no pod serves it."""
    is_live: bool = False
    has_update: bool = False
    """Some copies serve another manifest."""
    permissions: tuple[str, ...] = ()
    rule: Rule | None = None
    receives: tuple[str, ...] = ()


class Overview(WireModel):
    registry: str
    models: tuple[str, ...]
    tools: list[ToolRow]


class ToolDetail(WireModel):
    tool: ToolStatus
    terms: dict[str, Granted]
    """By the hash of each manifest that is served."""
    kinds: tuple[str, ...]
    """Those that a field can be granted."""


def oversight_routes(
    auth: Authenticator, admin: TrustAdmin, judge: Judge, models: Collection[str]
) -> APIRouter:
    router = APIRouter(prefix="/api/admin", tags=["admin"])

    @router.get("/overview")
    async def read_overview(caller: Annotated[Caller, Depends(auth.admin)]) -> Overview:
        """Every tool at a glance."""
        records = {(r.publisher, r.name): r for r in await judge.trust.records()}
        rows = {
            r.name: ToolRow(name=r.name, version=r.version, state=state_of(r, r))
            for r in records.values()
        }
        for name, offers in (await judge.routing.everything(caller.trace)).items():
            rows[name] = _row(offers, records.get((offers[0].pod.publisher, name)), judge.policy)
        tools = [rows[name] for name in sorted(rows)]
        return Overview(registry=admin.registry_label, models=tuple(models), tools=tools)

    @router.get("/tools/{name:path}")
    async def read_tool(caller: Annotated[Caller, Depends(auth.admin)], name: str) -> ToolDetail:
        """One tool, and what approving it would grant."""
        tool = await admin.find(caller, name)
        terms = {one.manifest_hash: Granted.of(one.manifest, judge.policy) for one in tool.served}
        return ToolDetail(tool=tool, terms=terms, kinds=tuple(judge.routing.outside.kinds))

    return router


def _row(offers: Offers, record: TrustRecord | None, policy: Policy) -> ToolRow:
    offer = best_offer(offers, record)
    manifest = offer.tool.manifest
    kinds = {kind for field in marked_fields(manifest.input_schema) for kind in field.kinds}
    return ToolRow(
        name=manifest.name,
        version=manifest.version,
        state=state_of(offer.tool.pin, record),
        title=manifest.title,
        category_key=manifest.category_key,
        pod=offer.pod.name,
        is_live=bool(offer.origins),
        has_update=len(offers) > 1,
        permissions=manifest.permissions,
        rule=policy.rule_for(manifest, _A_PERSON),
        receives=tuple(sorted(kinds)),
    )
