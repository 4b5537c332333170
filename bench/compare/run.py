"""One run: starts the chosen systems, and measures the chosen rows."""

import asyncio
import signal
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.compare.payloads import WrongAnswerError
from bench.compare.processes import NotMeasuredError, note
from bench.compare.result import Result
from bench.compare.rounds import Figures
from bench.compare.rows.calls import WITH_A_CODE, measure_calls, to_pod
from bench.compare.rows.chat import measure_chunks, measure_first_token, measure_turns
from bench.compare.rows.fairness import measure_fairness
from bench.compare.rows.results import measure_look_ups, measure_results
from bench.compare.rows.streams import LEVEL_SECONDS, measure_streams, start_scanning_processes
from bench.compare.stage import Stage, System, open_stage
from bench.compare.systems.contextforge import start_contextforge
from bench.compare.systems.fastmcp import start_fastmcp
from bench.compare.systems.floor import start_floor
from bench.compare.systems.hub import start_hub
from bench.compare.systems.installing import OUTPUT, RELEASE, REQUIREMENTS, install
from bench.compare.systems.litellm import start_guarded, start_litellm
from bench.compare.systems.shield import start_shield

ROWS = (
    "pod",
    "server",
    "first-token",
    "chunk",
    "fairness",
    "result",
    "look-up",
    "turns",
    "tools",
    "streams",
)
_CALL_ROWS, _CHAT_ROWS = {"pod", "server"}, {"first-token", "chunk"}
# How each starts, and the rows that it takes part in.
_OTHERS: dict[str, tuple[Callable[[Stage], Awaitable[System]], set[str]]] = {
    "floor": (start_floor, _CALL_ROWS | _CHAT_ROWS),
    "fastmcp": (start_fastmcp, _CALL_ROWS),
    "contextforge": (start_contextforge, _CALL_ROWS),
    "litellm": (start_litellm, _CALL_ROWS | _CHAT_ROWS),
    "shield": (start_shield, _CHAT_ROWS),
    "presidio": (partial(start_guarded, name="presidio", scope="both"), _CHAT_ROWS),
    "presidio-input": (partial(start_guarded, name="presidio-input", scope="input"), _CHAT_ROWS),
}
SYSTEMS = ("axhub", RELEASE, *_OTHERS)
_FEW_TOOLS, _MANY_TOOLS = 20, 2000


@dataclass(frozen=True)
class Options:
    rows: tuple[str, ...] = ROWS
    systems: tuple[str, ...] = SYSTEMS
    rounds: int = 5
    round_seconds: float = 0.6
    streams: int = 500
    stream_seconds: float = LEVEL_SECONDS
    postgres: bool = False
    profile: bool = False


async def run(options: Options, output: Path) -> Result:
    """Saves the result after each row. A row that fails has no figures, and the next goes on."""
    result = Result.begin("PostgreSQL" if options.postgres else "SQLite", options.rounds)
    started = time.monotonic()
    # Not the system's temporary folder, which may be in memory: the audit log must reach a disk.
    OUTPUT.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=OUTPUT) as folder:
        async with open_stage(Path(folder), options.rounds, options.round_seconds) as stage:
            systems = await _start_systems(stage, options, result)
            for name, measure in _measurements(stage, systems, options).items():
                note(f"Measuring {name}, {time.monotonic() - started:.0f} seconds into the run")
                async with _profiled(systems.get("axhub") if options.profile else None, name):
                    try:
                        result.add(name, await measure())
                    except Exception as error:  # noqa: BLE001
                        is_ours = isinstance(error, WrongAnswerError | NotMeasuredError)
                        result.failed[name] = str(error) if is_ours else repr(error)
                        note(f"{name} failed. {result.failed[name]}")
                result.save(output)
    return result


async def _start_systems(stage: Stage, options: Options, result: Result) -> dict[str, System]:
    """All at once, since each takes seconds of one core."""
    ours = partial(start_hub, tool_count=_FEW_TOOLS, postgres=options.postgres)
    known = {
        "axhub": (partial(ours, name="axhub"), set(ROWS)),
        RELEASE: (partial(ours, name=RELEASE), {"result"}),
        **_OTHERS,
    }
    starts = {
        name: start(stage)
        for name, (start, rows) in known.items()
        if name in options.systems and rows & set(options.rows)
    }
    note(f"Starting {', '.join(starts)}; logs are in {stage.processes.folder}")
    outcomes = await asyncio.gather(*starts.values(), return_exceptions=True)
    systems = {}
    for name, outcome in zip(starts, outcomes, strict=True):
        if isinstance(outcome, System):
            systems[name] = outcome
        elif isinstance(outcome, NotMeasuredError) and name != "axhub":
            result.not_measured[name] = str(outcome)
        else:
            raise outcome
    if hub := systems.get("axhub"):
        note(f"The hub has pid {hub.counted['server'].pid}")
    result.versions.update(
        {name: REQUIREMENTS[name][0] for name in systems if name in REQUIREMENTS}
    )
    return systems


def _measurements(
    stage: Stage, systems: dict[str, System], options: Options
) -> dict[str, Callable[[], Awaitable[Figures]]]:
    rows = set(options.rows)
    hubs = [systems[name] for name in ("axhub", RELEASE) if name in systems]
    systems = {name: system for name, system in systems.items() if name != RELEASE}
    callers = {name: system for name, system in systems.items() if name != "axhub"}
    wanted: dict[str, Callable[[], Awaitable[Figures]]] = {
        "calls": lambda: measure_calls(stage, callers),
        "first-token": lambda: measure_first_token(stage, systems),
        "chunk": lambda: measure_chunks(stage, systems),
    }
    if hub := systems.get("axhub"):
        ours = {"pod": to_pod(hub), "server": hub}
        callers |= {f"axhub-{row}": system for row, system in ours.items() if row in rows}
        callers |= {WITH_A_CODE: ours["pod"]} if "pod" in rows else {}

        async def measure_tools() -> Figures:
            big = await start_hub(stage, "axhub-big", _MANY_TOOLS, options.postgres)
            note(f"The hub with {_MANY_TOOLS} tools has pid {big.counted['server'].pid}")
            return await measure_calls(stage, {"few": to_pod(hub), "many": to_pod(big)})

        async def hold_streams() -> Figures:
            # What earlier rows left in a hub would expire meanwhile, and hide any growth.
            is_used = rows != {"streams"}
            new = (
                await start_hub(stage, "axhub-new", _FEW_TOOLS, options.postgres)
                if is_used
                else hub
            )
            await start_scanning_processes(stage, new)
            return await measure_streams(stage, new, options.streams, options.stream_seconds)

        wanted |= {
            "fairness": lambda: measure_fairness(stage, hub),
            "result": lambda: measure_results(stage, hubs),
            "look-up": lambda: measure_look_ups(stage, hub),
            "tools": measure_tools,
            "turns": lambda: measure_turns(stage, hub),
            "streams": hold_streams,
        }
    if rows & _CALL_ROWS:
        rows.add("calls")
    return {name: measure for name, measure in wanted.items() if name in rows}


@asynccontextmanager
async def _profiled(hub: System | None, row: str) -> AsyncIterator[None]:
    if hub is None:
        yield
        return
    output = OUTPUT / f"{row}.folded"
    options = ["--pid", str(hub.counted["server"].pid), "--format", "raw", "--output", str(output)]
    spy = await asyncio.create_subprocess_exec(
        await install("py-spy") / "py-spy", "record", "--nonblocking", "--gil", *options
    )
    try:
        yield
    finally:
        spy.send_signal(signal.SIGINT)
        await spy.wait()
