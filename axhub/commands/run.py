"""The commands that run servers."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from axhub.commands.stopping import exit_on_signal
from axhub.local.child import allow_import_from_here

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
        list[str] | None, typer.Option(help="Also run this pod: module:attribute.")
    ] = None,
) -> None:
    """Run the hub, the pods, the MCI mock and the stores on this machine, with demo users."""
    exit_on_signal()
    from axhub.local.system import run_system
    from axhub.settings import Settings, from_environment

    allow_import_from_here(pod or [])
    run_system(from_environment(Settings), port, data_dir, mci_data, pod or [])


def serve(
    host: Host = "127.0.0.1", port: Port = 8081, data_dir: DataDir = DEFAULT_DATA_DIR
) -> None:
    """Run the hub alone, for deployment."""
    exit_on_signal()
    from axhub.config_file import load_config
    from axhub.hub_keys import HubKeys
    from axhub.key_strength import require_strong
    from axhub.settings import Settings, from_environment
    from hub_core.logs import get_logger
    from hub_core.redis_store import connect_redis
    from hub_core.web.server import listen

    settings, keys = from_environment(Settings), from_environment(HubKeys)
    require_strong(keys)
    redis_url, database_url = settings.deployment_urls()
    config = load_config(settings.config)
    redis = connect_redis(redis_url)
    with listen(host, port) as listener:
        from axhub.hub_process import run_hub

        async def announce(hub: "Hub") -> None:
            get_logger("hub").info("serving", port=listener.getsockname()[1], model=hub.model_label)

        run_hub(listener, settings, keys, config, redis, database_url, data_dir, announce)


def pod(name: Annotated[str, typer.Argument(help="A bundled pod, or module:attribute.")]) -> None:
    """Run one tool pod."""
    exit_on_signal()
    from tool_pods.sdk.runner import run_pod

    allow_import_from_here([name])
    run_pod(name)


def mci_mock(host: Host = "127.0.0.1", port: Port = 0, mci_data: MciData = None) -> None:
    """Run the MCI mock, with made-up customers."""
    exit_on_signal()
    from tool_pods.mci_mock.server import run_mock

    run_mock(host, port, mci_data)
