"""The floors: a forwarder and a relay on Starlette and aiohttp that check nothing."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import uvicorn
from aiohttp import ClientSession
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route


@asynccontextmanager
async def pooled(_: Starlette) -> AsyncIterator[dict[str, ClientSession]]:
    async with ClientSession(sys.argv[2], headers={"Content-Type": "application/json"}) as http:
        yield {"http": http}


async def forward(request: Request) -> Response:
    async with request.state.http.post("/mcp", data=await request.body()) as reply:
        return Response(await reply.read(), reply.status, media_type="application/json")


async def relay(request: Request) -> Response:
    body = await request.body()

    async def chunks() -> AsyncIterator[bytes]:
        async with request.state.http.post("/v1/chat/completions", data=body) as reply:
            while event := await reply.content.readuntil(b"\n\n"):
                yield event

    return StreamingResponse(chunks(), media_type="text/event-stream")


if __name__ == "__main__":
    routes = [
        Route("/mcp", forward, methods=["POST"]),
        Route("/v1/chat/completions", relay, methods=["POST"]),
    ]
    app = Starlette(routes=routes, lifespan=pooled)
    uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), log_level="warning")
