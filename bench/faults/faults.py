"""Each fault returns once its cause is over. Nothing here repairs a hub."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from aiohttp import ClientError, ClientSession

from bench.faults.deployment import Deployment
from bench.faults.pod import pod
from bench.faults.supervisor import Supervised
from bench.faults.workload import APPROVED_WRITE, FREE_WRITE, READ_INTERFACE

Fault = Callable[[], Awaitable[None]]

_WRITES = (FREE_WRITE, APPROVED_WRITE)
_DOWN_SECONDS = 1
_WAYS_TO_BE_WRONG = 8


@dataclass(frozen=True)
class Faults:
    deployment: Deployment
    http: ClientSession
    chance: random.Random
    is_short: bool

    def all(self) -> dict[str, Fault]:
        deployment, redis = self.deployment, self.deployment.redis
        return {
            "SIGKILL a hub": lambda: self._kill(self.chance.choice(deployment.hubs)),
            "SIGKILL a pod": self._kill_pod,
            "SIGKILL PostgreSQL": partial(self._kill, deployment.postgres),
            "SIGKILL the Redis primary": partial(self._strike_redis, redis.kill_primary),
            "SIGKILL both Redis nodes": partial(self._strike_redis, redis.kill_both),
            "Fail Redis over": partial(self._strike_redis, redis.fail_over),
            "Rotate the vault key": self._rotate,
            "Slow model": partial(self._model, "slow", 4),
            "Wrong model": partial(self._model, "wrong", 2 * _WAYS_TO_BE_WRONG),
            "Silent model": partial(self._model, "silent", 4),
            "Slow MCI": partial(self._mci, {"kind": "slow", "seconds": 1.5}),
            "Wrong MCI": partial(self._mci, {"kind": "fail"}, {"kind": "drop"}),
            "Silent MCI": partial(self._mci, {"kind": "slow", "seconds": 10}),
        }

    async def start_hub(self, hub: Supervised) -> None:
        await hub.start()
        async with asyncio.timeout(120):
            while True:
                with suppress(ClientError):
                    async with self.http.get(f"{hub.url}/readyz") as response:
                        if response.ok:
                            return
                await asyncio.sleep(0.2)

    async def _kill(self, victim: Supervised, *writes: str) -> None:
        await self._catch_writes(*writes or _WRITES)
        await victim.kill()
        await asyncio.sleep(_DOWN_SECONDS)
        await (self.start_hub(victim) if victim in self.deployment.hubs else victim.start())

    async def _kill_pod(self) -> None:
        name, write = self.chance.choice([(pod.name, FREE_WRITE), ("sales", APPROVED_WRITE)])
        await self._kill(self.deployment.pods[name], write)

    async def _strike_redis(self, strike: Callable[[], object]) -> None:
        await asyncio.to_thread(self.deployment.redis.rejoin)
        await self._catch_writes(*_WRITES)
        await asyncio.to_thread(strike)

    async def _rotate(self) -> None:
        """A short run's hubs start with the new key added, and keep the old one."""
        for step in ["promote"] if self.is_short else ["add", "promote", "retire --now"]:
            await self.deployment.rotate(*step.split())
            for hub in self.deployment.hubs:
                await hub.stop()
                await self.start_hub(hub)

    async def _model(self, manner: str, replies: int) -> None:
        model = self.deployment.model
        model.manner, enough = manner, model.misbehaved + replies
        async with asyncio.timeout(60):
            while model.misbehaved < enough:  # noqa: ASYNC110
                await asyncio.sleep(0.05)
        model.manner = "well"

    async def _mci(self, *ways: dict[str, object]) -> None:
        for way in ways:
            await self._misbehave(
                way | {"count": 1 if self.is_short else 6}, READ_INTERFACE, *_WRITES
            )

    async def _catch_writes(self, *interfaces: str) -> None:
        """Returns while a write has taken effect, and its answer is still on the way."""
        await self._misbehave({"kind": "slow", "seconds": 1.5}, *interfaces)

    async def _misbehave(self, way: dict[str, object], *interfaces: str) -> None:
        """Returns once requests have met the fault at each of these."""
        url = f"{self.deployment.mci.url}/__admin/faults"
        for interface in interfaces:
            fault = way | {"interfaceId": interface, "afterEffect": True}
            (await self.http.post(url, json=fault, raise_for_status=True)).release()
        async with asyncio.timeout(90):
            while await (await self.http.get(url)).json():  # noqa: ASYNC110
                await asyncio.sleep(0.05)
