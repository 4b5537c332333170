"""Two hubs behind nginx, five pods, the MCI mock, PostgreSQL and Redis, on loopback."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass
from pathlib import Path

import psycopg
import stamina
from aiohttp import ClientSession, web
from dotenv import dotenv_values, set_key

from axhub.cli.key_files import env_lines, hub_key_settings
from bench.compare.processes import HOST, ROOT, Processes, url_of
from bench.compare.systems.hub_tools import trust
from bench.faults import clock
from bench.faults.model import Model
from bench.faults.pod import pod
from bench.faults.redis_groups import ReplicatedCluster, Sentinels
from bench.faults.search import Search
from bench.faults.supervisor import Supervised
from bench.faults.workload import Workload
from gateway.config import PodConfig, hash_key, new_key
from tests.support import warm
from tests.support.nginx import nginx
from tests.support.programs import free_port, require
from tool_pods.bundled import PUBLISHER

# Under pytest a program is forked with its libraries loaded. `make faults` starts each anew.
AXHUB = (warm.python(), "-m", "axhub")
_PUBLISHERS = dict.fromkeys(("customer", "sales", "payment", "hr"), PUBLISHER) | {
    pod.name: pod.name
}
_PODS = list(_PUBLISHERS)
_CATEGORIES = ["customer", "sales", "claim", "hr", pod.name]
_PRINCIPALS = {
    "counselor": {"categoryKeys": _CATEGORIES},
    "agent": {"kind": "agent", "categoryKeys": _CATEGORIES},
    "approver": {"roles": ["approver"]},
}
# Shorter than the defaults, so that a fault is over in seconds.
_HUB_TIMES = {"AXHUB_MODEL_TIMEOUT_SECONDS": "3", "AXHUB_BREAKER_PAUSE_SECONDS": "2"}
_POD_TIMES = {"AXHUB_MCI_TIMEOUT_SECONDS": "2", "AXHUB_EAI_TIMEOUT_SECONDS": "2"}
_DEBIANS_POSTGRES = list(Path("/usr/lib/postgresql").glob("*/bin"))
_SOURCE = {"PYTHONPATH": str(ROOT)}


@dataclass
class Deployment:
    folder: Path
    data: Path
    """The hubs' data folder."""
    url: str
    keys: dict[str, str]
    hubs: list[Supervised]
    pods: dict[str, Supervised]
    mci: Supervised
    postgres: Supervised
    database_url: str
    redis: Sentinels | ReplicatedCluster
    model: Model

    def use(self, redis: Sentinels | ReplicatedCluster) -> None:
        """Takes effect when a hub next starts."""
        self.redis = redis
        set_key(self.folder / "hub.env", "AXHUB_REDIS_URL", redis.url, quote_mode="never")

    def make_clock_settable(self) -> None:
        """The last hub's alone. It takes effect when that hub next starts."""
        hub = self.hubs[-1]
        clock.set_ahead(self.folder, 0)
        hub.command = [sys.executable, "-m", clock.__name__, *hub.command[len(AXHUB) :]]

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
async def deploy(
    folder: Path,
    stores: Path,
    redis: Sentinels | ReplicatedCluster,
    workload: Workload,
    search: Search,
) -> AsyncIterator[Deployment]:
    """PostgreSQL and the data folder go in `stores`. The hubs are left for the caller to start."""
    async with AsyncExitStack() as stack:
        traced = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": await stack.enter_async_context(_collector(search)),
            "OTEL_BSP_SCHEDULE_DELAY": "1000",
        }
        model = Model(workload.seed, search)
        stack.enter_context(closing(model.provider))
        processes = Processes(folder)
        # On a thread, so that the collector still takes the last spans.
        stack.push_async_callback(asyncio.to_thread, processes.close)

        def program(name: str, *words: object) -> Supervised:
            port = free_port()
            return Supervised(processes, name, [*AXHUB, *words, "--port", port], port, _SOURCE.copy)

        customers = [one.for_the_mock() for one in workload.customers]
        (folder / "customers.json").write_text(json.dumps({"customers": customers}))
        mci = program("mci", "mci-mock", "--mci-data", "customers.json")
        hubs = [program(f"hub-{n}", "serve", "--data-dir", stores / "data") for n in "ab"]
        url = stack.enter_context(nginx(folder, *(hub.url for hub in hubs)))
        postgres = await _new_postgres(processes, stores / "postgres")
        database_url = f"postgresql://axhub@{HOST}:{postgres.port}/postgres"
        await asyncio.gather(mci.start(), postgres.start())
        async for attempt in stamina.retry_context(psycopg.OperationalError):
            with attempt:
                psycopg.connect(database_url).close()
        await trust(database_url, list(pod.manifest().tools))

        keys = {who: new_key() for who in (*_PRINCIPALS, *_PODS, "metrics")}
        settings = hub_key_settings() | _HUB_TIMES | _SOURCE | traced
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
        async with ClientSession() as http, http.get(f"{mci.url}/__admin/tcp") as response:
            over_tcp = (await response.json())["url"]
        for account in _write_config(folder, keys):
            name, port = account.name, free_port()
            own = _SOURCE | {
                "AXHUB_GATEWAY_URL": url,
                "AXHUB_MCI_URL": over_tcp if name == "hr" else mci.url,
                "AXHUB_EAI_URL": mci.url,
                "AXHUB_TOOL_URL": url_of(port),
                "AXHUB_POD_KEY": keys[name],
                "AXHUB_GATEWAY_KEY": account.gateway_key(secret),
            }
            command = [*AXHUB, "pod", "bench.faults.pod:pod" if name == pod.name else name]
            pods[name] = Supervised(
                processes, f"pod-{name}", command, port, (own | _POD_TIMES | traced).copy
            )
        await asyncio.gather(*(one.start() for one in pods.values()))
        yield Deployment(
            folder,
            stores / "data",
            url,
            keys,
            hubs,
            pods,
            mci,
            postgres,
            database_url,
            redis,
            model,
        )


async def _new_postgres(processes: Processes, folder: Path) -> Supervised:
    initdb = Path(require("initdb", *_DEBIANS_POSTGRES))
    # PostgreSQL refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    await asyncio.to_thread(folder.mkdir)
    if user:
        shutil.chown(folder, user)
    options = ["-D", folder, "-U", "axhub", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
    await asyncio.to_thread(
        subprocess.run, [initdb, *options], check=True, user=user, cwd=folder, capture_output=True
    )
    port = free_port()
    # A small write-ahead log, since the disk may be a tmpfs.
    options = ["-D", folder, "-p", port, "-h", HOST, "-k", "", "-c", "max_wal_size=128MB"]
    return Supervised(
        processes, "postgres", [initdb.with_name("postgres"), *options], port, user=user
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
async def _collector(search: Search) -> AsyncIterator[str]:
    async def keep(request: web.Request) -> web.Response:
        search.add("traces", (await request.read()).decode(errors="ignore"))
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
