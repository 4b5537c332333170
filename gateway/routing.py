"""Finds where a tool is served: by a live pod, an outside server, or a fallback route."""

import asyncio
import time
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from gateway.catalogue import Catalogue, Offer, Offers, grouped
from gateway.config import FallbackRoute, GatewayConfig, PodConfig
from gateway.outside.servers import OutsideCatalogue, OutsideServers
from gateway.registry import Registry
from gateway.tools import Tool
from gateway.trust.registry import TrustRecord
from hub_core.trace import Trace


def best_offer(offers: Sequence[Offer], record: TrustRecord | None) -> Offer:
    """The pinned manifest if any copy of the pod serves it, as during a rolling update."""
    return next((o for o in offers if record and o.tool.digest == record.manifest_hash), offers[0])


class Routing:
    def __init__(self, registry: Registry, config: GatewayConfig, outside: OutsideServers) -> None:
        self.outside = outside
        self._registry = registry
        self._routes = config.fallback_routes
        self._pods = {pod.name: pod for pod in config.pods}
        self._read: dict[FallbackRoute, tuple[float, Sequence[Offer]]] = {}

    async def catalogues(self) -> tuple[Catalogue, OutsideCatalogue]:
        pods = await self._registry.catalogue()
        return pods, self.outside.catalogue(pods)

    async def listed(self) -> Iterable[Offers]:
        pods, outside = await self.catalogues()
        return [*pods.offers.values(), *outside.offers.values()]

    async def find(self, name_or_alias: str, trace: Trace, *, afresh: bool = False) -> Offers:
        """`afresh` asks the pods what they serve now, instead of at their last heartbeat."""
        await self.outside.wait_for_server_of(name_or_alias)
        catalogue, outside = await self.catalogues()
        if offers := outside.offers.get(outside.names_by_alias.get(name_or_alias, name_or_alias)):
            return await self._outside_now(offers[0]) if afresh or not offers[0].origins else offers
        name = catalogue.names_by_alias.get(name_or_alias, name_or_alias)
        offers = catalogue.offers.get(name)
        if offers and not offers[0].origins:
            await self._registry.look_for(self._pods[offers[0].pod.name], trace)
            offers = (await self._registry.catalogue()).offers.get(name)
        if offers is None:
            name = name.replace("_", ".")
            routes = [route for route in self._routes if fnmatchcase(name, route.tool)]
            offers = (await self._routed(routes, trace)).get(name, ())
        if not (afresh and offers):
            return offers
        pod = self._pods[offers[0].pod.name]
        origins = [origin for offer in offers for origin in offer.origins]
        served = await asyncio.gather(*(self._served(pod, origin, trace) for origin in origins))
        now = grouped(offer for found in served for offer in found).get(name)
        return now or tuple(Offer(offer.tool, pod) for offer in offers)

    async def everything(self, trace: Trace) -> dict[str, Offers]:
        pods, outside = await self.catalogues()
        return await self._routed(self._routes, trace) | pods.offers | outside.offers

    async def _outside_now(self, offer: Offer) -> Offers:
        if link := self.outside.links.get(offer.pod.name):
            await link.look_again()
        _, outside = await self.catalogues()
        return outside.offers.get(offer.tool.name) or (Offer(offer.tool, offer.pod),)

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
