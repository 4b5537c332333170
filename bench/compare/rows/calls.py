"""MCP `tools/call`, one at a time and sixteen at a time."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from bench.compare.clients import McpClient
from bench.compare.rounds import Figures, Lane, interleave, repeat
from bench.compare.stage import Stage, System
from bench.compare.systems.hub_tools import ECHO_TOOL

CONCURRENCIES = (1, 16)
WITH_A_CODE = "axhub-pod-code"
"""The usual argument of a tool, which the name model need not read."""


def to_pod(hub: System) -> System:
    return replace(hub, echo_tool=ECHO_TOOL)


async def measure_calls(stage: Stage, systems: Mapping[str, System]) -> Figures:
    async def echo(client: McpClient, name: str) -> None:
        await client.echo(stage.payloads.code() if name == WITH_A_CODE else stage.payloads.words())

    lanes: dict[str, Lane] = {}
    for name, system in systems.items():
        if system.echo_tool is None:
            continue
        address = (system.url + system.mcp_path, system.key, system.echo_tool)
        clients = [McpClient(stage.http, *address) for _ in range(max(CONCURRENCIES))]
        for client in clients:
            await client.open()
        for concurrency in CONCURRENCIES:
            workers = [partial(echo, client, name) for client in clients[:concurrency]]
            lanes[f"{name} x{concurrency}"] = partial(repeat, system, workers, stage.round_seconds)
    return await interleave(dict(sorted(lanes.items(), key=_by_concurrency)), stage.rounds)


def _by_concurrency(lane: tuple[str, Lane]) -> int:
    return int(lane[0].rpartition("x")[2])
