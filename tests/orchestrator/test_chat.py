import asyncio
import json
import threading

import pytest

from orchestrator.turn.live import LiveTurn
from tests.support.clocks import Clock, skip_timers, when_called
from tests.support.lab_pod import (
    CONTRACT,
    FIND,
    MEMO_PHONE,
    NAME,
    PHONE,
    RRN,
    SEND,
    TYPED_PHONE,
    TYPED_RRN,
)
from tests.support.programs import RedisServer
from tests.support.scripted_model import (
    HANG_UP,
    Pause,
    call,
    calls,
    chunk,
    error_chunk,
    fragment,
    newest,
    raw,
    say,
    token,
)
from tests.support.streams import Events, leaks
from tests.support.vault import stored_kinds

LOOK_UP = call(FIND, rrn=token("RRN"))


def roles(request):
    return [message["role"] for message in request["messages"]]


async def first_data(lines, event):
    async for line in lines:
        if line == f"event: {event}":
            return json.loads((await anext(lines)).removeprefix("data: "))
    raise AssertionError(f"no {event} event")


async def test_a_turn_and_its_audit_trail(start_hub, database_url):
    hub = await start_hub(database_url=database_url)
    turn = await hub.chat(f"{TYPED_RRN} 조회\x00", LOOK_UP, say("끝"))
    assert turn.names == [
        *("start", "masks", "tool_call", "masks", "tool_result", "customers", "delta", "done")
    ]
    assert list(turn.all("masks")[0].values()) == ["850712-2******"]
    assert turn.one("done")["usage"]["totalTokens"] == 30
    records = await hub.audit(traceId=turn.one("start")["traceId"])
    assert [record["action"] for record in records] == [
        *("turn.started", "model.request", "model.reply"),
        *("tool.decision", "values.restored", "tool.result"),
        *("model.request", "model.reply", "turn.ended"),
    ]
    assert {(r["principal"], r["address"]) for r in records} == {("ann", "127.0.0.1")}
    assert not leaks([turn, hub.model.requests, hub.stored()], RRN, NAME, PHONE, MEMO_PHONE)
    await hub.chat("또", conversationId=turn.conversation)
    assert roles(hub.model.requests[0]) == [
        "system",
        "user",
        "assistant",
        "tool",
        "assistant",
        "user",
    ]


async def test_an_agent_gets_no_masks(hub):
    assert (await hub.chat(TYPED_RRN, LOOK_UP, who="agent")).all("masks") == []


async def test_a_request_only_narrows_the_tools(hub):
    turn = await hub.chat("조회", call(CONTRACT), categoryKeys=["customer"])
    assert turn.one("start")["tools"] == []
    assert turn.one("tool_result")["error"]["code"] == "TOOL_NOT_ALLOWED"
    assert (await hub.post("ann", "/api/chat", message="a", categoryKeys=["hr"])).status_code == 403


async def test_a_conversation_is_its_owners_until_it_ends(hub, redis):
    conversation = (await hub.chat(TYPED_RRN)).conversation

    async def statuses(who):
        replies = [
            await hub.post(who, "/api/chat", message="a", conversationId=conversation),
            await hub.post(
                who, "/mcp/api/v1/tools/call", name=CONTRACT, conversationId=conversation
            ),
            await hub.request(who, "DELETE", f"/api/conversations/{conversation}"),
        ]
        return [reply.status_code for reply in replies]

    assert await statuses("bob") == [404] * 3
    assert "RRN" in await stored_kinds(redis)
    assert await statuses("ann") == [200] * 3
    assert await stored_kinds(redis) == set()
    assert await statuses("ann") == [404] * 3


async def test_parallel_calls_each_get_their_result(hub):
    turn = await hub.chat(TYPED_RRN, calls((FIND, {"rrn": token("RRN")}), ("no.such.tool", {})))
    assert [result["decision"] for result in turn.all("tool_result")] == ["ALLOW", "BLOCK"]
    *_, asked, first, second = hub.model.requests[1]["messages"]
    assert [c["id"] for c in asked["tool_calls"]] == [first["tool_call_id"], second["tool_call_id"]]


