"""What each way of running loads. Lazy imports hide this from import-linter."""

import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.system import clean_environment

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))[
    "project"
]
# The base's own libraries need these, or load them wherever they happen to be installed.
ALSO_IN_BASE = {"cryptography", "httpx2", "python-dotenv", "sse-starlette", "uvloop"}
BASE_COMMANDS = """
import axhub.cli, axhub.cli.chat_session, tool_pods.mci_mock.server, tool_pods.sdk.runner
import axhub.integrations.relays.adapter, axhub.integrations.relays.bridge
import hub_core.logs, hub_core.web.serving
from tool_pods.bundled import BUNDLED
from tool_pods.sdk import load_pod

axhub.cli.build_cli()
pods = [load_pod(name) for name in BUNDLED]
print(*sys.modules)
"""
HUB = """
import os, axhub.cli, axhub.demo.system, axhub.demo.routes
from pathlib import Path
from fakeredis import FakeAsyncRedis
from axhub.config_file import ConfigFile
from axhub.hub_keys import stored_keys
from axhub.settings import Settings
from axhub.wiring.process import run_hub
from hub_core.web.server import listen
from tool_pods.sdk import runner

async def announce(hub):
    print(*sys.modules, flush=True)
    os._exit(0)

axhub.cli.build_cli()
runner.span_export(None, "pod")
here = Path(sys.argv[1])
stores = FakeAsyncRedis(), f"sqlite:///{here}/axhub.db", here
with listen("127.0.0.1", 0) as listener:
    run_hub(listener, Settings(), stored_keys(here), ConfigFile.read(None), *stores, announce)
"""


def modules_loaded_by(script, *arguments):
    command = [sys.executable, "-c", f"import sys\n{script}", *arguments]
    done = subprocess.run(command, env=clean_environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.split())


def test_the_base_installs_commands_load_no_library_of_an_extra():
    extras = {
        canonicalize_name(Requirement(one).name)
        for extra in PROJECT["optional-dependencies"].values()
        for one in extra
    }
    unwanted = extras - ALSO_IN_BASE
    owners = packages_distributions()
    # Several distributions share this package, and the MCP SDK needs only its API.
    modules = modules_loaded_by(BASE_COMMANDS) - {"opentelemetry"}
    assert "opentelemetry.sdk" not in modules
    loaded = {name for module in modules for name in owners.get(module, ())}
    assert {"fastapi", "mcp"} <= loaded
    assert "filelock" in unwanted
    assert sorted(unwanted.intersection(map(canonicalize_name, loaded))) == []


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    """By the command line, a pod's runner and a hub that has started."""
    return modules_loaded_by(HUB, tmp_path_factory.mktemp("hub"))


def test_start_up_does_not_import_the_mcp_sdk(loaded):
    assert "mcp" not in loaded


def test_the_tracing_sdk_is_not_imported_without_an_endpoint(loaded):
    assert not {"opentelemetry.sdk.trace", "opentelemetry.exporter"} & loaded


def test_the_default_start_imports_no_chain_library(loaded):
    assert not [name for name in loaded if name.startswith(("eth_", "gateway.trust.chain"))]


def test_the_hub_and_the_command_line_start_without_the_kubernetes_libraries(loaded):
    assert not {"kopf", "kr8s"} & loaded


def test_a_hub_starts_without_the_chain_registry_or_kubernetes(loaded):
    optional = r"eth_|kopf|kr8s|axhub\.integrations|axhub\.wiring\.chain|gateway\.trust\.chain"
    assert "axhub.wiring.hub" in loaded
    assert not [module for module in loaded if re.match(optional, module)]
