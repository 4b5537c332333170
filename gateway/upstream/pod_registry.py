"""The live registry in Redis: which pods run, where, and with which manifest."""

import asyncio
import hashlib
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from redis.asyncio import Redis

from gateway.auth.live import LiveConfig
from gateway.config import PodConfig, origin_of
from gateway.registry.catalogue import Catalogue, Instance, read_manifest
from gateway.registry.tools import Tool
from gateway.upstream.pod_client import ManifestBody, PodClient, PodError
from hub_core.errors import BadRequestError, ForbiddenError, HubError, UnavailableError
from hub_core.stores.batching import Batcher
from hub_core.stores.redis import fail_closed
from hub_core.trace import Trace

_INSTANCES = "axhub:registry:instances"
_HEARTBEATS = "axhub:registry:heartbeats"
_MISSED_HEARTBEATS = 3
_REMEMBER_SECONDS = 24 * 60 * 60
# For this long after its lease ends, a replica that never deregistered is still asked.
_DOUBT_SECONDS = 10 * 60
# How soon a read follows what a pod has told another replica. Heartbeats take far longer.
_FRESH_SECONDS = 0.25

# Pod, origin, manifest digest, and whether it is live.
_Row = tuple[PodConfig, str, str, bool]


class _Reading(NamedTuple):
    catalogue: Catalogue
    at: float
    pods: Mapping[str, PodConfig]
    changes: int


