"""Serves what the systems call: `upstream PORT`, or `pod PORT FILE`."""

import sys
from pathlib import Path

from aiohttp import web

from bench.compare.servers.echo import EchoPod, echo_server
from bench.compare.servers.model import MockModel


async def build(role: str) -> web.Application:
    app = web.Application(client_max_size=16_000_000)
    if role == "pod":
        pod = EchoPod(Path(sys.argv[3]))
        app.router.add_get("/tool-manifest", pod.manifest)
        app.router.add_post("/mcp/{tool}", pod.call)
    else:
        model = MockModel()
        app.router.add_post("/mcp", echo_server)
        app.router.add_post("/script", model.set_script)
        app.router.add_post("/received", model.received)
        app.router.add_post("/v1/chat/completions", model.complete)
    return app


if __name__ == "__main__":
    app, port = build(sys.argv[1]), int(sys.argv[2])
    web.run_app(app, host="127.0.0.1", port=port, backlog=2048, shutdown_timeout=1)
