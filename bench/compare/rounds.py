"""Takes turns among the systems in short rounds, so that all meet the same machine."""

import asyncio
import statistics
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence

from bench.compare.payloads import WrongAnswerError
from bench.compare.processes import cpu_seconds
from bench.compare.stage import System

Sample = dict[str, float]
Lane = Callable[[], Awaitable[Sample]]
Figures = dict[str, dict[str, list[float]]]
"""Each round's value, by lane and then by metric."""

HEAVY_ROUNDS = 3
"""The most rounds of a row whose rounds take many seconds."""
_SETTLE_SECONDS, _MOST_SETTLINGS = 0.05, 100


async def interleave(
    lanes: Mapping[str, Lane], rounds: int, warm_up: Mapping[str, Lane] | None = None
) -> Figures:
    """One more round comes first, to warm up. Heavy rows give smaller lanes for that."""
    figures: Figures = {name: defaultdict(list) for name in lanes}
    for number in range(rounds + 1):
        for name in reversed(list(lanes)) if number % 2 else lanes:
            try:
                sample = await (warm_up if warm_up and not number else lanes)[name]()
            except WrongAnswerError as error:
                raise WrongAnswerError(f"{name}: {error}") from None
            for metric, value in sample.items() if number else ():
                figures[name][metric].append(value)
    return figures


async def settle(system: System) -> None:
    """Waits for work that was put off until after the answer, so that it counts too."""
    used = cpu_seconds(system.counted.values())
    for _ in range(_MOST_SETTLINGS):
        await asyncio.sleep(_SETTLE_SECONDS)
        before, used = used, cpu_seconds(system.counted.values())
        if used - before < _SETTLE_SECONDS / 10:
            return


async def cpu_ms(system: System, work: Callable[[], Awaitable[int]]) -> Sample:
    """The CPU for each of the units that `work` says it did."""
    before = {name: cpu_seconds([one]) for name, one in system.counted.items()}
    units = await work()
    await settle(system)
    spent = {
        name: (cpu_seconds([one]) - before[name]) * 1000 / units
        for name, one in system.counted.items()
    }
    return {"cpuMs": sum(spent.values()), "helpersCpuMs": sum(spent.values()) - spent["server"]}


async def repeat(
    system: System, workers: Sequence[Callable[[], Awaitable[object]]], seconds: float
) -> Sample:
    """Each worker goes again as soon as it has its answer, and at least twice."""
    waits: list[float] = []
    started = time.perf_counter()
    ended = started

    async def keep_going(worker: Callable[[], Awaitable[object]]) -> None:
        nonlocal ended
        done = 0
        while (sent := time.perf_counter()) < started + seconds or done < 2:
            await worker()
            ended, done = time.perf_counter(), done + 1
            waits.append(ended - sent)

    async def work() -> int:
        await asyncio.gather(*map(keep_going, workers))
        return len(waits)

    return await cpu_ms(system, work) | {
        "latencyMs": statistics.median(waits) * 1000,
        "perSecond": len(waits) / (ended - started),
    }
