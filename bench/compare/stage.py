"""What the systems and the rows share."""

import asyncio
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import psutil
from aiohttp import ClientSession, ClientTimeout, DummyCookieJar, TCPConnector

from bench.compare.clients import bearer, require_success
from bench.compare.payloads import Hides, Message, Payloads, mark_of, require
from bench.compare.processes import ROOT, Processes, url_of
from bench.compare.servers.model import Script
from bench.compare.systems.installing import install

SERVERS = Path(__file__).parent / "servers"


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
    hides: Hides = Hides.NOTHING
    other_key: str = "none"
    """Of a second principal."""
    restores: bool = False
    """It puts the real values back into the answer."""


@dataclass
class Stage:
    processes: Processes
    http: ClientSession
    rounds: int
    round_seconds: float
    upstream: str
    """The echo MCP server and the mock model."""
    payloads: Payloads = field(default_factory=Payloads)
    _installing: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def install(self, name: str) -> Path:
        """One at a time, since systems that start together may share an environment."""
        async with self._installing:
            return await install(name)

    async def serve_ours(self, name: str, module: str, port: int, *words: object) -> psutil.Process:
        command = [sys.executable, "-m", f"bench.compare.servers.{module}", *words]
        return await self.processes.serve(name, command, port, {"PYTHONPATH": str(ROOT)})

    async def play(self, script: Script) -> None:
        async with self.http.post(f"{self.upstream}/script", json=asdict(script)) as response:
            await require_success(response)

    async def received(self, message: Message) -> str:
        """The message as it reached the model."""
        url = f"{self.upstream}/received"
        received: str = await self.ask("POST", url, "", mark_of(message.text)) or ""
        require(len(received) > len(message.text) / 2, "the model did not get the message")
        return received

    async def ask(self, method: str, url: str, key: str, body: object = None) -> Any:
        async with self.http.request(method, url, json=body, headers=bearer(key)) as response:
            await require_success(response)
            return await response.json(content_type=None)


@asynccontextmanager
async def open_stage(folder: Path, rounds: int, round_seconds: float) -> AsyncIterator[Stage]:
    """Stops every program that was started on it."""
    async with ClientSession(
        # Shorter than any server's, so that none closes a connection as we use it.
        connector=TCPConnector(limit=0, keepalive_timeout=2),
        timeout=ClientTimeout(sock_read=180),
        cookie_jar=DummyCookieJar(),
    ) as http:
        with Processes(folder) as processes:
            port = processes.free_port()
            stage = Stage(processes, http, rounds, round_seconds, url_of(port))
            await stage.serve_ours("upstream", "counterparts", port, "upstream", port)
            yield stage
