"""Our hub as `axhub serve`, with every check on. Only the rate limit's number is raised."""

import asyncio
import json
import sys
from pathlib import Path

import stamina
from aiohttp import ClientError

from axhub.cli.key_files import hub_key_settings
from bench.compare.payloads import Hides, WrongAnswerError, require
from bench.compare.processes import ROOT, note, url_of
from bench.compare.stage import Stage, System
from bench.compare.systems.hub_tools import POD, pod_tools, trust
from bench.compare.systems.installing import RELEASE, install_release
from bench.compare.systems.stores import start_postgres, start_redis
from gateway.config import hash_key, new_key
from hub_core.pod_protocol import REDEEM_PATH, REGISTER_PATH

_OUTSIDE_TOOL = "outside_echo"


async def start_hub(stage: Stage, name: str, tool_count: int, postgres: bool) -> System:
    """This checkout's hub, or release 0.1.0 under its name."""
    is_release = name == RELEASE
    python = await install_release() if is_release else sys.executable
    folder = stage.processes.folder / name
    port, pod_port = stage.processes.free_port(), stage.processes.free_port()
    url, keys = url_of(port), {who: new_key() for who in ("caller", "other", "admin", "pod")}
    _write_configuration(folder, keys, url_of(pod_port), stage.upstream)

    stores = {}
    redis_url, stores["redis"] = await start_redis(stage.processes, name)
    database_url = f"sqlite:///{folder / 'axhub.db'}"
    if postgres:
        database_url, stores["postgres"] = await start_postgres(stage.processes, name)
    tools = pod_tools(tool_count)
    if not is_release:
        await trust(database_url, tools)

    manifest = {"pod": POD, "tools": [tool.to_json() for tool in tools]}
    pod = {"manifest": manifest, "key": keys["pod"], "redeemUrl": url + REDEEM_PATH}
    (pod_file := folder / "pod.json").write_text(json.dumps(pod))
    await stage.serve_ours(f"{name}-pod", "counterparts", pod_port, "pod", pod_port, pod_file)

    settings = hub_key_settings() | {
        "AXHUB_CONFIG": str(folder / "axhub.yaml"),
        "AXHUB_MCP_SERVERS_DIR": str(folder / "servers"),
        "AXHUB_REDIS_URL": redis_url,
        "AXHUB_DATABASE_URL": database_url,
        "AXHUB_MODEL": "openai/mock",
        "AXHUB_MODEL_BASE_URL": f"{stage.upstream}/v1",
        "AXHUB_MODEL_API_KEY": "made-up",
        "AXHUB_REQUESTS_PER_MINUTE": "100000000",
    }
    if not is_release:
        settings["PYTHONPATH"] = str(ROOT)
    command = [python, "-m", "axhub", "serve", "--port", port, "--data-dir", folder]
    server = await stage.processes.serve(name, command, port, settings)

    async def register() -> float:
        body = {"url": url_of(pod_port)}
        reply = await stage.ask("POST", url + REGISTER_PATH, keys["pod"], body)
        return float(reply["heartbeatSeconds"])

    async def keep_registered(seconds: float) -> None:
        while True:
            await asyncio.sleep(seconds)
            try:
                seconds = await register()
            except (WrongAnswerError, ClientError, TimeoutError) as error:
                note(f"{name}: a heartbeat failed, and is sent again: {error!r}")
                seconds = 1

    stage.processes.callback(asyncio.create_task(keep_registered(await register())).cancel)
    await _approve(stage, url, keys["admin"], _OUTSIDE_TOOL, terms={"readOnly": True})
    # Its database has an older schema than `trust` writes.
    for tool in tools if is_release else ():
        await _approve(stage, url, keys["admin"], tool.name)
    counted = {"server": server, **stores}
    return System(
        name, url, counted, keys["caller"], "/mcp", _OUTSIDE_TOOL, "axhub", Hides.ALL, keys["other"]
    )


def _write_configuration(folder: Path, keys: dict[str, str], pod_url: str, upstream: str) -> None:
    hashes = {who: hash_key(key) for who, key in keys.items()}
    config = {
        "principals": [
            {"id": "caller", "keyHashes": [hashes["caller"]], "categoryKeys": [POD, "outside"]},
            {"id": "other", "keyHashes": [hashes["other"]], "categoryKeys": [POD, "outside"]},
            {"id": "admin", "keyHashes": [hashes["admin"]], "roles": ["admin"]},
        ],
        "pods": [{"name": POD, "publisher": POD, "keyHash": hashes["pod"], "urls": [pod_url]}],
    }
    server = {
        "apiVersion": "axhub.dev/v1alpha1",
        "kind": "MCPServer",
        "metadata": {"name": "echo"},
        "spec": {"transportType": "http", "url": f"{upstream}/mcp", "toolsPrefix": "outside"},
    }
    (folder / "servers").mkdir(parents=True)
    (folder / "axhub.yaml").write_text(json.dumps(config))
    (folder / "servers" / "echo.yaml").write_text(json.dumps(server))


@stamina.retry(on=WrongAnswerError)
async def _approve(stage: Stage, url: str, key: str, name: str, **more: object) -> None:
    tools = (await stage.ask("GET", f"{url}/api/admin/tools", key))["tools"]
    found = [tool for tool in tools if tool["name"] == name]
    require(found, "the hub does not list a tool", name)
    [served] = found[0]["served"]
    review = {
        "version": served["manifest"]["version"],
        "revision": found[0]["revision"],
        "manifestHash": served["manifestHash"],
        **more,
    }
    await stage.ask("POST", f"{url}/api/admin/tools/{name}/approve", key, review)
