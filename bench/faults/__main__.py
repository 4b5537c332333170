"""`make faults`: prints the figures as Markdown, and exits 1 if an invariant was broken."""

import asyncio
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from bench.compare.processes import until_terminated
from bench.faults.invariants import violations
from bench.faults.report import report
from bench.faults.run import FAULTS, SHORT_PLAN, Plan, run


def main(
    seed: int = Plan.seed,
    turns: Annotated[int, typer.Option(min=0, max=10_000, help="At least so many.")] = Plan.turns,
    minutes: Annotated[
        float, typer.Option(min=1, max=120, help="The run stops then, and fails if it is not done.")
    ] = Plan.minutes,
    users: Annotated[int, typer.Option(min=2, max=64)] = Plan.users,
    only: Annotated[
        list[str] | None, typer.Option(help="The faults whose names hold this. Repeatable.")
    ] = None,
    short: Annotated[
        bool, typer.Option("--short", help="The quick faults once, as in CI.")
    ] = False,
) -> None:
    plan = replace(SHORT_PLAN, seed=seed) if short else Plan(seed, turns, minutes, users)
    if only:
        plan = replace(plan, faults=_chosen(only))
    folder = Path(tempfile.mkdtemp(prefix="axhub-faults-"))
    typer.echo(f"Logs are in {folder}, which is kept only if the run fails.", err=True)
    try:
        outcome = asyncio.run(until_terminated(run(plan, folder)))
    except asyncio.CancelledError:
        raise SystemExit("The run was stopped.") from None
    found = violations(outcome.evidence)
    typer.echo("\n".join(report(plan, outcome, found)))
    if outcome.shortfall or any(found.values()):
        raise typer.Exit(1)
    shutil.rmtree(folder)


def _chosen(words: list[str]) -> list[str]:
    matches = {word: [name for name in FAULTS if word.lower() in name.lower()] for word in words}
    if not all(matches.values()):
        raise typer.BadParameter(f"The faults are: {'; '.join(FAULTS)}.", param_hint="--only")
    return [name for name in FAULTS if any(name in names for names in matches.values())]


typer.run(main)
