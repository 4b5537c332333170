"""The echo MCP server, and the echo pod. Their CPU is never counted."""

import json
from pathlib import Path
from random import Random
from typing import Any

from aiohttp import ClientSession, TCPConnector, web

from bench.compare import people
from bench.compare.payloads import proof_of

REVISION = "2025-11-25"
LOOK_UP_TOOL = "bench.people.customer.get"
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
        if "seed" in call["arguments"]:
            # Escapes and spaces would take 5,000 rows past the hub's limit on a result.
            reply = {"result": {"rows": people.rows(**call["arguments"])}}
            text = json.dumps(reply, ensure_ascii=False, separators=(",", ":"))
            return web.json_response(text=text)
        if not call.get("grant"):
            return web.json_response({"result": call["arguments"]})
        claim = {"grant": call["grant"], "callId": call["callId"], **request.match_info}
        async with self._http.post(self._settings["redeemUrl"], json=claim) as released:
            phone = (await released.json())["values"][call["arguments"]["phone"]]
        result = {"phone": phone, "proof": proof_of(phone)}
        if request.match_info["tool"] != LOOK_UP_TOOL:
            return web.json_response({"result": result})
        random = Random(phone)  # noqa: S311
        name, rrn = people.name(random), people.rrn(random).replace("-", "")
        result |= {"name": name, "status": "정상 유지"}
        return web.json_response({"result": result, "customers": [{"rrn": rrn, "name": name}]})
