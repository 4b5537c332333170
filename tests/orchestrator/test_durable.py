import asyncio
import threading
from itertools import count
from types import SimpleNamespace

import pytest

from orchestrator.turn.live import LiveTurn
from tests.support.clocks import when_called
from tests.support.lab_pod import FIND, NAME, PHONE, RRN, SEND, TYPED_PHONE, TYPED_RRN
from tests.support.programs import RedisServer
from tests.support.scripted_model import HANG_UP, Pause, call, chunk, raw, say, token
from tests.support.streams import Events, leaks, read_events

LOOK_UP = call(FIND, rrn=token("RRN"))
KEY = {"Idempotency-Key": "order-17"}


@pytest.fixture
async def replicas(start_hub):
    return await start_hub(), await start_hub(publish=False)


@pytest.fixture
def go_on():
    event = threading.Event()
    yield event
    event.set()


def held_up(go_on, *rest):
    return raw(chunk(content="잠시"), Pause(60, until=go_on), *rest, chunk("stop"))


async def begin(hub, message="안녕"):
    """Reads up to the first text, and drops the connection."""
    async with hub.stream(message) as response:
        return await read_events(response, until="delta")


def resume(hub, event_id, who="ann"):
    path = f"/api/conversations/{event_id[:32]}/events"
    return hub.request(who, "GET", path, headers={"Last-Event-ID": event_id})


def post(hub, message, headers=KEY, who="ann", **fields):
    body = {"message": message, **fields}
    return hub.request(who, "POST", "/api/chat", json=body, headers=headers)


def shape(events):
    return [(name, data.get("text"), data.get("name")) for name, data in events]


async def test_a_stream_cut_at_every_boundary_resumes_to_the_same_transcript(replicas):
    hub = replicas[0]

    def script():
        # Chunks may be joined, by chance. This one is always two deltas, as its last word waits.
        slowly = [Pause(0.02), chunk(content="One moment"), Pause(0.04)]
        hub.model.play(lambda r: [*slowly, *LOOK_UP(r)], raw(*slowly, chunk("stop")))

    script()
    whole = Events.parse(await post(hub, TYPED_RRN, {}))
    assert len(whole) == 11
    for cut in range(1, len(whole)):
        script()
        async with hub.stream(TYPED_RRN) as response:
            head = await read_events(response, count=cut)
        again = {"Last-Event-ID": head.ids[-1]}
        tails = await asyncio.gather(resume(replicas[1], head.ids[-1]), post(hub, TYPED_RRN, again))
        path = f"/api/conversations/{head.conversation}/events"
        replayed = Events.parse(await replicas[1].request("ann", "GET", path))
        assert shape(replayed) == shape(whole)
        for tail in map(Events.parse, tails):
            assert (head + tail, head.ids + tail.ids) == (replayed, replayed.ids)
        assert (await resume(hub, replayed.ids[-1])).status_code == 204
    assert len(hub.pod.ran) == len(whole)


async def test_only_the_owner_resumes_and_only_until_the_conversation_ends(hub):
    turn = await hub.chat(TYPED_RRN)
    assert (await resume(hub, turn.ids[0], "bob")).status_code == 404
    cancel = f"/api/conversations/{turn.conversation}/cancel"
    assert (await hub.post("bob", cancel)).status_code == 404
    assert (await resume(hub, f"{turn.conversation}-{'0' * 12}-1")).status_code == 404
    assert (await resume(hub, f"{turn.conversation}-{RRN}")).status_code == 400
    await hub.request("ann", "DELETE", f"/api/conversations/{turn.conversation}")
    assert (await resume(hub, turn.ids[0])).status_code == 404


async def test_redis_holds_no_value_mask_or_text_of_a_turn(hub, redis_server):
    turn = await hub.chat(TYPED_RRN, LOOK_UP, say("made-up-answer"))
    masks = [mask for some in turn.all("masks") for mask in some.values()]
    assert not leaks(redis_server.dump(), RRN, NAME, PHONE, "tool_result", *masks)


