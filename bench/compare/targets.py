"""The targets, and whether a result meets them."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass

from bench.compare.result import Result
from bench.compare.rows.calls import CONCURRENCIES, WITH_A_CODE
from bench.compare.rows.chat import LAST_TURN, OWN_API

NAMES = {
    "axhub": "AX Hub",
    OWN_API: "AX Hub, `/api/chat`",
    "axhub-pod": "AX Hub, to a pod",
    WITH_A_CODE: "AX Hub, to a pod, echoing a claim number",
    "axhub-server": "AX Hub, to the MCP server",
    "floor": "No checks (floor)",
    "fastmcp": "FastMCP proxy",
    "contextforge": "ContextForge",
    "litellm": "LiteLLM",
    "presidio": "LiteLLM with Presidio",
    "presidio-input": "LiteLLM with Presidio, input only",
    "few": "20 tools",
    "many": "2,000 tools",
}
_CALL_TARGETS = {
    ("pod", "Call to a pod"): {"contextforge": 0.1, "litellm": 0.1, "fastmcp": 1, "floor": 4},
    ("server", "Call to the MCP server"): {"contextforge": 0.25, "litellm": 0.25},
}
_STREAMS, _MEMORY_MB, _FLAT_PERCENT, _FLAT_SECONDS = 500, 1500, 5, 600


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
    for (row, work), targets in _CALL_TARGETS.items():
        for at_once in CONCURRENCIES:
            ours = median("calls", f"axhub-{row} x{at_once}")
            for peer, most in targets.items():
                theirs = median("calls", f"{peer} x{at_once}")
                yield from _ratio(
                    f"{work}, CPU, {at_once} at once", NAMES[peer], ours, theirs, most
                )
    for row, work, metric, peer, most in (
        ("first-token", "First token", "firstTokenMs", "litellm", 1.5),
        ("first-token", "First token", "firstTokenMs", "presidio", 1 / 20),
        ("chunk", "CPU a chunk", "cpuMs", "litellm", 1 / 3),
    ):
        ours, theirs = median(row, "axhub", metric), median(row, peer, metric)
        yield from _ratio(work, NAMES[peer], ours, theirs, most)
    for lane, api in ((OWN_API, "`/api/chat`"), ("axhub", "chat completions")):
        last, first = median("turns", lane, "lastCpuMs"), median("turns", lane, "firstCpuMs")
        yield from _ratio(f"Turn {LAST_TURN}, CPU, {api}", "Turn 1", last, first, 2)
    for at_once in CONCURRENCIES:
        many, few = median("tools", f"many x{at_once}"), median("tools", f"few x{at_once}")
        work = f"Call among {NAMES['many']}, CPU, {at_once} at once"
        yield from _ratio(work, NAMES["few"], many, few, 1.2)
    if "streams" in result.figures:
        yield from _streams(result.figures["streams"]["axhub"])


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

    settled = len(seconds) // 5
    slope = statistics.linear_regression(seconds[settled:], memory[settled:]).slope
    percent = 100 * slope * _FLAT_SECONDS / statistics.mean(memory[settled:])
    figure = f"{slope * 60:+.1f} MB a minute = **{percent:+.1f}%** in 10 minutes"
    is_long = is_full and seconds[-1] > 0.99 * _FLAT_SECONDS
    is_flat = percent <= _FLAT_PERCENT if is_long else None
    yield Verdict(work, "Memory's trend", figure, f"at most +{_FLAT_PERCENT}%", is_flat)
