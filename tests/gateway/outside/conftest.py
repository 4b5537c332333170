import asyncio
import json
import sys
from pathlib import Path
from urllib.parse import quote

import pytest
import yaml

SERVER = Path(__file__).parents[2] / "support" / "outside_server.py"


def tool(name, **properties):
    schema = {"type": "object", "properties": properties or {"text": {"type": "string"}}}
    return {"name": name, "description": "Made up.", "inputSchema": schema}


async def eventually(probe):
    async with asyncio.timeout(60):
        while not (found := await probe()):
            await asyncio.sleep(0.1)
    return found


class Outside:
    """A folder of MCPServer files, the made-up server that they name, and an admin's steps."""

    tool, eventually = staticmethod(tool), staticmethod(eventually)

    def __init__(self, folder, start_hub):
        self.folder, self._start_hub = folder, start_hub
        (folder / "secrets").mkdir(parents=True)
        (folder / "secrets" / "login.env").write_text("token=made-up-token\n")
        self.command = [sys.executable, "-S", str(SERVER), str(folder)]
        self.lists(tool("echo"))
        self.replies({"content": [{"type": "text", "text": "ok"}]})

    def lists(self, *tools):
        self._write("tools.json", json.dumps(tools))

    def replies(self, result):
        self._write("reply.json", json.dumps(result))

    def add(self, name="lab", **spec):
        own = {"deployment": {"cmd": self.command[0], "args": self.command[1:]}}
        usual = {"transportType": "stdio", "toolsPrefix": "x", "categoryKey": "claim"}
        spec = usual | ({} if "url" in spec else own) | spec
        self._write(f"{name}.yaml", yaml.safe_dump({"metadata": {"name": name}, "spec": spec}))

    async def start(self, *config, ready="lab", **settings):
        settings = {"publish": False, "probe_seconds": 600} | settings
        self.hub = await self._start_hub(*config, mcp_servers_dir=self.folder, **settings)
        if ready:
            await self.until_ready(ready)
        return self.hub

    async def statuses(self):
        reply = await self.hub.request("admin", "GET", "/api/admin/servers")
        return {server["name"]: server["status"] for server in reply.json()["servers"]}

    async def until_ready(self, name):
        async def ready():
            return (await self.statuses()).get(name, {}).get("ready")

        await eventually(ready)

    async def approve(self, name, **terms):
        status = (await self.hub.inventory())[name]
        [served] = status["served"]
        return await self.hub.post(
            "admin",
            f"/api/admin/tools/{quote(name, safe='')}/approve",
            version=served["manifest"]["version"],
            revision=status["revision"],
            manifestHash=served["manifestHash"],
            terms=terms or None,
        )

    def noted(self, key):
        log = self.folder / "log.jsonl"
        entries = map(json.loads, log.read_text().splitlines() if log.exists() else [])
        return [entry[key] for entry in entries if key in entry]

    def _write(self, name, text):
        (self.folder / ".new").write_text(text)
        (self.folder / ".new").replace(self.folder / name)


@pytest.fixture
def outside(tmp_path, start_hub):
    return Outside(tmp_path / "servers", start_hub)