async def test_a_reader_that_falls_behind_goes_on_from_the_journal(hub, go_on, redis):
    words = [f"{n}번 " for n in range(700)]
    hub.model.play(raw(*(chunk(content=w) for w in words), Pause(60, go_on), chunk("stop")))
    head = await begin(hub)
    [pages] = await redis.keys(f"axhub:turn:*:{head.ids[0][33:45]}")
    while await redis.llen(pages) < 2:
        await asyncio.sleep(0.05)
    behind = asyncio.create_task(resume(hub, head.ids[-1]))
    await asyncio.sleep(0.2)
    go_on.set()
    assert head.text + Events.parse(await behind).text == "".join(words)


async def test_a_turn_that_nobody_returns_to_is_cancelled_unless_read_elsewhere(
    start_hub, go_on, turn_clock, monkeypatch
):
    hub, other = await start_hub(turn_grace_seconds=600), await start_hub(publish=False)
    noted = when_called(monkeypatch, LiveTurn, "watched_remotely")
    hub.model.play(held_up(go_on), held_up(go_on))
    head, left = await begin(hub), await begin(hub)
    watched = asyncio.create_task(resume(other, head.ids[-1]))
    await noted.wait()
    # Each step is half the grace, and is followed by a note from the reader.
    while not await hub.audit("turn.ended"):
        turn_clock.skip(300)
        noted.clear()
        await noted.wait()
    go_on.set()
    assert Events.parse(await resume(other, left.ids[-1])).one("error")["code"] == "ABANDONED"
    assert Events.parse(await watched).names == ["done"]


@pytest.mark.parametrize("through", [0, 1])
async def test_cancel_stops_a_turn_from_any_replica(replicas, go_on, through):
    hub = replicas[0]
    hub.model.play(held_up(go_on))
    head = await begin(hub)
    cancel = f"/api/conversations/{head.conversation}/cancel"
    assert (await replicas[through].post("ann", cancel)).json()["status"] != "idle"
    assert Events.parse(await resume(hub, head.ids[-1])).one("error")["code"] == "CANCELLED"
    assert (await hub.post("ann", cancel)).json() == {"status": "idle"}
    assert (await hub.chat("또", conversationId=head.conversation)).names[-1] == "done"


async def test_a_repeated_post_replays_and_writes_once(replicas, redis, monkeypatch):
    # The time in which a claimed key must become a turn stands still, however slow the machine.
    monkeypatch.setattr("orchestrator.turn.service.time", SimpleNamespace(monotonic=lambda: 0))
    hub, other = replicas
    hub.model.play(call(SEND, to=token("PHONE")))
    at_once = await asyncio.gather(*(post(one, TYPED_PHONE) for one in (hub, other, hub, other)))
    first, *repeats = map(Events.parse, [*at_once, await post(other, TYPED_PHONE)])
    assert first.one("tool_result")["result"] == {"status": "SENT"}
    assert all(repeat == first for repeat in repeats)
    assert (await post(hub, "다른 말")).json()["error"]["code"] == "IDEMPOTENCY_KEY_REUSED"
    assert Events.parse(await post(hub, "안녕", who="bob")).conversation != first.conversation
    await redis.flushall()
    monkeypatch.setattr(
        "orchestrator.turn.service.time", SimpleNamespace(monotonic=count().__next__)
    )
    assert (await post(hub, TYPED_PHONE)).json()["error"]["code"] == "TURN_NOT_KEPT"
    assert len(hub.pod.ran) == 1
    assert "order-17" not in hub.stored()


async def test_a_refused_request_keeps_its_key(start_hub, database_url, go_on):
    hub = await start_hub(database_url=database_url)
    hub.model.play(held_up(go_on))
    head = await begin(hub)
    assert (await post(hub, "또", conversationId=head.conversation)).status_code == 409
    go_on.set()
    await resume(hub, head.ids[-1])
    assert (await post(hub, "또", conversationId=head.conversation)).status_code == 200


async def test_a_turn_that_has_lost_its_lease_ends_for_every_reader(replicas, go_on, redis):
    hub, other = replicas
    hub.model.play(held_up(go_on))
    head = await begin(hub)
    await redis.delete(f"axhub:turn:{{{head.conversation}}}")
    for replica in (other, hub):
        assert Events.parse(await resume(replica, head.ids[-1])).one("error")["code"] == "TURN_LOST"
    assert (await other.chat("또", conversationId=head.conversation)).names[-1] == "done"