async def test_reads_run_side_by_side_and_a_write_waits_its_turn(hub):
    order, both = [], asyncio.Barrier(2)

    def handler(name, result, is_paired=False):
        async def run(arguments):
            order.append(name)
            if is_paired and len(order) < 3:
                await both.wait()
            order.append("answered")
            return {"result": result}

        hub.pod.handlers[name] = run

    # No detector would take this word for a name: only the other result's mark says so.
    handler(CONTRACT, {"memo": "보험료 안내"}, is_paired=True)
    handler(FIND, {"name": "보험료"}, is_paired=True)
    handler(SEND, {})
    reads = (CONTRACT, {}), (FIND, {"rrn": token("RRN")})
    step = calls(*reads, (SEND, {"to": token("PHONE")}), (CONTRACT, {}))
    turn = await hub.chat(f"{TYPED_RRN} {TYPED_PHONE}", step)
    assert order[2:] == ["answered", "answered", SEND, "answered", CONTRACT, "answered"]
    assert [one["name"] for one in turn.all("tool_result")] == [CONTRACT, FIND, SEND, CONTRACT]
    assert not leaks(hub.model.requests[-1]["messages"][1:], "보험료")


async def test_cut_off_arguments_never_run_and_the_model_is_told(hub):
    cut = fragment('{"contractNo": "2026', name=CONTRACT.replace(".", "_"), call_id="a")
    await hub.chat("조회", raw(cut, chunk("tool_calls")))
    request = hub.model.requests[1]
    assert "MALFORMED_ARGUMENTS" in newest(request, "tool")
    assert request["messages"][-2]["tool_calls"][0]["function"]["arguments"] == "{}"
    assert hub.pod.received == []


async def test_reasoning_goes_back_unchanged_and_is_never_shown(hub):
    details = [{"type": "reasoning.encrypted", "data": "Zm9v 773912005518", "index": 0}]
    turn = await hub.chat("조회", lambda r: [chunk(reasoning_details=details), *call(CONTRACT)(r)])
    await hub.chat("또", conversationId=turn.conversation)
    assert hub.model.requests[0]["messages"][2]["reasoning_details"] == details
    assert not leaks([turn, await hub.audit()], "Zm9v")


async def test_a_model_that_loops_is_stopped(hub):
    turn = await hub.chat("조회", *[call(CONTRACT)] * 20)
    assert (len(hub.model.requests), turn.one("error")["code"]) == (8, "STEP_LIMIT")
    assert (await hub.chat("또", conversationId=turn.conversation)).names[-1] == "done"


@pytest.mark.parametrize("ending", [[error_chunk(message=RRN)], [HANG_UP], []])
async def test_a_broken_stream_is_an_error_and_the_conversation_goes_on(hub, ending):
    turn = await hub.chat("안녕", raw(chunk(content="조회"), *ending))
    assert turn.names == ["start", "delta", "error"]
    assert [record["text"] for record in await hub.audit("model.reply")] == ["조회"]
    assert not leaks([turn, hub.stored()], RRN)
    assert (await hub.chat("또", conversationId=turn.conversation)).names[-1] == "done"


async def test_a_second_turn_is_refused_while_one_runs(hub):
    go_on = threading.Event()
    hub.model.play(raw(chunk(content="잠시"), Pause(until=go_on), chunk("stop")))
    async with hub.stream("안녕") as response:
        lines = response.aiter_lines()
        again = {
            "message": "또",
            "conversationId": (await first_data(lines, "start"))["conversationId"],
        }
        await first_data(lines, "delta")
        assert (await hub.post("ann", "/api/chat", **again)).status_code == 409
        go_on.set()
        await first_data(lines, "done")
        assert (await hub.post("ann", "/api/chat", **again)).status_code == 200


async def test_a_write_finishes_and_is_audited_after_the_caller_has_gone(
    start_hub, turn_clock, monkeypatch
):
    hub, stopped = (
        await start_hub(turn_grace_seconds=600),
        when_called(monkeypatch, LiveTurn, "stop"),
    )
    arrived, go_on = asyncio.Event(), asyncio.Event()

    async def slow(arguments):
        arrived.set()
        await go_on.wait()
        return {"result": {"status": "SENT"}}

    hub.pod.handlers[SEND] = slow
    hub.model.play(call(SEND, to=token("PHONE")))
    async with hub.stream(TYPED_PHONE) as response:
        lines = response.aiter_lines()
        conversation = (await first_data(lines, "start"))["conversationId"]
        await arrived.wait()
    while not stopped.is_set():
        turn_clock.skip(600)
        await asyncio.sleep(0.05)
    again = {"message": "보냈나요?", "conversationId": conversation}
    assert (await hub.post("ann", "/api/chat", **again)).status_code == 409
    go_on.set()
    while not (await hub.post("ann", "/api/chat", **again)).is_success:
        await asyncio.sleep(0.05)
    assert newest(hub.model.requests[-1], "tool") == '{"status":"SENT"}'
    assert (await hub.audit("turn.ended"))[0]["code"] == "ABANDONED"
    assert len(await hub.audit("tool.result")) == 1


