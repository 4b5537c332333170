"""FastMCP's proxy, with no authentication."""

from bench.compare.processes import url_of
from bench.compare.stage import SERVERS, Stage, System

_SETTINGS = {
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "FASTMCP_TELEMETRY_MODE": "off",
    "FASTMCP_LOG_LEVEL": "WARNING",
}


async def start_fastmcp(stage: Stage) -> System:
    programs, port = await stage.install("fastmcp"), stage.processes.free_port()
    command = [programs / "python", SERVERS / "fastmcp_proxy.py", port, f"{stage.upstream}/mcp"]
    server = await stage.processes.serve("fastmcp", command, port, _SETTINGS)
    return System("fastmcp", url_of(port), {"server": server}, echo_tool="echo")
