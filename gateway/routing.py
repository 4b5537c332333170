"""Finds where a tool is served: in the live catalogue, or by a configured fallback route."""

import asyncio
import time
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from gateway.catalogue import Offer, Offers, grouped
from gateway.config import FallbackRoute, GatewayConfig, PodConfig
from gateway.registry import Registry
from gateway.tools import Tool
from gateway.trust.registry import TrustRecord
from hub_core.trace import Trace


def best_offer(offers: Sequence[Offer], record: TrustRecord | None) -> Offer:
    """The pinned manifest if any copy of the pod serves it, as during a rolling update."""
    return next((o for o in offers if record and o.tool.digest == record.manifest_hash), offers[0])


class Routing:
    def __init__(self, registry: Registry, config: GatewayConfig) -> None:
        self._registry = registry
        self._routes = config.fallback_routes
        self._pods = {pod.name: pod for pod in config.pods}
        self._read: dict[FallbackRoute, tuple[float, Sequence[Offer]]] = {}

    async def listed(self) -> Iterable[Offers]:
        return (await self._registry.catalogue()).offers.values()

    async def find(self, name_or_alias: str, trace: Trace, *, afresh: bool = False) -> Offers:
        """`afresh` asks the pods what they serve now, instead of at their last heartbeat."""
        catalogue = await self._registry.catalogue()
        name = catalogue.names_by_alias.get(name_or_alias, name_or_alias)
        offers = catalogue.offers.get(name)
        if offers is None:
            name = name.replace("_", ".")
            routes = [route for route in self._routes if fnmatchcase(name, route.tool)]
            offers = (await self._routed(routes, trace)).get(name, ())
        if not (afresh and offers):
            return offers
        pod, origins = offers[0].pod, [origin for offer in offers for origin in offer.origins]
        served = await asyncio.gather(*(self._served(pod, origin, trace) for origin in origins))
        now = grouped(offer for found in served for offer in found).get(name)
        return now or tuple(Offer(offer.tool, pod) for offer in offers)

    async def everything(self, trace: Trace) -> dict[str, Offers]:
        return await self._routed(self._routes, trace) | (await self._registry.catalogue()).offers

    async def _routed(self, routes: Sequence[FallbackRoute], trace: Trace) -> dict[str, Offers]:
        offers = []
        for route in routes:
            read_at, found = self._read.get(route, (None, ()))
            if read_at is None or time.monotonic() - read_at > self._registry.heartbeat_seconds:
                now = await self._served(self._pods[route.pod], route.url, trace)
                found = now or [Offer(offer.tool, offer.pod) for offer in found]
                self._read[route] = (time.monotonic(), found)
            offers += [offer for offer in found if fnmatchcase(offer.tool.name, route.tool)]
        return grouped(offers)

    async def _served(self, pod: PodConfig, origin: str, trace: Trace) -> list[Offer]:
        tools: Sequence[Tool] = await self._registry.served_now(pod, origin, trace)
        return [Offer(tool, pod, [origin]) for tool in tools]
