"""Liveness and readiness, open to anyone."""

from collections.abc import Collection

import sqlalchemy as sa
from fastapi import APIRouter

from gateway.registry import Registry
from hub_core.database import Database
from hub_core.errors import UnavailableError
from hub_core.tasks import Tasks
from orchestrator.durable.following import shutting_down


def health_routes(
    database: Database, registry: Registry, pods: Collection[str], turns: Tasks
) -> APIRouter:
    router = APIRouter(tags=["health"])

    @router.get("/healthz")
    async def alive() -> dict[str, str]:
        return {"status": "ok"}

    @router.get("/readyz")
    async def ready() -> dict[str, str]:
        if turns.is_draining:
            raise shutting_down()
        await database.read(lambda db: db.execute(sa.select(1)).all())
        if missing := set(pods) - (await registry.catalogue()).live_pods:
            raise UnavailableError("PODS_NOT_READY", f"Waiting for: {', '.join(sorted(missing))}.")
        return {"status": "ready"}

    return router
