"""`axhub tools`: for those who write tools."""

import typer

app = typer.Typer(help="Work with tool manifests.", no_args_is_help=True)


@app.callback()
def _group() -> None:
    """Keeps `pin` a subcommand while it is the only one."""


@app.command()
def pin() -> None:
    """Regenerate the file that pins the bundled pods' manifests. Review its diff, and commit it."""
    from axhub.pins import PINS_FILE, render_pins

    PINS_FILE.write_text(render_pins(), "utf-8", newline="\n")
    typer.echo(f"Wrote {PINS_FILE}")
