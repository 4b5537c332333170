"""`make faults`: prints the figures as Markdown, and exits 1 if an invariant was broken."""

import asyncio
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from bench.faults.client import Client
from bench.faults.evidence import Evidence
from bench.faults.invariants import violations, writes
from bench.faults.run import Plan, run


def main(
    seed: int = 1,
    turns: Annotated[int, typer.Option(min=0, max=10_000, help="At least so many.")] = 2000,
    short: Annotated[bool, typer.Option("--short", help="Each fault once, as in CI.")] = False,
) -> None:
    folder = Path(tempfile.mkdtemp(prefix="axhub-faults-"))
    # PostgreSQL may run as another user, and starts here.
    folder.chmod(0o711)
    typer.echo(f"Logs are in {folder}, which is kept only if the run fails.", err=True)
    evidence, client = asyncio.run(run(Plan(seed, 0 if short else turns, short), folder))
    found = violations(evidence)
    typer.echo("\n".join(_report(evidence, client, found)))
    if any(found.values()):
        raise typer.Exit(1)
    shutil.rmtree(folder)


def _report(evidence: Evidence, client: Client, found: dict[str, list[str]]) -> Iterator[str]:
    firsts = [turn for turn in evidence.turns if not turn.repeats]
    results = [result for turn in firsts for result in turn.data("tool_result")]
    figures = {
        "Turns that began": sum(bool(turn.frames) for turn in firsts),
        "Repeats under one key": len(evidence.turns) - len(firsts),
        "Longest turns, in seconds": sorted(round(turn.seconds) for turn in firsts)[-5:],
        "Planted values": len(evidence.planted),
        "Requests at MCI": len(evidence.legacy),
        "Writes at MCI": dict(Counter(request.interface for _, request in writes(evidence))),
        "Audit records": len(evidence.records),
        "Clients": dict(client.tally),
        "Endings": dict(Counter(turn.ending for turn in firsts)),
        "Refused before `start`": dict(Counter(t.ending for t in firsts if not t.frames)),
        "Tool errors": dict(Counter(one["error"]["code"] for one in results if "error" in one)),
        "Characters searched": {place: len(text) for place, text in evidence.texts.items()},
    }
    yield from (f"- {name}: {figure}" for name, figure in figures.items())
    yield "\n| Fault | Seconds to full service |\n|---|---|"
    for fault in sorted({one.fault for one in evidence.recoveries}):
        times = [one.seconds for one in evidence.recoveries if one.fault == fault]
        yield f"| {fault} | {', '.join('never' if s is None else f'{s:.1f}' for s in times)} |"
    yield "\n| Violations | Count |\n|---|---|"
    yield from (f"| {name} | {len(cases)} |" for name, cases in found.items())
    yield from (f"\n{name}: {cases[:5]}" for name, cases in found.items() if cases)


typer.run(main)
