"""Liveness and readiness, open to anyone."""

from collections.abc import Collection
from typing import Literal

import sqlalchemy as sa
from fastapi import APIRouter

from gateway.registry import Registry
from hub_core.database import Database
from hub_core.errors import UnavailableError
from hub_core.tasks import Tasks
from hub_core.web.described import errors
from hub_core.wire import JsonObject, WireModel
from orchestrator.durable.following import shutting_down

_OPEN: JsonObject = {"security": []}


class Health(WireModel):
    status: Literal["ok", "ready"]


def health_routes(
    database: Database, registry: Registry, pods: Collection[str], turns: Tasks
) -> APIRouter:
    router = APIRouter(tags=["health"])

    @router.get("/healthz", openapi_extra=_OPEN)
    async def check_liveness() -> Health:
        """Answers while the process runs."""
        return Health(status="ok")

    @router.get("/readyz", openapi_extra=_OPEN, responses=errors(503))
    async def check_readiness() -> Health:
        """Answers 200 while the stores answer and the hub takes new turns."""
        if turns.is_draining:
            raise shutting_down()
        await database.read(lambda db: db.execute(sa.select(1)).all())
        if missing := set(pods) - (await registry.catalogue()).live_pods:
            raise UnavailableError("PODS_NOT_READY", f"Waiting for: {', '.join(sorted(missing))}.")
        return Health(status="ready")

    return router
