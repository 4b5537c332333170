import logging

import pytest

from axhub.settings import Settings, from_environment
from gateway.call.authorizer import Authorizer
from hub_core.errors import StartupError
from tests.support.lab_pod import FIND, RRN
from tests.support.mcp_clients import ACCEPT, WAYS, connect, modern_rpc, open_session, rpc

ROUTES = [
    *((method, path) for method in ("GET", "POST", "DELETE") for path in ("", "/custom/claim")),
    ("GET", "/sse/claim"),
    ("POST", "/sse/claim/0"),
]


async def refusals(hub, who, routes=ROUTES, **options):
    replies = [await hub.request(who, verb, f"/mcp{path}", **options) for verb, path in routes]
    return {(reply.status_code, reply.json()["error"]["code"]) for reply in replies}


async def test_every_route_checks_the_key_the_category_the_host_and_the_origin(hub):
    assert await refusals(hub, "nobody") == {(401, "UNAUTHENTICATED")}
    by_category = [route for route in ROUTES if "claim" in route[1]]
    assert await refusals(hub, "admin", by_category) == {(403, "CATEGORY_FORBIDDEN")}
    assert await refusals(hub, "ann", headers={"Host": "a.example"}) == {(403, "HOST_FORBIDDEN")}
    foreign = {"Origin": "https://a.example"}
    assert await refusals(hub, "ann", headers=foreign) == {(403, "ORIGIN_FORBIDDEN")}


async def test_hosts_and_origins(start_hub):
    hub = await start_hub(
        mcp_allowed_hosts="Hub.example:8443, ", mcp_allowed_origins="https://Portal.example:443/"
    )
    for host, origin, status in [
        ("localhost", None, 200),
        ("[::1]:8081", "http://localhost:6274", 200),
        ("HUB.example", None, 200),
        ("hub.example:8081", "https://hub.example:8081", 200),
        ("hub.example", "https://portal.example", 200),
        ("hub.example", "http://portal.example", 403),
        ("hub.example", "https://hub.example:9", 403),
        ("hub.example", "http://localhost", 403),
        ("localhost", "null", 403),
        ("localhost", "http://localhost.a.example", 403),
        ("localhost.a.example", None, 403),
        ("a.example@localhost", None, 403),
        ("localhost:80.a.example", None, 403),
    ]:
        headers = {"Host": host} | ({"Origin": origin} if origin else {})
        assert (await rpc(hub, "ping", headers=headers)).status_code == status, headers


@pytest.mark.parametrize(
    ("name", "value"), [("HOSTS", "https://hub.example"), ("HOSTS", "*"), ("ORIGINS", "a.example")]
)
def test_an_entry_that_could_never_match_stops_start_up(monkeypatch, name, value):
    monkeypatch.setenv(f"AXHUB_MCP_ALLOWED_{name}", value)
    with pytest.raises(StartupError, match=f"AXHUB_MCP_ALLOWED_{name}: each entry"):
        from_environment(Settings)


async def test_no_error_or_log_quotes_bad_input(hub, caplog):
    held = await open_session(hub, elicitation={})
    replies = [
        await modern_rpc(hub, "tools/list", {}, revision=RRN),
        await rpc(hub, "ping", session=RRN),
        await rpc(hub, "ping", path=f"/mcp/sse/claim/{RRN}"),
        await rpc(hub, "ping", path=f"/mcp/custom/{RRN}"),
        await rpc(hub, "ping", headers={"Content-Type": RRN}),
    ]
    for method, params in [
        (RRN, {}),
        ("initialize", {"capabilities": RRN}),
        ("tools/call", {"name": FIND, "arguments": RRN}),
        ("tools/call", {"name": int(RRN)}),
        ("tools/call", {"name": FIND, "arguments": {"axhubConversationId": [RRN]}}),
        ("tools/call", {"name": FIND, "requestState": RRN}),
    ]:
        replies += [await rpc(hub, method, params, session=session) for session in (None, held)]
        replies.append(await modern_rpc(hub, method, params))
    unusable_id = f'{{"jsonrpc": "2.0", "method": "ping", "id": [{RRN}]}}'
    for body in ("", f'{{"{RRN}', f'["{RRN}"]', f'{{"jsonrpc": "{RRN}"}}', unusable_id):
        for more in ({}, {"Mcp-Session-Id": held}, {"MCP-Protocol-Version": "2026-07-28"}):
            headers = ACCEPT | {"Content-Type": "application/json"} | more
            replies.append(await hub.request("ann", "POST", "/mcp", content=body, headers=headers))
    for reply in replies:
        assert '"error"' in reply.text
        assert reply.status_code < 500
        assert RRN not in reply.text
    assert not [r for r in caplog.records if r.levelno >= logging.WARNING]


@pytest.mark.parametrize("way", WAYS)
async def test_a_crash_is_reported_without_its_text(hub, way, monkeypatch):
    async def crash(self, call):
        raise KeyError(call.arguments["rrn"])

    monkeypatch.setattr(Authorizer, "check", crash)
    async with connect(hub, way) as client:
        with pytest.raises(Exception, match=r"^The request failed; see the log\.$"):
            await client.call_tool(FIND, {"rrn": RRN})


async def test_an_unknown_revision_is_told_the_supported_one(hub):
    refused = await modern_rpc(hub, "tools/list", {}, revision="2099-01-01")
    assert refused.json()["error"]["data"]["supported"] == ["2026-07-28"]
