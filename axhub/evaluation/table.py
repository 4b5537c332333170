"""A report, for people."""

from rich import box
from rich.console import Console
from rich.table import Table

from axhub.evaluation.results import Report, Totals
from axhub.evaluation.tasks import KINDS, LANGUAGES


def print_report(report: Report, console: Console) -> None:
    table = Table("Tasks", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in ("Passed", "Leaks", "Wrong\nwrites", "Median\nseconds", "Tokens", "Cost"):
        table.add_column(heading, justify="right")
    for labels, groups in ((KINDS, report.by_kind), (LANGUAGES, report.by_language)):
        for name, totals in groups.items():
            table.add_row(labels[name], *_cells(totals))
        table.add_section()
    table.add_row("All", *_cells(report.total), style="bold")
    console.print(f"Model: {report.model}", table, sep="\n")
    console.print(
        f"Leaks: {report.planted_values} planted values, looked for in "
        f"{report.leaks_measured_from}."
    )
    unpriced = " The provider reported no cost." if report.total.usage.cost is None else ""
    console.print(f"The tasks took {report.total.seconds:.0f} seconds.{unpriced}")
    for task in report.tasks:
        if not task.passed:
            console.print(f"  {task.id}: {'; '.join(task.faults)}", soft_wrap=True)


def _cells(totals: Totals) -> list[str]:
    return [
        f"{totals.passed}/{totals.tasks}",
        str(totals.leaks),
        str(totals.wrong_writes),
        f"{totals.median_seconds:.1f}",
        f"{totals.usage.total_tokens:,}",
        "-" if totals.usage.cost is None else f"{totals.usage.cost:.4f}",
    ]
