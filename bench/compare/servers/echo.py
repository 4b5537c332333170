"""The echo MCP server, and the echo pod. Their CPU is never counted."""

import json
from pathlib import Path
from typing import Any

from aiohttp import ClientSession, TCPConnector, web

from bench.compare.payloads import proof_of

REVISION = "2025-11-25"
TEXT_SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
_ECHO = {"name": "echo", "description": "Returns its text.", "inputSchema": TEXT_SCHEMA}


async def echo_server(request: web.Request) -> web.Response:
    message = await request.json()
    if "id" not in message:
        return web.Response(status=202)
    reply: dict[str, Any] = {"jsonrpc": "2.0", "id": message["id"]}
    match message["method"]:
        case "tools/call":
            text = message["params"]["arguments"]["text"]
            reply["result"] = {"content": [{"type": "text", "text": text}], "isError": False}
        case "initialize":
            reply["result"] = {
                "protocolVersion": min(REVISION, message["params"]["protocolVersion"]),
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "echo", "version": "1"},
            }
        case "tools/list":
            reply["result"] = {"tools": [_ECHO]}
        case "ping":
            reply["result"] = {}
        case _:
            reply["error"] = {"code": -32601, "message": "Method not found"}
    return web.json_response(reply)


class EchoPod:
    """`pod.json` holds its manifest, its key, and where it redeems grants."""

    def __init__(self, file: Path) -> None:
        self._settings = json.loads(file.read_bytes())
        self._manifest = json.dumps(self._settings["manifest"]).encode()
        self._http = ClientSession(
            connector=TCPConnector(limit=0, keepalive_timeout=2),
            headers={"Authorization": f"Bearer {self._settings['key']}"},
        )

    async def manifest(self, _: web.Request) -> web.Response:
        return web.Response(body=self._manifest, content_type="application/json")

    async def call(self, request: web.Request) -> web.Response:
        call = await request.json()
        if not call.get("grant"):
            return web.json_response({"result": call["arguments"]})
        claim = {"grant": call["grant"], "callId": call["callId"], **request.match_info}
        async with self._http.post(self._settings["redeemUrl"], json=claim) as reply:
            phone = (await reply.json())["values"][call["arguments"]["phone"]]
        return web.json_response({"result": {"phone": phone, "proof": proof_of(phone)}})
