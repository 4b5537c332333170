"""`make bench`, or `python -m bench.compare`. docs/performance.md gives the method."""

import asyncio
import sys
from pathlib import Path
from typing import Annotated

import typer

from bench.compare.payloads import WrongAnswerError
from bench.compare.processes import NotMeasuredError, note, until_terminated
from bench.compare.publish import publish
from bench.compare.run import ROWS, SYSTEMS, Options, run
from bench.compare.systems.installing import OUTPUT
from bench.compare.tables import markdown


def _chosen(given: str, known: tuple[str, ...]) -> tuple[str, ...]:
    names = tuple(name.strip() for name in given.split(","))
    if not set(names) <= set(known):
        raise typer.BadParameter(f"choose among {', '.join(known)}")
    return names


def main(
    only: Annotated[str, typer.Option(help="The rows.")] = ",".join(ROWS),
    systems: str = ",".join(SYSTEMS),
    rounds: Annotated[int, typer.Option(min=1, help="After one to warm up.")] = Options.rounds,
    round_seconds: Annotated[float, typer.Option(min=0)] = Options.round_seconds,
    streams: Annotated[int, typer.Option(min=1, max=2000)] = Options.streams,
    stream_seconds: Annotated[float, typer.Option(min=2)] = Options.stream_seconds,
    postgres: Annotated[bool, typer.Option("--postgres", help="In place of SQLite.")] = False,
    profile: Annotated[
        bool, typer.Option("--profile", help="Write py-spy's stacks of the hub for each row.")
    ] = False,
    output: Annotated[Path, typer.Option(help="The JSON result.")] = OUTPUT / "result.json",
) -> None:
    """Measure the hub and its peers. A run with no options also updates the docs."""
    rows, names = _chosen(only, ROWS), _chosen(systems, SYSTEMS)
    options = Options(
        rows, names, rounds, round_seconds, streams, stream_seconds, postgres, profile
    )
    try:
        result = asyncio.run(until_terminated(run(options, output)))
    except (WrongAnswerError, NotMeasuredError) as error:
        sys.exit(f"The run failed. {error}")
    except asyncio.CancelledError:
        sys.exit("The run was stopped.")
    sys.stdout.write(markdown(result))
    note(f"Wrote {output}")
    if result.failed:
        sys.exit(f"The run failed in: {', '.join(result.failed)}")
    if options == Options():
        publish(result)
        note("Updated docs/performance.md")


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(main)
    app()
