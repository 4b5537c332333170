import asyncio
from contextlib import asynccontextmanager

import pytest

from hub_core.stores.shared_clock import SharedClock
from tests.support.clocks import Clock, skip_timers
from tests.support.lab_pod import FIND, PHONE, RRN, SEND
from tests.support.mcp_clients import initialize, open_session, rpc

either_kind = pytest.mark.parametrize("elicitation", [None, {}], ids=["light", "held"])


def is_held(response):
    return response.headers["content-type"].startswith("text/event-stream")


async def ping(hub, session=None, **options):
    return (await rpc(hub, "ping", session=session, **options)).status_code


@asynccontextmanager
async def sse(hub, who="ann"):
    """Yields the path to post to, and the rest of the stream."""
    async with hub.http.stream("GET", "/mcp/sse/claim", headers=hub.headers(who)) as response:
        lines = response.aiter_lines()
        assert await anext(lines) == "event: endpoint"
        yield (await anext(lines)).removeprefix("data: "), lines


async def test_a_session_is_held_only_for_a_person_who_can_be_asked(hub):
    assert is_held(await initialize(hub, elicitation={}))
    assert is_held(await initialize(hub, elicitation={"form": {}, "url": {}}))
    assert not is_held(await initialize(hub))
    without_streams = await initialize(hub, elicitation={}, headers={"Accept": "application/json"})
    assert "result" in without_streams.json()
    assert not is_held(await initialize(hub, elicitation={"url": {}}))
    assert not is_held(await initialize(hub, elicitation={}, who="agent"))
    assert not is_held(await initialize(hub, "2025-03-26", elicitation={}))


@either_kind
async def test_a_session_is_bound_to_its_principal_and_category(hub, elicitation):
    path = "/mcp/custom/claim"
    session = await open_session(hub, elicitation=elicitation, path=path)
    assert await ping(hub, session, path=path, who="bob") == 404
    assert await ping(hub, session, path="/mcp") == 404
    assert await ping(hub, session, path="/mcp/custom/customer") == 404
    assert await ping(hub, path=f"/mcp/sse/claim/{session}") == 404
    ending = {"headers": {"Mcp-Session-Id": session}}
    assert (await hub.request("bob", "DELETE", path, **ending)).status_code == 404
    assert await ping(hub, session, path=path) == 200
    assert (await hub.request("ann", "DELETE", path, **ending)).status_code == 200
    assert await ping(hub, session, path=path) == 404


async def test_an_sse_session_is_bound_likewise(hub):
    async with sse(hub) as (path, _):
        assert await ping(hub, path=path, who="bob") == 404
        assert await ping(hub, path=path.replace("claim", "customer")) == 404
        assert await ping(hub, path=path) == 202
    async with asyncio.timeout(10):
        while await ping(hub, path=path) != 404:
            await asyncio.sleep(0.05)


@either_kind
async def test_any_replica_serves_a_session_with_its_tokens(start_hub, elicitation):
    hub, replica = await start_hub(), await start_hub(publish=False)
    session = await open_session(hub, elicitation=elicitation)
    find = {"name": FIND, "arguments": {"rrn": RRN}}
    found = (await rpc(replica, "tools/call", find, session=session)).json()["result"]
    send = {"name": SEND, "arguments": {"to": found["structuredContent"]["phone"]}}
    await rpc(hub, "tools/call", send, session=session)
    assert hub.pod.ran[1:] == [{"to": PHONE}]
    answer = {"jsonrpc": "2.0", "id": 1, "result": {"action": "cancel"}}
    headers = {"Mcp-Session-Id": session}
    stray = await replica.request("ann", "POST", "/mcp", json=answer, headers=headers)
    assert stray.json()["error"]["code"] == "MCP_QUESTION_NOT_HERE"


async def test_at_the_limit_a_principals_longest_idle_session_ends(start_hub):
    hub = await start_hub(mcp_max_sessions=2)
    bobs = await open_session(hub, who="bob")
    first, second = await open_session(hub), await open_session(hub)
    await ping(hub, first)
    third = await open_session(hub)
    assert [await ping(hub, session) for session in (first, second, third)] == [200, 404, 200]
    assert await ping(hub, bobs, who="bob") == 200


async def test_held_sessions_are_bounded_for_each_principal(start_hub):
    hub = await start_hub(mcp_max_held_sessions=10)
    async with sse(hub):
        refused = await hub.request("ann", "GET", "/mcp/sse/claim")
        assert refused.json()["error"]["code"] == "MCP_TOO_MANY_SESSIONS"
        assert not is_held(await initialize(hub, elicitation={}))
        assert is_held(await initialize(hub, elicitation={}, who="bob"))


async def test_idle_sessions_end_and_make_room(start_hub, monkeypatch):
    clock = Clock()
    monkeypatch.setattr(SharedClock, "now", lambda _: clock.time())
    hub = await start_hub(mcp_session_idle_seconds=20, mcp_max_held_sessions=2)
    session = await open_session(hub, elicitation={})
    async with sse(hub, "bob") as (path, lines):
        clock.skip(20)
        skip_timers(20)
        async with asyncio.timeout(10):
            assert not any([line async for line in lines if not line.startswith(":")])
    assert await ping(hub, path=path, who="bob") == 404
    assert await ping(hub, session) == 404
    assert is_held(await initialize(hub, elicitation={}))


async def test_stopping_ends_open_streams_and_opens_no_more(hub):
    async with sse(hub) as (_, lines), asyncio.timeout(10):
        await hub.drain()
        assert not any([line async for line in lines])
    assert (await hub.request("ann", "GET", "/mcp/sse/claim")).status_code == 503
