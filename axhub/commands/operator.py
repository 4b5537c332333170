"""`axhub operator`."""

import asyncio
from typing import Annotated

import typer

from axhub.commands.run import Host
from axhub.commands.stopping import exit_on_signal


def operator(
    host: Host = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Serve GET /healthz on this port.")
    ] = None,
) -> None:
    """Run the Kubernetes operator for the MCPServers in AXHUB_KUBERNETES_NAMESPACE."""
    exit_on_signal()
    from axhub.kubernetes.config import require_extra

    require_extra()
    from axhub.kubernetes.operator import OperatorSettings, run_operator
    from axhub.settings import from_environment
    from hub_core.logs import masked_logging

    settings = from_environment(OperatorSettings)
    with masked_logging(settings.log_level):
        asyncio.run(run_operator(settings, f"http://{host}:{port}/healthz" if port else None))
