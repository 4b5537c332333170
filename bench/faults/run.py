"""Keeps users at work while the faults strike, one after another."""

import asyncio
import math
import os
import random
import sys
import time
import traceback
from collections.abc import Collection, Iterable
from contextlib import AsyncExitStack, closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from aiohttp import ClientSession, ClientTimeout, TCPConnector

from bench.faults.client import PATIENCE_SECONDS, Client, Visit
from bench.faults.deployment import deploy
from bench.faults.disk import Disk, NoDiskError
from bench.faults.evidence import Evidence, Recovery
from bench.faults.faults import CLOCK_JUMPS, FULL_DISK, ON_A_CLUSTER, ON_SENTINELS, SHORT, Faults
from bench.faults.redis_groups import ReplicatedCluster, Sentinels
from bench.faults.search import Search
from bench.faults.witnesses import Witnesses
from bench.faults.workload import Errand, Workload

FAULTS = ON_SENTINELS | ON_A_CLUSTER
TURNS_A_ROUND = 2500
_PROGRESS_SECONDS = 30
# For starting, for a fault that is under way when the time is up, and for the checks.
_SPARE_SECONDS = 600
_PROBES = (Errand.LOOK_UP, Errand.TEXT, Errand.BOOK)


@dataclass(frozen=True)
class Plan:
    seed: int = 1
    turns: int = TURNS_A_ROUND
    """At least so many. The users go on until the last fault is over."""
    minutes: float = 30
    """After so long no fault begins, and the run is judged as far as it has come."""
    users: int = 16
    faults: Collection[str] = tuple(FAULTS)
    is_short: bool = False


SHORT_PLAN = Plan(turns=0, users=6, faults=tuple(SHORT), is_short=True)


@dataclass(frozen=True)
class Outcome:
    evidence: Evidence
    client: Client
    seconds: float
    skipped: dict[str, str]
    """The faults that this machine cannot have, and why."""
    shortfall: str | None
    """What of the plan was left undone."""


@dataclass
class _Run:
    plan: Plan
    faults: Faults
    client: Client
    witnesses: Witnesses
    order: list[str]
    started: float = field(default_factory=time.monotonic)
    recoveries: list[Recovery] = field(default_factory=list)
    is_working: bool = False

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    @property
    def must_stop(self) -> bool:
        is_down = any(one.seconds is None for one in self.recoveries)
        return is_down or self.seconds > self.plan.minutes * 60

    async def phase(self, names: list[str]) -> None:
        """Starts the hubs, proves every errand on them, and then lets these faults strike."""
        await asyncio.gather(*map(self.faults.start_hub, self.faults.deployment.hubs))
        if not await self._is_in_service(once=Errand):
            self._say(f"it fails with no fault: {self.client.turns[-1]}")
            self.recoveries.append(Recovery("Starting the hubs", None))
            return
        self.is_working = True
        async with asyncio.TaskGroup() as tasks:
            for number in range(self.plan.users):
                tasks.create_task(self._user(number))
            for name in names:
                await self._strike(name)
                await self._keep_pace()
                if self.must_stop:
                    break
            self.is_working = False

    async def report_progress(self) -> None:
        while True:
            await asyncio.sleep(_PROGRESS_SECONDS)
            self._say(f"load {os.getloadavg()[0]:.1f}")

    async def _user(self, number: int) -> None:
        chance = random.Random(f"{self.plan.seed}/{number}/{len(self.recoveries)}")  # noqa: S311
        visit = Visit(self.faults.deployment.url, ("counselor", "agent")[number % 2], chance)
        workload = self.faults.workload
        while self.is_working:
            await self.client.errand(visit, workload.messages(workload.pick(chance), chance))
            if chance.random() > 0.7:
                visit.conversation = None
            await asyncio.sleep(chance.uniform(0, 2))

    async def _strike(self, name: str) -> None:
        await self.witnesses.sample()
        started = time.monotonic()
        try:
            await FAULTS[name](self.faults)
            is_back = await self._is_in_service()
        except Exception:  # noqa: BLE001
            # The run fails, but what it has seen so far is still judged.
            traceback.print_exc()
            is_back = False
        seconds = time.monotonic() - started
        self.recoveries.append(Recovery(name, seconds if is_back else None))
        self._say(f"{name}: {'back' if is_back else 'NOT BACK'} after {seconds:.1f} s")

    async def _keep_pace(self) -> None:
        """Spreads the faults evenly over the turns, or over the time if the turns lag behind."""
        share = len(self.recoveries) / len(self.order)
        turns, seconds = share * self.plan.turns, share * self.plan.minutes * 60
        while self.client.begun < turns and self.seconds < seconds and not self.must_stop:  # noqa: ASYNC110
            await asyncio.sleep(0.1)

    async def _is_in_service(self, once: Iterable[Errand] = ()) -> bool:
        """True once each hub has done a read, a write and an approved write, and one did `once`."""

        async def succeed(url: str, errand: Errand) -> None:
            chance = random.Random(f"{self.plan.seed}/{len(self.recoveries)}{url}{errand}")  # noqa: S311
            while True:
                messages = self.faults.workload.messages(errand, chance)
                if await self.client.errand(Visit(url, "counselor", chance), messages):
                    return
                await asyncio.sleep(0.5)

        deployment = self.faults.deployment
        with suppress(TimeoutError):
            probes = [succeed(hub.url, errand) for hub in deployment.hubs for errand in _PROBES]
            await asyncio.wait_for(asyncio.gather(*probes), PATIENCE_SECONDS)
            probes = [succeed(deployment.url, errand) for errand in once if errand not in _PROBES]
            await asyncio.wait_for(asyncio.gather(*probes), PATIENCE_SECONDS)
            return True
        return False

    def _say(self, news: str) -> None:
        minutes, seconds = divmod(round(self.seconds), 60)
        faults = f"{len(self.recoveries)} of {len(self.order)} faults"
        sys.stderr.write(f"{minutes:2}:{seconds:02}  {self.client.begun} turns, {faults}; {news}\n")


