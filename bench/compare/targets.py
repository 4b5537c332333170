"""The targets, and whether a result meets them."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass

from bench.compare.result import Result
from bench.compare.rows.calls import CONCURRENCIES, WITH_A_CODE
from bench.compare.rows.chat import LAST_TURN, OWN_API
from bench.compare.rows.results import FIELDS, ROW_COUNT
from bench.compare.rows.streams import LEVEL_SECONDS
from bench.compare.systems.installing import RELEASE

NAMES = {
    "axhub": "AX Hub",
    OWN_API: "AX Hub, `/api/chat`",
    "axhub-pod": "AX Hub, to a pod",
    WITH_A_CODE: "AX Hub, to a pod, echoing a claim number",
    "axhub-server": "AX Hub, to the MCP server",
    RELEASE: "AX Hub 0.1.0",
    "floor": "No checks (floor)",
    "fastmcp": "FastMCP proxy",
    "contextforge": "ContextForge",
    "litellm": "LiteLLM",
    "shield": "LLM Shield Proxy",
    "presidio": "LiteLLM with Presidio",
    "presidio-input": "LiteLLM with Presidio, input only",
    "few": "20 tools",
    "many": "2,000 tools",
}
# The work, its row, our lane, the peer's lane, the metric, and the most that their ratio may be.
_AGAINST_PEERS = (
    ("Call to a pod, CPU, 16 at once", "calls", "axhub-pod x16", "fastmcp x16", "cpuMs", 1),
    ("Call to a pod, CPU, 1 at once", "calls", "axhub-pod x1", "fastmcp x1", "cpuMs", 1.5),
    (
        "Call to an outside server, CPU, 16 at once",
        "calls",
        "axhub-server x16",
        "contextforge x16",
        "cpuMs",
        0.25,
    ),
    ("CPU a chunk", "chunk", "axhub", "litellm", "cpuMs", 0.33),
    ("First token", "first-token", "axhub", "litellm", "firstTokenMs", 1.25),
)
_STREAMS, _MEMORY_MB, _FLAT_PERCENT, _FLAT_SECONDS = 500, 1500, 5, 600
_LEVEL_MB_A_MINUTE = 1


@dataclass(frozen=True)
class Verdict:
    work: str
    against: str
    figure: str
    target: str
    is_met: bool | None
    """None if this run cannot say."""


def rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _ratio(
    work: str, against: str, ours: float | None, theirs: float | None, most: float
) -> Iterator[Verdict]:
    if ours is None:
        return
    target = "below 1×" if most == 1 else f"at most {most:.3g}×"
    if theirs is None:
        yield Verdict(work, against, "not measured", target, None)
    else:
        figure = f"{rounded(ours)} / {rounded(theirs)} ms = **{ours / theirs:.3g}×**"
        is_met = ours < theirs if most == 1 else ours <= most * theirs
        yield Verdict(work, against, figure, target, is_met)


def verdicts(result: Result) -> Iterator[Verdict]:
    median = result.median
    for work, row, lane, peer, metric, most in _AGAINST_PEERS:
        ours, theirs = median(row, lane, metric), median(row, peer, metric)
        yield from _ratio(work, NAMES[peer.split()[0]], ours, theirs, most)
    beside, alone = (median("fairness", "axhub", metric) for metric in ("besideMs", "aloneMs"))
    yield from _ratio("Short chat beside ten long texts", "The chat alone", beside, alone, 3)
    yield from _missed(result, "Those long texts", "Values not masked", "fairness", "axhub")
    for fields in FIELDS:
        ours, theirs = median("result", f"axhub {fields}"), median("result", f"{RELEASE} {fields}")
        work = f"Result of {ROW_COUNT:,} rows, {fields} fields, CPU"
        yield from _ratio(work, NAMES[RELEASE], ours, theirs, 1 / 3)
    wrong = "Values that are no token of their kind"
    yield from _missed(result, "That result, unmarked fields", wrong, "result", "axhub unmarked")
    after, new = median("look-up", "axhub"), median("look-up", "axhub", "newCpuMs")
    yield from _ratio("Look-up after that result, CPU", "One in a new conversation", after, new, 2)
    for lane, api in ((OWN_API, "`/api/chat`"), ("axhub", "chat completions")):
        last, first = median("turns", lane, "lastCpuMs"), median("turns", lane, "firstCpuMs")
        yield from _ratio(f"Turn {LAST_TURN}, CPU, {api}", "Turn 1", last, first, 2)
    for at_once in CONCURRENCIES:
        many, few = median("tools", f"many x{at_once}"), median("tools", f"few x{at_once}")
        work = f"Call among {NAMES['many']}, CPU, {at_once} at once"
        yield from _ratio(work, NAMES["few"], many, few, 1.2)
    if "streams" in result.figures:
        yield from _streams(result.figures["streams"]["axhub"])


def _missed(result: Result, work: str, what: str, row: str, lane: str) -> Iterator[Verdict]:
    """Where only the detector hides thousands of values, its misses are counted, and end no row."""
    if series := result.figures.get(row, {}).get(lane):
        missed = sum(series["missed"])
        figure = f"**{missed:,.0f}** of {sum(series['values']):,.0f}"
        yield Verdict(work, what, figure, "none", not missed)


def _streams(series: dict[str, list[float]]) -> Iterator[Verdict]:
    seconds, memory = series["seconds"], series["memoryMb"]
    held_open = statistics.median(series["open"][len(seconds) // 2 :])
    work = f"{held_open:.0f} open streams, {seconds[-1] / 60:.1f} minutes"

    def verdict(what: str, figure: str, target: str, is_met: bool, is_enough: bool) -> Verdict:
        """Too small a run can miss a target, but not meet it."""
        return Verdict(work, what, figure, target, None if is_met and not is_enough else is_met)

    is_full = held_open >= _STREAMS
    for count, what in (("errors", "Errors"), ("wrong", "Values in the wrong place")):
        figure = f"**{series[count][0]:.0f}** in {series['turns'][0]:,.0f} turns"
        yield verdict(what, figure, "none", not series[count][0], is_full)
    peak = f"**{max(memory):,.0f} MB**, of which the hub {max(series['hubMemoryMb']):,.0f}"
    yield verdict(
        "Peak memory", peak, f"under {_MEMORY_MB:,} MB", max(memory) < _MEMORY_MB, is_full
    )

    def trend(start: int) -> float:
        """MB a second, from that sample on."""
        return statistics.linear_regression(seconds[start:], memory[start:]).slope

    fifth = len(seconds) // 5
    slope = trend(fifth)
    percent = 100 * slope * _FLAT_SECONDS / statistics.mean(memory[fifth:])
    figure = f"{slope * 60:+.1f} MB a minute = **{percent:+.1f}%** in 10 minutes"
    is_long = is_full and seconds[-1] > 0.99 * LEVEL_SECONDS
    is_flat = percent <= _FLAT_PERCENT if is_long else None
    yield Verdict(work, "Memory's trend", figure, f"at most +{_FLAT_PERCENT}%", is_flat)

    growth = trend(len(seconds) // 2) * 60
    yield Verdict(
        work,
        "Memory in the second half",
        f"**{growth:+.1f} MB** a minute",
        f"at most +{_LEVEL_MB_A_MINUTE} MB",
        growth <= _LEVEL_MB_A_MINUTE if is_long else None,
    )
