"""Finds where a tool is served: by a live pod, an outside server, or a fallback route."""

import asyncio
import time
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase

from gateway.auth.live import LiveConfig
from gateway.config import FallbackRoute, PodConfig
from gateway.registry.catalogue import Catalogue, Upstream, Upstreams, grouped
from gateway.registry.tools import Tool
from gateway.trust.registry import TrustRecord
from gateway.upstream.outside.servers import OutsideCatalogue, OutsideServers
from gateway.upstream.pod_registry import Registry
from hub_core.limits import Limits
from hub_core.trace import Trace


class Breakers:
    """Circuit breakers by tool, per hub replica. An open one lets one call through per pause."""

    def __init__(self, limits: Limits, clock: Callable[[], float] = time.monotonic) -> None:
        self._threshold = limits.breaker_failures
        self._pause = limits.breaker_pause_seconds
        self._clock = clock
        self._failures: dict[str, int] = {}
        self._last_try: dict[str, float] = {}

    def is_open(self, tool: str) -> bool:
        if self._failures.get(tool, 0) < self._threshold:
            return False
        return self._clock() - self._last_try[tool] < self._pause

    def trying(self, tool: str) -> None:
        self._last_try[tool] = self._clock()

    def tried(self, tool: str, *, failed: bool) -> None:
        self._failures[tool] = self._failures.get(tool, 0) + 1 if failed else 0
        self.trying(tool)


def best_upstream(upstreams: Sequence[Upstream], record: TrustRecord | None) -> Upstream:
    """The pinned manifest if any copy of the pod serves it, as during a rolling update."""
    return next(
        (o for o in upstreams if record and o.tool.digest == record.manifest_hash), upstreams[0]
    )


def _named(catalogue: Catalogue | OutsideCatalogue, name_or_alias: str) -> Upstreams:
    return catalogue.upstreams.get(catalogue.names_by_alias.get(name_or_alias, name_or_alias), ())


class Routing:
    def __init__(self, registry: Registry, live: LiveConfig, outside: OutsideServers) -> None:
        self._outside = outside
        self._registry = registry
        self._live = live
        self._read: dict[tuple[FallbackRoute, PodConfig], tuple[float, Sequence[Upstream]]] = {}

    async def catalogues(self) -> tuple[Catalogue, OutsideCatalogue]:
        pods = await self._registry.catalogue()
        return pods, self._outside.catalogue(pods)

    async def listed(self) -> Iterable[Upstreams]:
        pods, outside = await self.catalogues()
        return [*pods.upstreams.values(), *outside.upstreams.values()]

    async def find(self, name_or_alias: str, trace: Trace, *, afresh: bool = False) -> Upstreams:
        """`afresh` asks the pods what they serve now, instead of at their last heartbeat."""
        if not afresh and (running := self._running_just_now(name_or_alias)):
            return running
        await self._outside.wait_for_server_of(name_or_alias)
        catalogue, outside = await self.catalogues()
        if found := _named(outside, name_or_alias):
            return await self._outside_now(found[0]) if afresh or not found[0].origins else found
        name = catalogue.names_by_alias.get(name_or_alias, name_or_alias)
        upstreams = catalogue.upstreams.get(name)
        if upstreams and not upstreams[0].origins:
            if silent := self._live.pods.get(upstreams[0].pod.name):
                await self._registry.look_for(silent, trace)
            upstreams = (await self._registry.catalogue()).upstreams.get(name)
        if upstreams is None:
            name = name.replace("_", ".")
            upstreams = (await self._routed(trace, name)).get(name, ())
        if not (afresh and upstreams):
            return upstreams
        if (pod := self._live.pods.get(upstreams[0].pod.name)) is None:
            return ()
        origins = [origin for upstream in upstreams for origin in upstream.origins]
        served = await asyncio.gather(*(self._served(pod, at, trace, name) for at in origins))
        now = grouped(upstream for some in served for upstream in some).get(name)
        return now or tuple(Upstream(upstream.tool, pod) for upstream in upstreams)

    async def everything(self, trace: Trace) -> dict[str, Upstreams]:
        pods, outside = await self.catalogues()
        return await self._routed(trace) | pods.upstreams | outside.upstreams

    def _running_just_now(self, name_or_alias: str) -> Upstreams:
        """Spares most reads a trip to Redis. A tool that seems missing or down is looked up."""
        if (pods := self._registry.recent()) is None:
            return ()
        found = _named(self._outside.catalogue(pods), name_or_alias) or _named(pods, name_or_alias)
        # A write cannot be tried again, so it must not go to a copy that has just left.
        is_safe = len(found) == 1 and found[0].origins and found[0].tool.manifest.hints.read_only
        return found if is_safe else ()

    async def _outside_now(self, upstream: Upstream) -> Upstreams:
        if link := self._outside.link_to(upstream.pod.name):
            await link.look_again()
        _, outside = await self.catalogues()
        return outside.upstreams.get(upstream.tool.name) or (Upstream(upstream.tool, upstream.pod),)

    async def _routed(self, trace: Trace, name: str | None = None) -> dict[str, Upstreams]:
        upstreams, pods = [], self._live.pods
        for route in self._live.config.fallback_routes:
            if name is not None and not fnmatchcase(name, route.tool):
                continue
            pod = pods[route.pod]
            read_at, found = self._read.get((route, pod), (None, ()))
            if read_at is None or time.monotonic() - read_at > self._registry.heartbeat_seconds:
                now = await self._served(pod, route.url, trace)
                found = now or [Upstream(upstream.tool, upstream.pod) for upstream in found]
                self._read[route, pod] = (time.monotonic(), found)
            upstreams += [
                one
                for one in found
                if name in (None, one.tool.name) and fnmatchcase(one.tool.name, route.tool)
            ]
        return grouped(upstreams)

    async def _served(
        self, pod: PodConfig, origin: str, trace: Trace, name: str | None = None
    ) -> list[Upstream]:
        tools: Sequence[Tool] = await self._registry.served_now(pod, origin, trace)
        return [Upstream(tool, pod, [origin]) for tool in tools if name in (None, tool.name)]
