"""A result as an SVG bar chart."""

from collections.abc import Iterator
from html import escape

from bench.compare.result import Result
from bench.compare.targets import NAMES, rounded

# A panel's title, row, lane suffix, metric and scale.
_PANELS = (
    ("CPU for an MCP call, one at a time (ms)", "calls", " x1", "cpuMs", 1),
    ("CPU for an MCP call, 16 at a time (ms)", "calls", " x16", "cpuMs", 1),
    ("Time to the first token (ms)", "first-token", "", "firstTokenMs", 1),
    ("CPU for a streamed chunk, in a burst (µs)", "chunk", "", "cpuMs", 1000),
)
_WIDTH, _LABELS, _LONGEST_BAR, _LINE = 800, 310, 430, 22


def _panel(title: str, values: dict[str, float], top: int) -> Iterator[str]:
    yield f'<text x="16" y="{top}" font-weight="600">{title}</text>'
    for number, (lane, value) in enumerate(sorted(values.items(), key=lambda bar: bar[1]), 1):
        y, length = top + number * _LINE, max(1, _LONGEST_BAR * value / max(values.values()))
        colour = "#1f5fd6" if lane.startswith("axhub") else "#a3abb8"
        name = escape(NAMES[lane].replace("`", ""))
        yield f'<text x="{_LABELS - 8}" y="{y}" text-anchor="end">{name}</text>'
        yield f'<rect x="{_LABELS}" y="{y - 12}" width="{length:.1f}" height="15" fill="{colour}"/>'
        yield f'<text x="{_LABELS + length + 6:.1f}" y="{y}">{rounded(value)}</text>'


def svg(result: Result) -> str:
    shapes: list[str] = []
    top = 28
    for title, row, suffix, metric, scale in _PANELS:
        medians = {lane: result.median(row, lane + suffix, metric) for lane in NAMES}
        if values := {lane: value * scale for lane, value in medians.items() if value}:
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