async def run(plan: Plan, folder: Path) -> Outcome:
    # PostgreSQL may run as another user, and lives in here.
    await asyncio.to_thread(folder.chmod, 0o711)
    (stores := folder / "stores").mkdir(0o711)
    workload = Workload(plan.seed, long_chars=4000 if plan.is_short else 16_000)
    search, chance = Search(workload.values, workload.phones), random.Random(plan.seed)  # noqa: S311
    async with asyncio.timeout(plan.minutes * 60 + _SPARE_SECONDS), AsyncExitStack() as stack:
        disk, skipped = None, {}
        if FULL_DISK in plan.faults:
            try:
                disk = stack.enter_context(closing(Disk.mounted(stores)))
            except NoDiskError as error:
                skipped[FULL_DISK] = str(error)
        phases = _phases(plan, skipped, chance)
        groups = [stack.enter_context(group(folder)) for group in phases]
        deployment = await stack.enter_async_context(
            deploy(folder, stores, groups[0], workload, search)
        )
        if CLOCK_JUMPS.keys() & set(plan.faults):
            deployment.make_clock_settable()
        if plan.is_short:
            await deployment.rotate("add")
        http = await stack.enter_async_context(
            ClientSession(connector=TCPConnector(force_close=True), timeout=ClientTimeout())
        )
        state = _Run(
            plan,
            Faults(deployment, workload, disk, http, chance, plan.is_short),
            client := Client(http, deployment.keys, search),
            witnesses := Witnesses(deployment, http, search),
            [name for names in phases.values() for name in names],
        )
        stack.callback(asyncio.create_task(state.report_progress()).cancel)
        for group, names in zip(groups, phases.values(), strict=True):
            if state.must_stop:
                break
            if group is not groups[0]:
                await witnesses.sample()
                await asyncio.gather(*(hub.stop() for hub in deployment.hubs))
                deployment.use(group)
            await state.phase(names)
        seconds, struck = state.seconds, len(state.recoveries)
        evidence = await witnesses.gather(workload, client, state.recoveries)
    is_done = client.begun >= plan.turns and struck == len(state.order)
    shortfall = f"{client.begun} of {plan.turns} turns, and {struck} of {len(state.order)} faults"
    return Outcome(evidence, client, seconds, skipped, None if is_done else shortfall)


def _phases(
    plan: Plan, skipped: Collection[str], chance: random.Random
) -> dict[type[Sentinels | ReplicatedCluster], list[str]]:
    """The faults on each kind of Redis, in rounds that each have an order of their own."""
    phases = {}
    for group, faults in {Sentinels: ON_SENTINELS, ReplicatedCluster: ON_A_CLUSTER}.items():
        if names := [name for name in faults if name in plan.faults and name not in skipped]:
            rounds = range(max(1, math.ceil(plan.turns / TURNS_A_ROUND)))
            phases[group] = [name for _ in rounds for name in chance.sample(names, len(names))]
    return phases or {Sentinels: []}
