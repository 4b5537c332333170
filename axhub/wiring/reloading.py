"""Watches the YAML file and the prompts folder, and tells admins how that stands."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from typing import Any

from fastapi import APIRouter, Depends

from axhub.ops.reload.subjects import PromptsFolder, YamlFile
from axhub.ops.reload.watch import ReloadStatus, Watch
from axhub.wiring.gateway import GatewayParts, pins_for
from axhub.wiring.parts import Parts
from gateway.approvals.upkeep import end_outdated
from gateway.auth.authenticator import Authenticator
from hub_core.caller import Attribution
from hub_core.tasks import repeating
from hub_core.wire import WireModel


class Reloads(WireModel):
    watched: list[ReloadStatus]


@asynccontextmanager
async def reloading(
    auth: Authenticator, parts: Parts, side: GatewayParts, prompts: PromptsFolder
) -> AsyncIterator[APIRouter]:
    settings, file, mask = parts.settings, parts.file, side.vaultless.mask

    async def follow_up(bereft: frozenset[str]) -> None:
        await end_outdated(side.approvals, auth.directory, side.authorizer, bereft)
        if not settings.wants_chain:
            await side.admin.adopt_bundled(Attribution.of_the_hub(), pins_for(parts.live.config))

    watches: list[Watch[Any]] = []
    yaml_file = None
    if file.path:
        yaml_file = YamlFile(file.path, file, parts.live, auth.directory, follow_up)
        watches.append(Watch(yaml_file, file.content, side.audit, mask))
    if settings.prompts_dir:
        watches.append(Watch(prompts, prompts.current.own, side.audit, mask))

    async def look() -> None:
        for watch in watches:
            await watch.look()
        if yaml_file:
            await yaml_file.follow_up()

    router = APIRouter(tags=["admin"], dependencies=[Depends(auth.admin)])

    @router.get("/api/admin/config")
    async def list_reloads() -> Reloads:
        """Whether the answering replica runs on the YAML file and prompts as they are on disk."""
        return Reloads(watched=[watch.status for watch in watches])

    async with repeating(look, settings.reload_seconds) if watches else nullcontext():
        yield router
