"""Each fault returns once its cause is over. Nothing here repairs a hub."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil
import psycopg
from aiohttp import ClientError, ClientSession

from bench.faults import clock
from bench.faults.deployment import Deployment
from bench.faults.disk import Disk
from bench.faults.pod import pod
from bench.faults.redis_groups import ReplicatedCluster, Sentinels
from bench.faults.supervisor import Supervised
from bench.faults.workload import (
    APPROVED_WRITE,
    ERRAND_FOR,
    FREE_WRITE,
    READ_INTERFACE,
    TCP_READ,
    Errand,
    Workload,
)
from pii_gateway.masking.scheduling.processes import CAN_FORK

_WRITES = (FREE_WRITE, APPROVED_WRITE)
_DOWN_SECONDS = 1
_FULL_SECONDS = 3
_WAYS_TO_BE_WRONG = 8
# Past a grant's and a pod's lease, past a value's life, and past an `Idempotency-Key`'s.
_JUMP_SECONDS = (120, 3 * 3600, 3 * 86_400)
_SHARDS = 3
_SCANNER = "pii_gateway.masking.scheduling.child"


@dataclass(frozen=True)
class Faults:
    deployment: Deployment
    workload: Workload
    disk: Disk | None
    http: ClientSession
    chance: random.Random
    is_short: bool

    async def start_hub(self, hub: Supervised) -> None:
        await hub.start()
        async with asyncio.timeout(120):
            while True:
                with suppress(ClientError):
                    async with self.http.get(f"{hub.url}/readyz") as response:
                        if response.ok:
                            return
                await asyncio.sleep(0.2)

    async def kill_hub(self) -> None:
        await self.kill(self.chance.choice(self.deployment.hubs))

    async def kill(self, victim: Supervised, *writes: str) -> None:
        await self._catch_writes(*writes or _WRITES)
        await victim.kill()
        await asyncio.sleep(_DOWN_SECONDS)
        await (self.start_hub(victim) if victim in self.deployment.hubs else victim.start())

    async def kill_pod(self) -> None:
        name, write = self.chance.choice([(pod.name, FREE_WRITE), ("sales", APPROVED_WRITE)])
        await self.kill(self.deployment.pods[name], write)

    async def kill_scanners(self) -> None:
        """One in the middle of a scan, and then the process that forks them."""
        self.workload.awaited = [Errand.LONG_TEXT, Errand.LOOK_UP, Errand.TEXT]
        try:
            await _until(partial(self._kill_busy_scanner, with_parent=False))
            await asyncio.sleep(_DOWN_SECONDS)
            await _until(partial(self._kill_busy_scanner, with_parent=True))
        finally:
            self.workload.awaited = []

    def _kill_busy_scanner(self, *, with_parent: bool) -> bool:
        for hub in self.deployment.hubs:
            with suppress(psutil.NoSuchProcess):
                for one in hub.process.children(recursive=True):
                    # Where they are not forked, each is the hub's own child.
                    is_scanner = one.ppid() != hub.process.pid or not CAN_FORK
                    if is_scanner and _SCANNER in one.cmdline() and one.status() == "running":
                        for victim in (one.parent(), one) if with_parent and CAN_FORK else (one,):
                            victim.kill()
                        return True
        return False

    async def strike_sentinels(self, strike: Callable[[Sentinels], object]) -> None:
        await asyncio.to_thread(self.deployment.redis.rejoin)
        await self._catch_writes(*_WRITES)
        await asyncio.to_thread(strike, self.deployment.redis)

    async def strike_cluster(self, strike: Callable[[ReplicatedCluster, int], object]) -> None:
        """Each shard in turn, since only one of them has the list of pods."""
        for shard in range(_SHARDS):
            await self._catch_writes(self.chance.choice(_WRITES))
            await asyncio.to_thread(strike, self.deployment.redis, shard)

    async def fill_redis(self) -> None:
        """First to the brim, where a key that expires lets a write in, and then far past it."""
        primaries = [one.client for one in await asyncio.to_thread(self.deployment.redis.primaries)]

        def refusals() -> int:
            errors = (one.info("errorstats").get("errorstat_OOM", {}) for one in primaries)
            return sum(error.get("count", 0) for error in errors)

        before = refusals()
        await self._catch_writes(*_WRITES)
        try:
            for share in (0.5,) if self.is_short else (1, 0.5):
                for one in primaries:
                    one.config_set("maxmemory", int(one.info("memory")["used_memory"] * share))
                await asyncio.sleep(_DOWN_SECONDS if self.is_short else _FULL_SECONDS)
            await _until(lambda: refusals() > before)
        finally:
            for one in primaries:
                one.config_set("maxmemory", 0)

    async def fill_disk(self) -> None:
        """Until PostgreSQL and a hub have each logged a failed write, and a little longer."""
        disk, postgres = self.disk, self.deployment.postgres
        logs = [postgres.log, *(hub.log for hub in self.deployment.hubs)]
        starts = {log: log.stat().st_size for log in logs}

        def has_struck() -> bool:
            disk.fill()
            of_postgres, *of_hubs = (_read_from(*start) for start in starts.items())
            is_logged = any("checkpoint was not written" in log for log in of_hubs)
            return is_logged and "No space left" in of_postgres

        await asyncio.to_thread(disk.shrink)
        await self._catch_writes(*_WRITES)
        try:
            await _until(has_struck)
            await asyncio.sleep(_FULL_SECONDS)
        finally:
            await asyncio.to_thread(disk.make_room)
        # PostgreSQL exits if it cannot write its log while it recovers.
        await asyncio.sleep(_DOWN_SECONDS)
        if postgres.process.poll() is not None:
            await postgres.start()

    async def jump_clock(self, direction: int) -> None:
        """One hub's, further and further, and then back to the right time."""
        await self._catch_writes(*_WRITES)
        try:
            for seconds in _JUMP_SECONDS:
                clock.set_ahead(self.deployment.folder, direction * seconds)
                await asyncio.sleep(_FULL_SECONDS)
                await _until(partial(self._has_record_at, time.time() + direction * seconds))
        finally:
            clock.set_ahead(self.deployment.folder, 0)

    def _has_record_at(self, moment: float) -> bool:
        newest = "SELECT at FROM audit_records ORDER BY seq DESC LIMIT 200"
        with psycopg.connect(self.deployment.database_url) as db:
            return any(abs(at / 1000 - moment) < 60 for (at,) in db.execute(newest))

    async def rotate(self) -> None:
        """A short run's hubs start with the new key added, and keep the old one."""
        for step in ["promote"] if self.is_short else ["add", "promote", "retire --now"]:
            await self.deployment.rotate(*step.split())
            for hub in self.deployment.hubs:
                await hub.stop()
                await self.start_hub(hub)

    async def upset_model(self, manner: str, replies: int) -> None:
        model = self.deployment.model
        model.manner, enough = manner, model.misbehaved + replies
        try:
            await _until(lambda: model.misbehaved >= enough)
        finally:
            model.manner = "well"

    async def upset_mci(self, *ways: dict[str, object]) -> None:
        for way in ways:
            count = {"count": 1 if self.is_short else 6}
            await self._misbehave(way | count, READ_INTERFACE, TCP_READ, *_WRITES)

    async def _catch_writes(self, *interfaces: str) -> None:
        """Returns while a write has taken effect, and its answer is still on the way."""
        await self._misbehave({"kind": "slow", "seconds": 1.5}, *interfaces)

    async def _misbehave(self, way: dict[str, object], *interfaces: str) -> None:
        """Returns once requests have met the fault at each of these."""
        url = f"{self.deployment.mci.url}/__admin/faults"
        for interface in interfaces:
            fault = way | {"interfaceId": interface, "afterEffect": True}
            (await self.http.post(url, json=fault, raise_for_status=True)).release()
        try:
            async with asyncio.timeout(90):
                while pending := await (await self.http.get(url)).json():
                    self.workload.awaited = [ERRAND_FOR[one["interfaceId"]] for one in pending]
                    await asyncio.sleep(0.1)
        finally:
            self.workload.awaited = []


