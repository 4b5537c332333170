"""A pod's tools through the official MCP client."""

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

SEARCH, TOKEN, RRN = "payment.claim.case.search", "RRN_k3x7a2bd", "9003152234567"


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_the_same_tools_are_listed_and_called(start, hub, http, mode):
    pod = await start("payment")
    async with http.post(pod.url + "/mcp", json={}) as reply:
        assert reply.status == 401

    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {hub.gateway_key}"}) as keyed,
        Client(streamable_http_client(pod.url + "/mcp", http_client=keyed), mode=mode) as client,
    ):
        listed = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert listed.keys() == pod.pod.tools.keys()
        assert listed[SEARCH].input_schema == pod.pod.tools[SEARCH].manifest.input_schema
        assert listed[SEARCH].annotations.read_only_hint

        hub.grants["granted"] = {TOKEN: RRN}
        call = {
            "callId": "call-1",
            "manifestHash": listed[SEARCH].meta["axhub/manifestHash"],
            "actor": {"id": "counselor", "kind": "staff"},
            "grant": "granted",
        }
        result = await client.call_tool(SEARCH, {"rrn": TOKEN}, meta={"axhub/call": call})
        native = await pod.call(SEARCH, {"rrn": TOKEN}, {TOKEN: RRN})
        assert result.structured_content == native["result"]
        assert result.meta["axhub/subjects"] == [RRN]

        for arguments, meta, code in [
            ({"rrn": TOKEN}, {"axhub/call": call}, "GRANT_REFUSED"),
            ({"rrn": RRN}, {"axhub/call": call}, "INVALID_ARGUMENTS"),
            ({"rrn": TOKEN}, None, "INVALID_REQUEST"),
        ]:
            refused = await client.call_tool(SEARCH, arguments, meta=meta)
            assert refused.is_error
            assert code in refused.content[0].text
            assert RRN not in refused.content[0].text