async def test_a_turn_that_has_lost_its_lease_sends_no_write(hub, go_on, redis):
    write = call(SEND, to=token("PHONE"))
    hub.model.play(lambda r: [chunk(content="잠시"), Pause(60, go_on), *write(r)])
    head = await begin(hub, TYPED_PHONE)
    await redis.delete(f"axhub:turn:{{{head.conversation}}}")
    go_on.set()
    while not (ended := await hub.audit("turn.ended")):
        await asyncio.sleep(0.05)
    assert (ended[0]["code"], hub.pod.received) == ("TURN_LOST", [])


async def test_a_lost_turn_has_told_of_its_write_and_spoils_no_later_turn(
    replicas, redis, monkeypatch
):
    found_out = when_called(monkeypatch, LiveTurn, "stop")
    hub, other = replicas
    lost, go_on = asyncio.Event(), asyncio.Event()

    async def lose_the_lease(arguments):
        await redis.delete(*await redis.keys("axhub:turn:{*}"))
        lost.set()
        await go_on.wait()
        return {"result": {"status": "SENT"}}

    hub.pod.handlers[SEND] = lose_the_lease
    hub.model.play(call(SEND, to=token("PHONE")))
    first = asyncio.create_task(post(hub, TYPED_PHONE))
    await lost.wait()
    replayed = Events.parse(await post(other, TYPED_PHONE))
    later = await other.chat("그 뒤의 질문", conversationId=replayed.conversation)
    await found_out.wait()
    go_on.set()
    await first
    assert replayed.names[-2:] == ["tool_call", "error"]
    read = await hub.request("ann", "GET", f"/api/conversations/{later.conversation}")
    assert "그 뒤의 질문" in read.text
    assert len(await hub.audit("tool.result")) == 1


async def test_a_turn_ends_when_redis_stays_away(start_hub, tmp_path, go_on, turn_clock, request):
    server = RedisServer(tmp_path)
    request.addfinalizer(server.stop)
    hub = await start_hub(redis_url=server.url, turn_lease_seconds=600)
    hub.model.play(lambda request: server.stop() or turn_clock.skip(600) or held_up(go_on)(request))
    assert Events.parse(await post(hub, "안녕", {})).one("error")["code"] == "TURN_LOST"


async def test_a_draining_replica_lets_go_of_readers_who_can_resume_elsewhere(replicas, go_on):
    hub, other = replicas
    hub.model.play(held_up(go_on))
    head = await begin(hub)
    await other.drain()
    dropped = Events.parse(await resume(other, head.ids[-1]))
    assert (dropped.one("error")["code"], dropped.ids[-1]) == ("SHUTTING_DOWN", "")
    go_on.set()
    assert Events.parse(await resume(hub, head.ids[-1])).names == ["done"]


async def test_one_json_reply_on_request(hub):
    hub.model.play(LOOK_UP, say("찾았습니다"), raw(chunk(content="조회"), HANG_UP))
    reply = (await post(hub, TYPED_RRN, {"Accept": "application/json"})).json()
    [made] = reply["toolCalls"]
    assert (reply["status"], reply["text"]) == ("completed", "찾았습니다")
    assert (made["arguments"], made["decision"]) == ({"rrn": reply["maskedMessage"]}, "ALLOW")
    assert reply["masks"][made["result"]["name"]] == "육*담"
    failed = await post(hub, "또", {}, stream=False, conversationId=reply["conversationId"])
    assert (failed.status_code, failed.json()["error"]["code"]) == (503, "MODEL_STREAM_CUT")
    usual = await post(hub, "또", {"Accept": "application/json, text/plain, */*"})
    assert Events.parse(usual).names[-1] == "done"


async def test_a_request_that_a_database_outage_refused_keeps_its_key(hub):
    refuse = "BEGIN SELECT RAISE(ABORT, 'down'); END"
    hub.sql(f"CREATE TRIGGER begins BEFORE INSERT ON audit_records {refuse}")
    hub.sql(f"CREATE TRIGGER releases BEFORE DELETE ON idempotency_keys {refuse}")
    assert (await post(hub, "안녕")).status_code == 503
    hub.sql("DROP TRIGGER begins")
    hub.sql("DROP TRIGGER releases")
    assert Events.parse(await post(hub, "안녕")).names[-1] == "done"