async def test_a_call_that_a_crash_left_open_is_closed_for_the_model(hub):
    turn = await hub.chat("조회", call(CONTRACT))
    hub.sql("DELETE FROM messages WHERE position > 1")
    await hub.chat("또", conversationId=turn.conversation)
    assert roles(hub.model.requests[0])[2:] == ["assistant", "tool", "assistant", "user"]
    assert "INTERRUPTED" in newest(hub.model.requests[0], "tool")


async def test_draining_lets_calls_finish_and_ends_every_stream(start_hub, monkeypatch):
    monkeypatch.setattr("hub_core.tasks.time", clock := Clock())
    hub = await start_hub(drain_seconds=20)
    go_on = threading.Event()
    hub.model.play(
        lambda request: [chunk(content="잠시"), Pause(until=go_on), *LOOK_UP(request)],
        raw(chunk(content="그리고"), Pause(60)),
    )
    async with hub.stream(TYPED_RRN) as response:
        lines = response.aiter_lines()
        await first_data(lines, "delta")
        draining = asyncio.create_task(hub.drain())
        assert (await hub.post("ann", "/api/chat", message="a")).status_code == 503
        assert (await hub.http.get("/readyz")).status_code == 503
        go_on.set()
        assert "result" in await first_data(lines, "tool_result")
        await first_data(lines, "delta")
        clock.skip(20)
        skip_timers(20)
        assert (await first_data(lines, "error"))["code"] == "SHUTTING_DOWN"
    await draining


async def test_conversations_at_once_keep_their_own_values(hub):
    hub.model.play(
        otherwise=lambda r: (say("끝") if roles(r)[-1] == "tool" else LOOK_UP)(r),
    )
    rrns = [f"85071223456{n:02}" for n in range(20)]
    replies = await asyncio.gather(*(hub.post("ann", "/api/chat", message=rrn) for rrn in rrns))
    assert {Events.parse(reply).names[-1] for reply in replies} == {"done"}
    assert sorted(arguments["rrn"] for arguments in hub.pod.ran) == rrns


async def test_with_redis_down_the_model_gets_no_request(start_hub, tmp_path):
    server = RedisServer(tmp_path)
    try:
        hub = await start_hub(redis_url=server.url)
        server.stop()
        reply = await hub.post("ann", "/api/chat", message=TYPED_RRN)
        assert reply.status_code == 503
        assert reply.json()["error"] == {
            "code": "RATE_LIMITER_UNAVAILABLE",
            "message": "The rate limiter is unavailable: Redis does not answer.",
        }
        cookie = {"Cookie": f"axhub-session-{hub.http.base_url.port}=a"}
        browser = await hub.http.get("/api/conversations", headers=cookie)
        assert browser.json()["error"]["code"] == "SESSION_STORE_UNAVAILABLE"
        assert (await hub.http.get("/readyz")).status_code == 503
        assert hub.model.requests == []
        server.start()
        assert (await hub.chat(TYPED_RRN)).names[-1] == "done"
    finally:
        server.stop()


async def test_with_the_audit_log_down_the_model_gets_no_request(hub):
    hub.sql("ALTER TABLE audit_records RENAME TO elsewhere")
    assert (await hub.post("ann", "/api/chat", message="안녕")).status_code == 503
    assert hub.model.requests == []


async def test_with_detection_down_the_model_gets_no_request(hub, detector, monkeypatch):
    monkeypatch.setattr(detector, "detect", lambda text, cue="": int(text))
    reply = await hub.post("ann", "/api/chat", message=TYPED_RRN)
    assert (reply.status_code, reply.json()["error"]["code"]) == (503, "DETECTION_FAILED")
    assert hub.model.requests == []


@pytest.mark.parametrize("who", ["ann", "agent"])
async def test_a_number_that_the_model_writes_is_a_token_in_the_stream_too(hub, who):
    turn = await hub.chat("번호 알려줘", say(f"번호는 {TYPED_RRN} 입니다"), who=who)
    stored = await hub.request(who, "GET", f"/api/conversations/{turn.conversation}")
    assert turn.text == stored.json()["messages"][-1]["text"]
    assert not leaks(turn, RRN[6:])
    masks = {turn.text.split()[1]: "850712-2******"}
    assert turn.all("masks") == ([masks] if who == "ann" else [])
