"""Listing and reading one's own conversations."""

import asyncio

from tests.support.hub import IDENTITY
from tests.support.lab_pod import FIND, NAME, RRN, SMS, TYPED_PHONE, TYPED_RRN
from tests.support.scripted_model import call, chunk, raw, say, token

PATH = "/api/conversations"


async def get(hub, path="", who="ann", **query):
    return (await hub.request(who, "GET", PATH + path, params=query)).json()


async def begin(hub, message, *steps, who="ann"):
    events = await hub.chat(message, *steps or [say("Yes.")], who=who)
    return events.conversation


async def test_a_conversation_reads_as_it_was_streamed(start_hub, database_url):
    hub = await start_hub(database_url=database_url)
    thought = chunk(reasoning_details=[{"type": "reasoning.text", "text": "musing"}])
    answer = raw(thought, chunk(content="Found."), chunk("stop"))
    events = await hub.chat(f"{TYPED_RRN} 조회", call(FIND, rrn=token("RRN")), answer)
    start = events.one("start")
    own = start["conversationId"]
    read = await get(hub, f"/{own}")
    asked, called, answered = read["messages"]
    assert asked == {"role": "user", "text": start["maskedMessage"], "traceId": start["traceId"]}
    assert called["toolCalls"] == [
        events.one("tool_call") | events.one("tool_result") | {"isLookUp": True}
    ]
    assert (answered["text"], read["status"]) == ("Found.", "idle")
    assert "850712-2******" in read["masks"].values()
    assert "musing" in hub.stored()
    assert not any(part in str(read) for part in ("musing", IDENTITY["reference"], RRN, NAME))
    for sent in (hub.model.requests, [r["data"] for r in await hub.audit("model.request")]):
        assert not any(part in str(sent) for part in ("durationMs", start["traceId"]))

    for path in (f"/{own}", f"/{own}/masks"):
        assert (await get(hub, path, "bob"))["error"]["code"] == "CONVERSATION_NOT_FOUND"
    agents = await begin(hub, TYPED_RRN, who="agent")
    assert "masks" not in await get(hub, f"/{agents}", "agent")
    assert await get(hub, f"/{agents}/masks", "agent") == {}

    waiting = await begin(hub, TYPED_PHONE, call(SMS, to=token("PHONE")))
    read = await get(hub, f"/{waiting}")
    assert (read["status"], read["approvals"][0]["name"]) == ("awaiting_approval", SMS)

    assert (await hub.post("ann", f"{PATH}/end-all")).json() == {"ended": 2}
    ended = await get(hub, f"/{own}")
    assert (ended["status"], ended["masks"], len(ended["messages"])) == ("ended", {}, 3)
    assert (await get(hub, f"/{agents}", "agent"))["status"] == "idle"


async def test_the_list_is_ones_own_newest_first_and_paged(start_hub, database_url):
    hub = await start_hub(database_url=database_url)
    first, second, third = [await begin(hub, "가" * 75 + f" {TYPED_RRN} 조회") for _ in range(3)]
    await begin(hub, "hello", who="bob")
    await hub.chat("more", say("Yes."), conversationId=first)
    page = await get(hub, limit=2)
    last = await get(hub, limit=2, before=page["next"])
    listed = page["conversations"] + last["conversations"]
    assert [one["conversationId"] for one in listed] == [first, third, second]
    assert "next" not in last
    assert len(listed[0]["title"].split()[1]) == len("RRN_k3x7a2bd")
    assert (await get(hub, before="yesterday"))["error"]["code"] == "INVALID_REQUEST"


async def test_reading_keeps_no_value_alive(start_hub):
    hub = await start_hub(pii_ttl_seconds=1)
    own = await begin(hub, TYPED_RRN)
    for _ in range(200):
        await get(hub, f"/{own}/masks")
        if not (read := await get(hub, f"/{own}"))["masks"]:
            break
        assert read["masksExpireInMs"] <= 1000
        await asyncio.sleep(0.05)
    assert (read["masks"], len(read["messages"])) == ({}, 2)
