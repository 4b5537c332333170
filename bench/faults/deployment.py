"""Two hubs behind nginx, three pods, the MCI mock, PostgreSQL and Redis Sentinel, on loopback."""

import asyncio
import json
import subprocess
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from aiohttp import web
from dotenv import dotenv_values

from axhub.cli.key_files import env_lines, hub_key_settings
from bench.compare.processes import HOST, ROOT, Processes, url_of
from bench.compare.systems.hub_tools import trust
from bench.compare.systems.stores import start_postgres
from bench.faults.model import Model
from bench.faults.pod import pod
from bench.faults.supervisor import Supervised
from bench.faults.workload import Workload
from gateway.config import PodConfig, hash_key, new_key
from tests.support import warm
from tests.support.nginx import nginx
from tests.support.programs import free_port
from tests.support.redis_groups import SentinelGroup
from tool_pods.bundled import PUBLISHER

# Under pytest a program is forked with its libraries loaded. `make faults` starts each anew.
AXHUB = (warm.python(), "-m", "axhub")
_PUBLISHERS = {"customer": PUBLISHER, "sales": PUBLISHER, pod.name: pod.name}
_PODS = list(_PUBLISHERS)
_PRINCIPALS = {
    "counselor": {"categoryKeys": _PODS},
    "agent": {"kind": "agent", "categoryKeys": _PODS},
    "approver": {"roles": ["approver"]},
}
# Shorter than the defaults, so that a fault is over in seconds.
_HUB_TIMES = {"AXHUB_MODEL_TIMEOUT_SECONDS": "3", "AXHUB_BREAKER_PAUSE_SECONDS": "2"}
_POD_TIMES = {"AXHUB_MCI_TIMEOUT_SECONDS": "2", "AXHUB_EAI_TIMEOUT_SECONDS": "2"}


@dataclass(frozen=True)
class Deployment:
    folder: Path
    url: str
    keys: dict[str, str]
    hubs: list[Supervised]
    pods: dict[str, Supervised]
    mci: Supervised
    postgres: Supervised
    database_url: str
    redis: SentinelGroup
    model: Model
    spans: list[bytes]

    async def axhub(self, *words: object) -> subprocess.CompletedProcess[str]:
        """Runs a command as an operator would, with the hubs' settings."""
        return await asyncio.to_thread(
            subprocess.run,
            [*AXHUB, *map(str, words)],
            env=self.hubs[0].settings(),
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=120,
        )

    async def rotate(self, *step: str) -> None:
        (await self.axhub("keys", "rotate", *step, "--env-file", "hub.env")).check_returncode()


@asynccontextmanager
async def deploy(folder: Path, workload: Workload) -> AsyncIterator[Deployment]:
    """The hubs are left for the caller to start."""
    async with AsyncExitStack() as stack:
        spans: list[bytes] = []
        traced = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": await stack.enter_async_context(_collector(spans)),
            "OTEL_BSP_SCHEDULE_DELAY": "1000",
        }
        model = Model(workload.seed)
        stack.enter_context(closing(model.provider))
        redis = stack.enter_context(SentinelGroup(folder))
        processes = Processes(folder)
        # On a thread, so that the collector still takes the last spans.
        stack.push_async_callback(asyncio.to_thread, processes.close)

        def program(name: str, *words: object) -> Supervised:
            port = free_port()
            return Supervised(processes, name, [*AXHUB, *words, "--port", port], port)

        (folder / "customers.json").write_text(json.dumps({"customers": workload.customers}))
        mci = program("mci", "mci-mock", "--mci-data", "customers.json")
        hubs = [program(f"hub-{n}", "serve", "--data-dir", folder / "data") for n in "ab"]
        url = stack.enter_context(nginx(folder, *(hub.url for hub in hubs)))
        database_url, server = await start_postgres(processes, "first")
        port, user = urlsplit(database_url).port or 0, server.username()
        postgres = Supervised(processes, "postgres", server.cmdline(), port, process=server)
        postgres.user = user if user == "postgres" else None
        await trust(database_url, list(pod.manifest().tools))

        keys = {who: new_key() for who in (*_PRINCIPALS, *_PODS, "metrics")}
        settings = hub_key_settings() | _HUB_TIMES | traced
        settings |= {
            "AXHUB_CONFIG": "axhub.yaml",
            "AXHUB_REDIS_URL": redis.url,
            "AXHUB_DATABASE_URL": database_url,
            "AXHUB_MODEL": "openai/scripted",
            "AXHUB_MODEL_BASE_URL": model.provider.url,
            "AXHUB_MODEL_API_KEY": "made-up",
            "AXHUB_METRICS_KEY": keys["metrics"],
            "AXHUB_REQUESTS_PER_MINUTE": "100000",
        }
        (env_file := folder / "hub.env").write_text(env_lines(settings))
        for hub in hubs:
            hub.settings = lambda: {k: v or "" for k, v in dotenv_values(env_file).items()}

        pods, secret = {}, bytes.fromhex(settings["AXHUB_GATEWAY_SECRET"])
        accounts = _write_config(folder, keys)
        for account in accounts:
            name, port = account.name, free_port()
            own = {
                "PYTHONPATH": str(ROOT),
                "AXHUB_GATEWAY_URL": url,
                "AXHUB_MCI_URL": mci.url,
                "AXHUB_EAI_URL": mci.url,
                "AXHUB_TOOL_URL": url_of(port),
                "AXHUB_POD_KEY": keys[name],
                "AXHUB_GATEWAY_KEY": account.gateway_key(secret),
            }
            command = [*AXHUB, "pod", "bench.faults.pod:pod" if name == pod.name else name]
            pods[name] = Supervised(
                processes, f"pod-{name}", command, port, (own | _POD_TIMES | traced).copy
            )
        await asyncio.gather(*(one.start() for one in (mci, *pods.values())))
        yield Deployment(
            folder, url, keys, hubs, pods, mci, postgres, database_url, redis, model, spans
        )


def _write_config(folder: Path, keys: dict[str, str]) -> list[PodConfig]:
    urls = (f"http://{HOST}:*",)
    pods = [
        PodConfig(name=name, publisher=publisher, key_hash=hash_key(keys[name]), urls=urls)
        for name, publisher in _PUBLISHERS.items()
    ]
    config = {
        "pods": [one.to_json() for one in pods],
        "principals": [
            {"id": who, "keyHashes": [hash_key(keys[who])], **rights}
            for who, rights in _PRINCIPALS.items()
        ],
        "policy": {"permissions": {"text:send": "allow"}},
    }
    (folder / "axhub.yaml").write_text(json.dumps(config))
    return pods


@asynccontextmanager
async def _collector(spans: list[bytes]) -> AsyncIterator[str]:
    async def keep(request: web.Request) -> web.Response:
        spans.append(await request.read())
        return web.Response(content_type="application/x-protobuf")

    app, port = web.Application(client_max_size=2**26), free_port()
    app.router.add_post("/v1/traces", keep)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, HOST, port).start()
        yield url_of(port)
    finally:
        await runner.cleanup()
