"""Keeps users at work while the faults strike, one after another."""

import asyncio
import random
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from aiohttp import ClientSession, ClientTimeout, TCPConnector

from bench.faults.client import PATIENCE_SECONDS, Client
from bench.faults.deployment import Deployment, deploy
from bench.faults.evidence import Evidence, Recovery
from bench.faults.faults import Faults
from bench.faults.witnesses import Witnesses
from bench.faults.workload import Errand, Workload

_MOST_SECONDS = 1800


@dataclass(frozen=True)
class Plan:
    seed: int = 1
    turns: int = 2000
    """At least so many. The users go on until the last fault is over."""
    is_short: bool = False

    @property
    def users(self) -> int:
        return 6 if self.is_short else 12


@dataclass
class _Run:
    plan: Plan
    deployment: Deployment
    workload: Workload
    client: Client
    is_over: bool = False
    recoveries: list[Recovery] = field(default_factory=list)

    async def user(self, number: int) -> None:
        chance = random.Random(f"{self.plan.seed}/{number}")  # noqa: S311
        who, conversation = ("counselor", "agent")[number % 2], None
        while not self.is_over:
            ask = self.workload.ask(chance.choice(list(Errand)), chance)
            turn = await self.client.errand(self.deployment.url, who, ask, conversation, chance)
            conversation = turn.conversation if chance.random() < 0.7 else None
            await asyncio.sleep(chance.uniform(0, 2))

    async def strike(self, faults: Faults, witnesses: Witnesses) -> None:
        order = [*faults.all().items()] * (1 if self.plan.is_short else 2)
        faults.chance.shuffle(order)
        for done, (name, fault) in enumerate(order):
            await self._until_turns(self.plan.turns * done // len(order))
            await witnesses.sample()
            started = time.monotonic()
            await fault()
            is_back = await self.is_in_service()
            self.recoveries.append(Recovery(name, time.monotonic() - started if is_back else None))
            sys.stderr.write(f"{self.recoveries[-1]}\n")
            if not is_back:
                break
        else:
            await self._until_turns(self.plan.turns)
        self.is_over = True

    async def is_in_service(self) -> bool:
        """True once each hub has done a read, a write and an approved write."""

        async def succeed(url: str, errand: Errand) -> None:
            chance = random.Random(f"{self.plan.seed}/{len(self.recoveries)}{url}{errand}")  # noqa: S311
            while True:
                ask = self.workload.ask(errand, chance)
                if (await self.client.errand(url, "counselor", ask, None, chance)).has_result:
                    return
                await asyncio.sleep(0.5)

        hubs = self.deployment.hubs
        with suppress(TimeoutError):
            probes = (succeed(hub.url, errand) for hub in hubs for errand in Errand)
            await asyncio.wait_for(asyncio.gather(*probes), PATIENCE_SECONDS)
            return True
        return False

    async def _until_turns(self, count: int) -> None:
        while sum(bool(t.frames and not t.repeats) for t in self.client.turns) < count:  # noqa: ASYNC110
            await asyncio.sleep(0.1)


async def run(plan: Plan, folder: Path) -> tuple[Evidence, Client]:
    workload = Workload(plan.seed)
    async with (
        asyncio.timeout(_MOST_SECONDS),
        deploy(folder, workload) as deployment,
        ClientSession(connector=TCPConnector(force_close=True), timeout=ClientTimeout()) as http,
    ):
        faults = Faults(deployment, http, random.Random(plan.seed), plan.is_short)  # noqa: S311
        if plan.is_short:
            await deployment.rotate("add")
        await asyncio.gather(*map(faults.start_hub, deployment.hubs))
        state = _Run(plan, deployment, workload, Client(http, deployment.keys))
        witnesses = Witnesses(deployment, http)
        if not await state.is_in_service():
            raise RuntimeError(f"It fails with no fault: {state.client.turns[-1]}")
        async with asyncio.TaskGroup() as tasks:
            for number in range(plan.users):
                tasks.create_task(state.user(number))
            await state.strike(faults, witnesses)
        evidence = await witnesses.gather(workload.planted, state.client, state.recoveries)
        return evidence, state.client
