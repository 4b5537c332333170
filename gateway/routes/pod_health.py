"""Which pods run, for admins."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Depends

from gateway.auth import Authenticator
from gateway.breakers import Breakers
from gateway.config import PodConfig
from gateway.registry import Registry
from hub_core.caller import Caller
from hub_core.wire import WireModel


class Copy(WireModel):
    origin: str
    is_live: bool
    seconds_since_heartbeat: int | None


class PodHealth(WireModel):
    name: str
    publisher: str
    copies: list[Copy]
    tools: int
    open_breakers: list[str]
    """The tools that keep failing, as the answering replica sees them."""


class Pods(WireModel):
    pods: list[PodHealth]


def pod_health_routes(
    auth: Authenticator, pods: Sequence[PodConfig], registry: Registry, breakers: Breakers
) -> APIRouter:
    router = APIRouter(prefix="/api/admin/pods", tags=["admin"])

    @router.get("")
    async def list_pods(_: Annotated[Caller, Depends(auth.admin)]) -> Pods:
        """Each pod with its copies and open breakers."""
        catalogue, silences = await registry.catalogue(), await registry.silences()

        def health_of(pod: PodConfig) -> PodHealth:
            own = [one for one in catalogue.instances if one.pod.name == pod.name]
            serving = [one for one in own if one.is_live] or own
            names = {tool.name for one in serving for tool in one.tools}
            return PodHealth(
                name=pod.name,
                publisher=pod.publisher,
                copies=[
                    Copy(
                        origin=one.origin,
                        is_live=one.is_live,
                        seconds_since_heartbeat=silences.get((pod.name, one.origin)),
                    )
                    for one in own
                ],
                tools=len(names),
                open_breakers=sorted(filter(breakers.is_open, names)),
            )

        return Pods(pods=[health_of(pod) for pod in pods])

    return router