async def _until(condition: Callable[[], bool]) -> None:
    async with asyncio.timeout(60):
        while not await asyncio.to_thread(condition):  # noqa: ASYNC110
            await asyncio.sleep(0.1)


def _read_from(log: Path, start: int) -> str:
    with log.open("rb") as file:
        file.seek(start)
        return file.read().decode(errors="ignore")


Fault = Callable[[Faults], Awaitable[None]]

FULL_DISK = "Full disk"
CLOCK_JUMPS: dict[str, Fault] = {
    "A hub's clock jumps forwards": lambda f: f.jump_clock(1),
    "A hub's clock jumps backwards": lambda f: f.jump_clock(-1),
}
SHORT: dict[str, Fault] = {
    "SIGKILL a hub": Faults.kill_hub,
    "SIGKILL a pod": Faults.kill_pod,
    "SIGKILL PostgreSQL": lambda f: f.kill(f.deployment.postgres),
    "SIGKILL the Redis primary": lambda f: f.strike_sentinels(Sentinels.kill_primary),
    "SIGKILL both Redis nodes": lambda f: f.strike_sentinels(Sentinels.kill_both),
    "Fail Redis over": lambda f: f.strike_sentinels(Sentinels.fail_over),
    "Full Redis": Faults.fill_redis,
    "Rotate the vault key": Faults.rotate,
    "Slow model": lambda f: f.upset_model("slow", 4),
    "Wrong model": lambda f: f.upset_model("wrong", 2 * _WAYS_TO_BE_WRONG),
    "Silent model": lambda f: f.upset_model("silent", 4),
    "Slow MCI": lambda f: f.upset_mci({"kind": "slow", "seconds": 1.5}),
    "Wrong MCI": lambda f: f.upset_mci({"kind": "fail"}, {"kind": "drop"}),
    "Silent MCI": lambda f: f.upset_mci({"kind": "slow", "seconds": 10}),
}
ON_SENTINELS: dict[str, Fault] = {
    **SHORT,
    **CLOCK_JUMPS,
    FULL_DISK: Faults.fill_disk,
    "SIGKILL a scanning process": Faults.kill_scanners,
}
ON_A_CLUSTER: dict[str, Fault] = {
    "Cluster: SIGKILL each primary": lambda f: f.strike_cluster(ReplicatedCluster.kill_primary),
    "Cluster: fail each primary over": lambda f: f.strike_cluster(ReplicatedCluster.fail_over),
    "Cluster: fill each primary": Faults.fill_redis,
    "Cluster: SIGKILL a hub": Faults.kill_hub,
}
