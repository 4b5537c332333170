"""A result as an SVG bar chart."""

from collections.abc import Iterator
from html import escape

from bench.compare.result import Result
from bench.compare.systems.installing import RELEASE
from bench.compare.targets import NAMES, rounded

# A panel's title, row, lane suffix, metric and scale.
_PANELS = (
    ("CPU for an MCP call, one at a time (ms)", "calls", " x1", "cpuMs", 1),
    ("CPU for an MCP call, 16 at a time (ms)", "calls", " x16", "cpuMs", 1),
    ("Time to the first token (ms)", "first-token", "", "firstTokenMs", 1),
    ("CPU for a streamed chunk, in a burst (µs)", "chunk", "", "cpuMs", 1000),
    ("CPU for a result of 5,000 rows, marked fields (ms)", "result", " marked", "cpuMs", 1),
    ("CPU for a result of 5,000 rows, unmarked fields (ms)", "result", " unmarked", "cpuMs", 1),
)
# The hub against itself: a panel's title and row, and its bars' metrics.
_OWN_PANELS = (
    ("A short chat (ms)", "fairness", {"Alone": "aloneMs", "Beside ten long texts": "besideMs"}),
    (
        "CPU for a look-up (ms)",
        "look-up",
        {"In a new conversation": "newCpuMs", "After a result of 5,000 rows": "cpuMs"},
    ),
)
_WIDTH, _LABELS, _LONGEST_BAR, _LINE = 800, 310, 430, 22


def _is_ours(lane: str) -> bool:
    return lane not in NAMES or (lane.startswith("axhub") and lane != RELEASE)


def _medians(result: Result) -> Iterator[tuple[str, dict[str, float]]]:
    for title, row, suffix, metric, scale in _PANELS:
        medians = {lane: result.median(row, lane + suffix, metric) for lane in NAMES}
        yield title, {lane: value * scale for lane, value in medians.items() if value}
    for title, row, bars in _OWN_PANELS:
        medians = {bar: result.median(row, "axhub", metric) for bar, metric in bars.items()}
        yield title, {bar: value for bar, value in medians.items() if value}


def _panel(title: str, values: dict[str, float], top: int) -> Iterator[str]:
    yield f'<text x="16" y="{top}" font-weight="600">{title}</text>'
    for number, (lane, value) in enumerate(sorted(values.items(), key=lambda bar: bar[1]), 1):
        y, length = top + number * _LINE, max(1, _LONGEST_BAR * value / max(values.values()))
        colour = "#1f5fd6" if _is_ours(lane) else "#a3abb8"
        name = escape(NAMES.get(lane, lane).replace("`", ""))
        yield f'<text x="{_LABELS - 8}" y="{y}" text-anchor="end">{name}</text>'
        yield f'<rect x="{_LABELS}" y="{y - 12}" width="{length:.1f}" height="15" fill="{colour}"/>'
        yield f'<text x="{_LABELS + length + 6:.1f}" y="{y}">{rounded(value)}</text>'


def svg(result: Result) -> str:
    shapes: list[str] = []
    top = 28
    for title, values in _medians(result):
        if values:
            shapes += _panel(title, values, top)
            top += (len(values) + 2) * _LINE
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{top - _LINE}" '
            'font-family="system-ui, sans-serif" font-size="13" fill="#1b2430">',
            '<rect width="100%" height="100%" fill="#fff"/>',
            *shapes,
            "</svg>\n",
        ]
    )
