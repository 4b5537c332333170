"""Two hubs behind nginx, which hands each request to the other one, on PostgreSQL."""

import asyncio
import copy
import threading

import httpx
import pytest

from tests.support.hub import hub_config
from tests.support.identity_provider import identity_provider
from tests.support.lab_pod import FIND, PHONE, RRN, SEND, SMS, TYPED_RRN
from tests.support.mcp_clients import open_session, rpc
from tests.support.nginx import nginx
from tests.support.scripted_model import Pause, call, chunk, raw, say, token
from tests.support.streams import Events, leaks, read_events

LOOK_UP = call(FIND, rrn=token("RRN"))
TELL = say(lambda request: f"번호는 {token('PHONE', 'tool')(request)} 입니다")


@pytest.mark.parametrize("kind", ["sentinel", "cluster"])
async def test_whatever_begins_on_one_hub_goes_on_at_the_other(
    request, kind, start_hub, postgres_url, tmp_path
):
    group = request.getfixturevalue(kind)
    with identity_provider() as provider:
        shared = {
            "config": hub_config(oidc=provider.config()),
            "oidc_client_secret": provider.client_secret,
            "redis_url": group.url,
            "database_url": postgres_url,
        }
        first, second = await start_hub(**shared), await start_hub(publish=False, **shared)
        with nginx(tmp_path, first.url, second.url) as url:
            async with httpx.AsyncClient(base_url=url, timeout=60) as http:
                front = copy.copy(first)
                front.url, front.http = url, http
                # The pod redeems its grants through nginx too.
                front.pod.hub.base_url = url
                walks = [walk(front) for walk in (chat, reconnect, browser, mcp, openai, refusals)]
                for walk in walks:
                    await anext(walk)
                if kind == "sentinel":
                    await asyncio.to_thread(group.kill_primary)
                    await asyncio.gather(*map(has_the_new_primary, (first, second)))
                for walk in walks:
                    await anext(walk, None)
    for hub in (first, second):
        metrics = (await hub.request("admin", "GET", "/metrics")).text
        assert 'axhub_turns_total{code="completed"}' in metrics
    assert not leaks([node.dump().decode(errors="replace") for node in group.nodes], RRN, PHONE)


# Each of these stops once half-way, which is where Redis fails over.


async def has_the_new_primary(hub):
    """A hub polls the sentinels, and refuses requests until it has heard of the change."""
    async with asyncio.timeout(60):
        while (await hub.request("ann", "GET", "/api/usage")).status_code == 503:
            await asyncio.sleep(0.05)


async def chat(front):
    found = await front.chat(f"{TYPED_RRN} 조회", LOOK_UP, TELL)
    asked = await front.chat(
        "문자 보내줘", call(SMS, to=token("PHONE", "tool")), conversationId=found.conversation
    )
    yield
    before, approval = len(front.pod.ran), asked.one("approval_required")["approvalId"]
    clicks = await asyncio.gather(front.decide(approval), front.decide(approval))
    assert sorted(click.status_code for click in clicks) == [200, 409]
    assert front.pod.ran[before:] == [{"to": PHONE}]
    resumed = await front.resume(found.conversation)
    assert resumed.one("tool_result")["result"] == {"status": "SENT"}
    assert resumed.one("done")["status"] == "completed"


async def reconnect(front):
    go_on, key = threading.Event(), {"Idempotency-Key": "once"}
    front.model.play(raw(chunk(content="앞 "), Pause(until=go_on), chunk("stop", content="뒤")))
    request = {"json": {"message": "안녕"}, "headers": front.headers("ann") | key}
    async with front.http.stream("POST", "/api/chat", **request) as response:
        begun = await read_events(response, until="start")
    path, last = f"/api/conversations/{begun.conversation}/events", {"Last-Event-ID": begun.ids[-1]}
    async with front.http.stream("GET", path, headers=front.headers("ann") | last) as response:
        go_on.set()
        rest = await read_events(response)
    assert (rest.text, rest.names[-1]) == ("앞 뒤", "done")
    yield
    front.model.play()
    for _ in range(2):
        assert Events.parse(await front.http.post("/api/chat", **request)) == begun + rest
    assert not front.model.requests


async def browser(front):
    async with httpx.AsyncClient(base_url=front.url) as http:
        started = await http.post("/ui/oidc/start", json={"next": "/"})
        back = await http.post(started.json()["url"], data={"sub": "kim@example.com"})
        answer = dict(httpx.URL(back.headers["location"]).params)
        signed_in = (await http.post("/ui/oidc/finish", json=answer)).raise_for_status()
        headers = {"X-CSRF-Token": signed_in.json()["proof"]}
        headers["Cookie"] = "; ".join(f"{name}={value}" for name, value in http.cookies.items())

    async def statuses():
        replies = [await front.http.get("/api/conversations", headers=headers) for _ in range(2)]
        return [reply.status_code for reply in replies]

    yield
    assert await statuses() == [200, 200]
    (await front.http.post("/ui/sign-out", headers=headers)).raise_for_status()
    assert await statuses() == [401, 401]


async def mcp(front):
    session = await open_session(front)
    find = {"name": FIND, "arguments": {"rrn": RRN}}
    found = (await rpc(front, "tools/call", find, session=session)).json()["result"]
    yield
    send = {"name": SEND, "arguments": {"to": found["structuredContent"]["phone"]}}
    before = len(front.pod.ran)
    for _ in range(2):
        await rpc(front, "tools/call", send, session=session)
    assert front.pod.ran[before:] == [{"to": PHONE}] * 2


async def openai(front):
    messages = []

    async def ask(text, *steps):
        front.model.play(*steps)
        messages.append({"role": "user", "content": text})
        reply = await front.post("ann", "/v1/chat/completions", model="axhub", messages=messages)
        said = reply.raise_for_status().json()["choices"][0]["message"]["content"]
        messages.append({"role": "assistant", "content": said})

    await ask(f"{TYPED_RRN} 조회", LOOK_UP, TELL)
    yield
    before = len(front.pod.ran)
    await ask("그 번호로 보내줘", call(SEND, to=token("PHONE", "assistant")))
    assert front.pod.ran[before:] == [{"to": PHONE}]


async def refusals(front):
    assert (await front.request("nobody", "GET", "/api/usage")).status_code == 401
    yield
    assert (await front.request("nobody", "GET", "/api/usage")).status_code == 401
    assert len(await front.audit("session.refused", limit=500)) == 2


@pytest.mark.parametrize("kind", ["sentinel", "cluster"])
async def test_replicas_share_one_rate_limit(request, kind, start_hub):
    shared = {"redis_url": request.getfixturevalue(kind).url, "requests_per_minute": 3}
    hubs = [await start_hub(publish=False, **shared) for _ in range(2)]
    replies = [await hub.request("bob", "GET", "/api/usage") for hub in hubs * 2]
    assert [reply.status_code for reply in replies] == [200, 200, 200, 429]
