"""`axhub doctor`."""

from typing import Annotated

import typer

from axhub.commands.run import DEFAULT_DATA_DIR, DataDir


def doctor(
    data_dir: DataDir = DEFAULT_DATA_DIR,
    deployment: Annotated[
        bool | None,
        typer.Option(
            "--deployment/--demo",
            help="Check for `serve`, or for `up`. By default, the settings tell which.",
            show_default=False,
        ),
    ] = None,
) -> None:
    """Check the settings, keys, stores and model. Changes nothing, and exits 1 on a fault."""
    from axhub.doctor.examination import Examination, has_deployment_settings
    from hub_core.logs import masked_logging

    is_demo = not (has_deployment_settings() if deployment is None else deployment)
    has_fault = False
    with masked_logging("CRITICAL"):
        for name, finding in Examination(data_dir, is_demo=is_demo).findings():
            colour = {"ok": "green", "FAULT": "red"}.get(finding.level, "yellow")
            typer.echo(f"{typer.style(f'{finding.level:5}', colour)}  {name:11}  {finding.text}")
            has_fault |= finding.level == "FAULT"
    raise typer.Exit(int(has_fault))
