"""What is gone stays gone: an ended conversation, and a redacted value."""

import gc
import threading

from orchestrator.conversations.history import History
from orchestrator.turn.live import LiveTurn
from tests.support.lab_pod import FIND, TYPED_RRN
from tests.support.scripted_model import Pause, chunk, raw, say
from tests.support.streams import Events, leaks, read_events

# No detector takes this for a name.
MISSED = "무지개"


async def test_an_ended_conversation_stays_ended_when_redis_has_forgotten(hub, redis_server):
    async def statuses(conversation):
        same = {"conversationId": conversation}
        replies = [
            await hub.post("ann", "/api/pii/tokenize", text=TYPED_RRN, **same),
            await hub.post(
                "ann", "/mcp/api/v1/tools/call", name=FIND, arguments={"rrn": TYPED_RRN}, **same
            ),
            await hub.post("ann", "/api/chat", message="안녕", **same),
            await hub.request("ann", "GET", f"/api/conversations/{conversation}/masks"),
        ]
        return [reply.status_code for reply in replies]

    chat, kept = [(await hub.chat("안녕")).conversation for _ in range(2)]
    direct = (await hub.post("ann", "/api/pii/tokenize", text="안녕")).json()["conversationId"]
    for conversation in (chat, direct):
        await hub.request("ann", "DELETE", f"/api/conversations/{conversation}")
    redis_server.client.flushall()
    await hub.publish()
    assert [await statuses(one) for one in (chat, direct)] == [[404] * 4] * 2
    assert hub.pod.received == []
    assert await statuses(kept) == [200] * 4


async def test_an_ended_conversation_leaves_no_turn_in_memory_and_soon_none_in_redis(hub, redis):
    kept, ended = [(await hub.chat("안녕")).conversation for _ in range(2)]
    await hub.chat("또", conversationId=ended)
    go_on = threading.Event()
    hub.model.play(raw(chunk(content="네, "), Pause(until=go_on), chunk("stop")))
    async with hub.stream("또", conversationId=ended) as running:
        await hub.request("ann", "DELETE", f"/api/conversations/{ended}")
        assert (await read_events(running)).one("error")["code"] == "CONVERSATION_ENDED"
    go_on.set()

    async def lives(conversation):
        keys = await redis.keys(f"axhub:turn:{{{conversation}}}:*")
        return [await redis.ttl(key) for key in keys if not key.endswith(b":ended")]

    assert [0 < life <= 10 for life in await lives(ended)] == [True] * 5
    assert min(await lives(kept)) > 600
    gc.collect()
    scopes = [one.ref.scope for one in gc.get_objects() if type(one) is LiveTurn]
    scopes += [one._scope for one in gc.get_objects() if type(one) is History]
    assert not {kept, ended} & {scope.conversation for scope in scopes}


async def test_ending_keeps_the_time_at_which_a_conversation_was_last_used(hub):
    async def listed():
        found = (await hub.request("ann", "GET", "/api/conversations")).json()["conversations"]
        return [(one["conversationId"], one["updatedAt"]) for one in found]

    for _ in range(2):
        await hub.chat("안녕")
    before = await listed()
    assert (await hub.post("ann", "/api/conversations/end-all")).json() == {"ended": 2}
    assert await listed() == before


async def test_a_redacted_value_is_in_no_replay(hub):
    async def asked(key, message):
        headers = {"Idempotency-Key": key}
        return await hub.request("ann", "POST", "/api/chat", json=message, headers=headers)

    turns = {}
    for key, message, answer in [
        ("typed", f"{MISSED} 찾아줘", "네"),
        ("streamed in pieces", "찾아줘", f"네 {MISSED} 고객"),
        ("clean", "찾아줘", "네"),
    ]:
        hub.model.play(say(answer))
        turns[key] = ({"message": message}, Events.parse(await asked(key, {"message": message})))
    go_on = threading.Event()
    hub.model.play(raw(chunk(content="네, "), Pause(until=go_on), chunk("stop", content="끝")))
    async with hub.stream(f"{MISSED} 또") as running:
        await hub.post("reviewer", "/api/audit/redact", kind="PERSON", value=MISSED, reason="누락")
        assert (await read_events(running)).one("error")["code"] == "TURN_LOST"
    go_on.set()

    for key, (_, turn) in turns.items():
        path = f"/api/conversations/{turn.conversation}/events"
        for headers in ({}, {"Last-Event-ID": turn.ids[0]}):
            replay = await hub.request("ann", "GET", path, headers=headers)
            assert replay.status_code == (200 if key == "clean" else 404)
    again = await asked("typed", turns["typed"][0])
    assert again.json()["error"]["code"] == "TURN_NOT_KEPT"
    assert Events.parse(await asked("clean", turns["clean"][0])).text == "네"
    assert not leaks(hub.stored(), MISSED)