class Registry:
    def __init__(
        self,
        redis: Redis,
        live: LiveConfig,
        client: PodClient,
        kinds: Collection[str],
        heartbeat_seconds: float,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.heartbeat_seconds = heartbeat_seconds
        self._redis: Any = redis
        self._live = live
        self._client = client
        self._kinds = kinds
        self._clock = clock
        self._parsed: dict[tuple[str, str], tuple[Tool, ...]] = {}
        self._parsing: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._refused: dict[str, tuple[str, str]] = {}
        self._searches: dict[str, tuple[float, asyncio.Task[None]]] = {}
        self._reads = Batcher(self._read_for_all)
        self._current: tuple[list[_Row], Catalogue] = ([], Catalogue([]))
        self._recent: _Reading | None = None
        self._changes = 0

    async def register(self, pod: PodConfig, url: str, trace: Trace) -> None:
        """Also the heartbeat. It reads the manifest from the pod, so a change cannot be hidden."""
        origin = _allowed_origin(pod, url)
        try:
            body = await self._client.manifest(pod, origin, trace)
        except PodError as error:
            reason = f"The manifest could not be read: {error.message}."
            raise UnavailableError("MANIFEST_UNREACHABLE", reason) from None
        digest = _digest(pod, body)
        try:
            await self._parse(pod, digest, body.content)
        except ValueError as error:
            await self.leave(pod, url)
            raise BadRequestError(
                "INVALID_MANIFEST", f"The manifest is refused: {error}."
            ) from None
        lease_end = self._clock() + _MISSED_HEARTBEATS * self.heartbeat_seconds
        with fail_closed("registry"):
            if not await self._redis.expire(_manifest_key(digest), _REMEMBER_SECONDS):
                await self._redis.set(_manifest_key(digest), body.content, ex=_REMEMBER_SECONDS)
            await self._redis.hset(_INSTANCES, f"{pod.name} {origin}", f"{digest} {lease_end}")
            self._changes += 1
            await self._redis.hset(_HEARTBEATS, f"{pod.name} {origin}", self._clock())

    async def look_for(self, pod: PodConfig, trace: Trace) -> None:
        """Asks the copies whose heartbeats have stopped: a busy hub may only be late to hear them.

        Callers share one search for the length of a heartbeat.
        """
        began, search = self._searches.get(pod.name, (float("-inf"), None))
        if search is None or (search.done() and self._clock() - began > self.heartbeat_seconds):
            search = asyncio.create_task(self._ask_silent_copies(pod, trace))
            self._searches[pod.name] = (self._clock(), search)
        await asyncio.shield(search)

    async def _ask_silent_copies(self, pod: PodConfig, trace: Trace) -> None:
        with suppress(HubError), fail_closed("registry"):
            asking = []
            for place, lease in (await self._redis.hgetall(_INSTANCES)).items():
                name, origin = place.decode().split()
                digest, lease_end = lease.decode().split()
                is_recent = float(lease_end) > self._clock() - _DOUBT_SECONDS
                if name == pod.name and is_recent and _still_counts(pod, origin, digest):
                    asking.append(self.register(pod, origin, trace))
            await asyncio.gather(*asking, return_exceptions=True)

    async def silences(self) -> dict[tuple[str, ...], int]:
        """The seconds since each copy's last heartbeat, by pod and origin."""
        with fail_closed("registry"):
            beats = await self._redis.hgetall(_HEARTBEATS)
        return {
            tuple(place.decode().split()): max(0, int(self._clock() - float(at)))
            for place, at in beats.items()
        }

    async def served_now(self, pod: PodConfig, origin: str, trace: Trace) -> tuple[Tool, ...]:
        """Asks the pod itself. It serves nothing if it does not answer with a sound manifest."""
        try:
            body = await self._client.manifest(pod, origin, trace)
            return await self._parse(pod, _digest(pod, body), body.content)
        except (PodError, ValueError):
            return ()

    async def leave(self, pod: PodConfig, url: str) -> None:
        place = f"{pod.name} {_allowed_origin(pod, url)}"
        with fail_closed("registry"):
            if lease := await self._redis.hget(_INSTANCES, place):
                digest = lease.decode().split()[0]
                await self._redis.hset(
                    _INSTANCES, place, f"{digest} {self._clock() - _DOUBT_SECONDS}"
                )
                self._changes += 1

    async def catalogue(self) -> Catalogue:
        """Read from Redis each time, once for all who ask together."""
        return await self._reads.ask(None)

    def recent(self) -> Catalogue | None:
        """The catalogue of a moment ago, unless this replica knows of a change since."""
        if (last := self._recent) is None or time.monotonic() - last.at > _FRESH_SECONDS:
            return None
        is_same = last.pods is self._live.pods and last.changes == self._changes
        return last.catalogue if is_same else None

    async def _read_for_all(self, askers: list[None]) -> list[Catalogue]:
        before = (time.monotonic(), self._live.pods, self._changes)
        self._recent = _Reading(await self._read(), *before)
        return [self._recent.catalogue] * len(askers)

    async def _read(self) -> Catalogue:
        """Reads the catalogue, and rebuilds it only when something has changed."""
        with fail_closed("registry"):
            rows = await self._rows()
            if rows == self._current[0]:
                return self._current[1]
            instances = [await self._instance(*row) for row in rows]
        catalogue = Catalogue(instance for instance in instances if instance)
        if all(instances):
            self._current = (rows, catalogue)
            in_use = {(pod.name, digest) for pod, _, digest, _ in rows}
            self._parsed = {key: tools for key, tools in self._parsed.items() if key in in_use}
        return catalogue

    async def _rows(self) -> list[_Row]:
        rows, now = [], self._clock()
        for place, lease in sorted((await self._redis.hgetall(_INSTANCES)).items()):
            (name, origin), (digest, lease_end) = place.decode().split(), lease.decode().split()
            if float(lease_end) < now - _REMEMBER_SECONDS / 2:
                await self._redis.hdel(_INSTANCES, place)
                await self._redis.hdel(_HEARTBEATS, place)
            elif (pod := self._live.pods.get(name)) and _still_counts(pod, origin, digest):
                rows.append((pod, origin, digest, float(lease_end) > now))
        return rows

    async def _instance(
        self, pod: PodConfig, origin: str, digest: str, is_live: bool
    ) -> Instance | None:
        tools = self._parsed.get((pod.name, digest))
        if tools is None:
            # Another replica took the registration.
            if (body := await self._redis.get(_manifest_key(digest))) is None:
                return None
            try:
                tools = await self._parse(pod, digest, body)
            except ValueError:
                return None
        return Instance(pod, origin, tools, is_live)

    async def _parse(self, pod: PodConfig, digest: str, body: bytes) -> tuple[Tool, ...]:
        """A large manifest takes seconds, so copies and retries share one reading, good or bad."""
        if (tools := self._parsed.get((pod.name, digest))) is not None:
            return tools
        async with self._parsing[pod.name]:
            refused, reason = self._refused.get(pod.name, (None, ""))
            if refused == digest:
                raise ValueError(reason)
            if (tools := self._parsed.get((pod.name, digest))) is None:
                try:
                    tools = await asyncio.to_thread(read_manifest, pod, body, self._kinds)
                except ValueError as error:
                    self._refused[pod.name] = (digest, str(error))
                    raise
                self._parsed[pod.name, digest] = tools
        return tools


def _digest(pod: PodConfig, body: ManifestBody) -> str:
    return f"{body.sha256}.{_account(pod)}"


def _account(pod: PodConfig) -> str:
    return hashlib.sha256(f"{pod.publisher} {pod.key_hash}".encode()).hexdigest()[:16]


def _still_counts(pod: PodConfig, origin: str, digest: str) -> bool:
    """A registration counts only under the key that made it, and at an address still allowed."""
    return digest.endswith(f".{_account(pod)}") and pod.allows(origin)


def _manifest_key(digest: str) -> str:
    return f"axhub:registry:manifest:{digest}"


def _allowed_origin(pod: PodConfig, url: str) -> str:
    try:
        origin = origin_of(url)
    except ValueError as error:
        raise BadRequestError("INVALID_REQUEST", f"url: {error}") from None
    if not pod.allows(origin):
        reason = f"That address is not among the `urls` configured for the pod {pod.name}."
        raise ForbiddenError("ADDRESS_NOT_ALLOWED", reason)
    return origin
