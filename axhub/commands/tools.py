"""`axhub tools`: lint, pin and approve."""

from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from axhub.commands.chat_view import printable
from axhub.commands.hub_address import HubUrl, LocalDataDir, hub_address
from axhub.commands.run import DEFAULT_DATA_DIR
from hub_core.errors import StartupError

app = typer.Typer(help="Lint, pin and approve tools.", no_args_is_help=True)


@app.command()
def lint(
    paths: Annotated[list[Path] | None, typer.Argument(exists=True, show_default=".")] = None,
) -> None:
    """Find bad or duplicate names, and fields that look personal but carry no mark."""
    from tool_pods.devtools import lint as linter

    tools, findings = linter.lint(paths or [Path()])
    for finding in findings:
        typer.echo(finding)
    if not (tools or findings):
        raise StartupError("There is no @tool in these files.")
    typer.echo(f"Tools: {len(tools)}. Problems: {len(findings)}.")
    raise typer.Exit(bool(findings))


@app.command()
def pin() -> None:
    """Regenerate the file that pins the bundled pods' manifests. Review its diff, and commit it."""
    from axhub.pins import PINS_FILE, render_pins

    PINS_FILE.write_text(render_pins(), "utf-8", newline="\n")
    typer.echo(f"Wrote {PINS_FILE}")


@app.command()
def approve(
    name: str,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    data_dir: LocalDataDir = DEFAULT_DATA_DIR,
    url: HubUrl = None,
) -> None:
    """Show what is new in a tool's manifest, and approve it as an admin."""
    from axhub.commands.hub_client import HubClient, HubRequestError

    hub = HubClient(*hub_address(url, data_dir, "admin"))
    try:
        tools = hub.json("GET", "/api/admin/tools")["tools"]
        tool = next((tool for tool in tools if tool["name"] == name and tool["served"]), None)
        if tool is None:
            raise StartupError("No pod serves a tool of that name.")
        served = max(tool["served"], key=lambda served: bool(served["diff"]))
        if tool["state"] == "trusted" and not served["diff"]:
            typer.echo(f"{name} is already approved.")
            return
        typer.echo(printable(served["diff"]))
        if not yes:
            typer.confirm(f"Approve {name}?", abort=True)
        reviewed = {
            "version": served["manifest"]["version"],
            "revision": tool["revision"],
            "manifestHash": served["manifestHash"],
        }
        state = hub.json("POST", f"/api/admin/tools/{quote(name)}/approve", reviewed)["state"]
    except HubRequestError as error:
        raise StartupError(printable(str(error))) from None
    typer.echo(f"{name} is {state}.")
