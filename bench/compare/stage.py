"""What the systems and the rows share."""

import sys
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import psutil
from aiohttp import ClientSession

from bench.compare.clients import bearer, require_success
from bench.compare.payloads import Payloads
from bench.compare.processes import ROOT, Processes, free_port, url_of
from bench.compare.servers.model import Script


@dataclass(frozen=True)
class System:
    name: str
    url: str
    counted: Mapping[str, psutil.Process]
    """The server first, and then its stores and helpers."""
    key: str = "none"
    mcp_path: str = "/mcp"
    echo_tool: str | None = None
    model: str | None = None
    hides_values: bool = False


@dataclass
class Stage:
    processes: Processes
    http: ClientSession
    rounds: int
    round_seconds: float
    upstream: str = ""
    """The echo MCP server and the mock model."""
    payloads: Payloads = field(default_factory=Payloads)

    async def opened(self) -> Self:
        port = free_port()
        await self.serve_ours("upstream", "counterparts", port, "upstream", port)
        self.upstream = url_of(port)
        return self

    async def serve_ours(self, name: str, module: str, port: int, *words: object) -> psutil.Process:
        command = [sys.executable, "-m", f"bench.compare.servers.{module}", *words]
        return await self.processes.serve(name, command, port, {"PYTHONPATH": str(ROOT)})

    async def play(self, script: Script) -> None:
        async with self.http.post(f"{self.upstream}/script", json=asdict(script)) as response:
            await require_success(response)

    async def ask(self, method: str, url: str, key: str, body: object = None) -> Any:
        async with self.http.request(method, url, json=body, headers=bearer(key)) as response:
            await require_success(response)
            return await response.json(content_type=None)
