"""The least that any Python gateway on this stack can cost."""

from bench.compare.processes import url_of
from bench.compare.stage import Stage, System


async def start_floor(stage: Stage) -> System:
    port = stage.processes.free_port()
    process = await stage.serve_ours("floor", "floor", port, port, stage.upstream)
    return System("floor", url_of(port), {"server": process}, echo_tool="echo", model="mock")
