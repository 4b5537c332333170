"""A result as Markdown."""

from collections.abc import Iterable, Sequence
from statistics import median

from bench.compare.result import Result
from bench.compare.rounds import HEAVY_ROUNDS
from bench.compare.rows.calls import CONCURRENCIES
from bench.compare.rows.chat import OWN_API
from bench.compare.targets import NAMES, rounded, verdicts

_MET = {True: "Yes", False: "**No**", None: "Not judged"}
# A column's heading, row, lane suffix, metric and scale.
_Column = tuple[str, str, str, str, int]
_CALL_COLUMNS: list[_Column] = [
    (f"{heading}, {at_once} at once", "calls", f" x{at_once}", metric, 1)
    for at_once in CONCURRENCIES
    for heading, metric in (
        ("CPU ms", "cpuMs"),
        ("Latency ms", "latencyMs"),
        ("Calls a second", "perSecond"),
    )
]
_CHAT_COLUMNS: list[_Column] = [
    ("First token, ms", "first-token", "", "firstTokenMs", 1),
    ("CPU µs a chunk, in a burst", "chunk", "", "cpuMs", 1000),
    ("CPU µs a chunk, 5 ms apart", "first-token", "", "cpuMs", 1000),
]


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in rows]
    head = [f"| {' | '.join(headings)} |", "|---" * len(headings) + "|"]
    return "\n".join(head + lines) if lines else ""


def _figures(result: Result, title: str, columns: list[_Column]) -> str:
    rows = []
    for lane, name in NAMES.items():
        cells = [
            rounded(value * scale) if (value := result.median(row, lane + suffix, metric)) else ""
            for _, row, suffix, metric, scale in columns
        ]
        if any(cells):
            rows.append([name, *cells])
    return _table([title, *(column[0] for column in columns)], rows)


def _fairness(result: Result) -> str:
    if not (series := result.figures.get("fairness", {}).get("axhub")):
        return ""
    cells = {
        "Short chat alone, ms": median(series["aloneMs"]),
        "Beside the long texts, ms": median(series["besideMs"]),
        "The worst, ms": max(series["worstMs"]),
        "Short chats counted": sum(series["chats"]),
        "All ten long texts, seconds": median(series["longSeconds"]),
        "Cores kept busy": median(series["cores"]),
    }
    return _table(list(cells), [[rounded(value) for value in cells.values()]])


def _look_ups(result: Result) -> str:
    rows = []
    for lane, name in (("axhub", "A call"), (OWN_API, "A chat turn with that call")):
        if series := result.figures.get("look-up", {}).get(lane):
            new = median(series["newCpuMs"])
            after = (median(series[metric]) for metric in ("cpuMs", "firstCpuMs"))
            rows.append([name, rounded(new), *(f"{rounded(ms)} ({ms / new:.3g}×)" for ms in after)])
    headings = [
        "Look-up, CPU ms",
        "In a new conversation",
        "After the result",
        "The first of those",
    ]
    return _table(headings, rows)


def _conditions(result: Result) -> str:
    loads = result.load_averages
    lines = [
        f"Measured on {result.date}, on {result.machine}, with {result.database}. "
        f"Medians of {result.rounds} rounds, or of at most {HEAVY_ROUNDS} in the heavy rows. "
        f"The load average was {loads[0]:.1f} before the run, "
        f"and at most {max(loads[1:], default=loads[0]):.1f} after a row.",
        *(f"- {NAMES[name]}: `{pins}`" for name, pins in result.versions.items()),
        *(f"- {NAMES[name]} was not measured: {why}" for name, why in result.not_measured.items()),
        *(f"- **The row `{row}` failed.** {why}" for row, why in result.failed.items()),
    ]
    return f"{lines[0]}\n\n" + "\n".join(lines[1:])


def markdown(result: Result) -> str:
    judged = ([v.work, v.against, v.figure, v.target, _MET[v.is_met]] for v in verdicts(result))
    parts = [
        _table(["Work", "Against", "Measured", "Target", "Met"], judged),
        _figures(result, "MCP `tools/call`", _CALL_COLUMNS),
        _figures(result, "Chat", _CHAT_COLUMNS),
        _fairness(result),
        _look_ups(result),
        _conditions(result),
    ]
    return "\n\n".join(filter(None, parts)).strip() + "\n"
