"""Puts a result into docs/performance.md: `python -m bench.compare.publish [RESULT]`."""

import sys
from pathlib import Path

from bench.compare.chart import svg
from bench.compare.processes import ROOT
from bench.compare.result import Result
from bench.compare.systems.installing import OUTPUT
from bench.compare.tables import markdown

_START, _END = "<!-- Written by `make bench`. -->", "<!-- End of the figures. -->"
_CHART, _DATA = "images/performance.svg", "performance.json"


def publish(result: Result, docs: Path = ROOT / "docs") -> None:
    page = docs / "performance.md"
    before, rest = page.read_text("utf-8").split(_START)
    figures = (
        f"![Costs of the hub and its peers; shorter is better]({_CHART})\n\n{markdown(result)}\n"
        f"[{_DATA}]({_DATA}) has every round."
    )
    page.write_text(f"{before}{_START}\n\n{figures}\n\n{_END}{rest.split(_END)[1]}", "utf-8")
    (docs / _CHART).write_text(svg(result), "utf-8")
    result.save(docs / _DATA)


if __name__ == "__main__":
    source = Path(sys.argv[1]) if sys.argv[1:] else OUTPUT / "result.json"
    publish(Result.model_validate_json(source.read_bytes()))
