"""The routes that only pods call."""

from typing import Annotated

from fastapi import APIRouter, Depends, Request

from gateway.auth import Authenticator
from gateway.config import PodConfig
from gateway.registry import Registry
from hub_core.pod_protocol import (
    LEAVE_PATH,
    REDEEM_PATH,
    REGISTER_PATH,
    Lease,
    Redemption,
    Registration,
    ReleasedValues,
)
from hub_core.web.tracing import trace_of
from pii_gateway.grants import Grants


def pod_routes(auth: Authenticator, registry: Registry, grants: Grants) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.post(REGISTER_PATH)
    async def register(
        pod: Annotated[PodConfig, Depends(auth.pod)], body: Registration, request: Request
    ) -> Lease:
        await registry.register(pod, body.url, trace_of(request))
        return Lease(heartbeat_seconds=registry.heartbeat_seconds)

    @router.post(LEAVE_PATH)
    async def leave(
        pod: Annotated[PodConfig, Depends(auth.pod)], body: Registration
    ) -> dict[str, str]:
        await registry.leave(pod, body.url)
        return {"status": "left"}

    @router.post(REDEEM_PATH)
    async def redeem(
        pod: Annotated[PodConfig, Depends(auth.pod)], body: Redemption
    ) -> ReleasedValues:
        return ReleasedValues(values=await grants.redeem(pod.name, body))

    return router
