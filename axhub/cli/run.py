"""The commands that run servers, and `axhub doctor`, which checks what they need."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from axhub.demo.child import allow_import_from_here
from axhub.signals import exit_on_signal

if TYPE_CHECKING:
    from axhub.wiring.hub import Hub

DEFAULT_DATA_DIR = Path(".axhub")

Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free port.")]
Host = Annotated[str, typer.Option(help="The address to listen on.")]
DataDir = Annotated[
    Path, typer.Option(help="Holds the audit checkpoint, and for `up` the database and keys.")
]
MciData = Annotated[Path | None, typer.Option(help="A JSON file of customers for the MCI mock.")]


def up(
    port: Port = 8081,
    data_dir: DataDir = DEFAULT_DATA_DIR,
    mci_data: MciData = None,
    pod: Annotated[
        list[str] | None, typer.Option(help="Also run this pod: its folder, or module:attribute.")
    ] = None,
    mock: Annotated[
        bool,
        typer.Option(
            help="With --no-mock, each --pod calls AXHUB_MCI_URL, AXHUB_EAI_URL or AXHUB_HTTP_URL."
        ),
    ] = True,
) -> None:
    """Run the hub, the pods, the MCI mock and the stores on this machine, with demo users."""
    exit_on_signal()
    from axhub.demo.system import run_system
    from axhub.settings import Settings, from_environment

    if not (mock or pod):
        raise typer.BadParameter("it is about the pods given with --pod", param_hint="--no-mock")
    allow_import_from_here(pod or [])
    run_system(from_environment(Settings), port, data_dir, mci_data, pod or [], mocks_added=mock)


def serve(
    host: Host = "127.0.0.1", port: Port = 8081, data_dir: DataDir = DEFAULT_DATA_DIR
) -> None:
    """Run the hub alone, for deployment."""
    exit_on_signal()
    from axhub.config_file import ConfigFile
    from axhub.hub_keys import HubKeys, require_strong
    from axhub.settings import Settings, from_environment
    from hub_core.logs import get_logger
    from hub_core.stores.redis import connect_redis
    from hub_core.web.server import listen

    settings, keys = from_environment(Settings), from_environment(HubKeys)
    require_strong(keys)
    redis_url, database_url = settings.deployment_urls()
    file = ConfigFile.read(settings.config)
    redis = connect_redis(redis_url)
    with listen(host, port) as listener:
        from axhub.wiring.process import run_hub

        async def announce(hub: "Hub") -> None:
            get_logger("hub").info("serving", port=listener.getsockname()[1], model=hub.model_label)
            if settings.model_reads:
                get_logger("hub").warning(f"the model {settings.model_reads}")

        run_hub(listener, settings, keys, file, redis, database_url, data_dir, announce)


def pod(
    name: Annotated[
        str, typer.Argument(help="A bundled pod, a pod's folder, or module:attribute.")
    ],
) -> None:
    """Run one tool pod."""
    exit_on_signal()
    from tool_pods.sdk.runner import run_pod

    allow_import_from_here([name])
    run_pod(name)


def mci_mock(
    host: Host = "127.0.0.1",
    port: Port = 0,
    mci_data: MciData = None,
    pod: Annotated[
        Path | None, typer.Option(help="Answer the tools of this declarative pod instead.")
    ] = None,
) -> None:
    """Run the MCI mock, with made-up customers."""
    exit_on_signal()
    from tool_pods.declarative.mock import run_pod_mock
    from tool_pods.mci_mock.server import run_mock

    if pod:
        run_pod_mock(pod, host, port, mci_data)
    else:
        run_mock(host, port, mci_data)


def operator(
    host: Host = "127.0.0.1",
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Serve GET /healthz on this port.")
    ] = None,
) -> None:
    """Run the Kubernetes operator for the MCPServers in AXHUB_KUBERNETES_NAMESPACE."""
    exit_on_signal()
    from axhub.settings import require_kubernetes_extra

    require_kubernetes_extra()
    from axhub.integrations.kubernetes.operator import OperatorSettings, run_operator
    from axhub.settings import from_environment
    from hub_core.logs import masked_logging

    settings = from_environment(OperatorSettings)
    with masked_logging(settings.log_level):
        asyncio.run(run_operator(settings, f"http://{host}:{port}/healthz" if port else None))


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
    from axhub.ops.doctor.checks import Doctor, has_deployment_settings
    from hub_core.logs import masked_logging

    is_demo = not (has_deployment_settings() if deployment is None else deployment)
    has_fault = False
    with masked_logging("CRITICAL"):
        for name, finding in Doctor(data_dir, is_demo=is_demo).findings():
            colour = {"ok": "green", "FAULT": "red"}.get(finding.level, "yellow")
            typer.echo(f"{typer.style(f'{finding.level:5}', colour)}  {name:11}  {finding.text}")
            has_fault |= finding.level == "FAULT"
    raise typer.Exit(int(has_fault))
