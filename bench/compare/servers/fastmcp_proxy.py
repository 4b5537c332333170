"""FastMCP's proxy with one shared upstream client: `PORT UPSTREAM`, in its own environment."""

import sys

import uvloop
from fastmcp import Client
from fastmcp.server import create_proxy


async def serve(port: int, upstream: str) -> None:
    async with Client(upstream) as shared:
        await create_proxy(shared).run_http_async(
            host="127.0.0.1", port=port, show_banner=False, log_level="warning", json_response=True
        )


if __name__ == "__main__":
    uvloop.run(serve(int(sys.argv[1]), sys.argv[2]))
