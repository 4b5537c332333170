import asyncio
import json
import re
import threading

import httpx
import openai
import pytest

from hub_core.tokens import token_pattern
from tests.support.lab_pod import (
    FIND,
    NAME,
    PHONE,
    RRN,
    SEND,
    SMS,
    TYPED_PHONE,
    TYPED_RRN,
)
from tests.support.scripted_model import HANG_UP, Pause, call, chunk, newest, raw, say, token
from tests.support.streams import leaks

LOOK_UP = call(FIND, rrn=token("RRN"))
TELL = say(lambda r: f"{token('PERSON', 'tool')(r)} 고객, {token('PHONE', 'tool')(r)}")
TEXT_THEM = call(SEND, to=token("PHONE", "assistant"))


def token_in(kind, role, nth):
    """An argument for `call`: from the nth message of that role that has such a token."""

    def pick(request):
        said = (str(m) for m in request["messages"] if m["role"] == role)
        return [found[0] for text in said if (found := re.search(token_pattern(kind), text))][nth]

    return pick


def text_to(role, nth):
    return call(SEND, to=token_in("PHONE", role, nth))


class Client:
    """Keeps the history, as these clients do."""

    def __init__(self, hub, who="ann"):
        self.hub, self.messages = hub, []
        self.sdk = openai.AsyncOpenAI(base_url=f"{hub.url}/v1", api_key=f"key-of-{who}")

    async def ask(self, text, *steps, stream=False, model="gpt-4o", **options):
        self.hub.model.play(*steps)
        self.messages.append({"role": "user", "content": text})
        create = self.sdk.chat.completions.create
        self.reply = await create(model=model, messages=self.messages, stream=stream, **options)
        if stream:
            self.chunks = [one async for one in self.reply]
            said = [one.choices[0].delta for one in self.chunks if one.choices]
        else:
            said = [self.reply.choices[0].message]
        assert not any(part.tool_calls for part in said)
        content = "".join(part.content or "" for part in said)
        self.messages.append({"role": "assistant", "content": content})
        return content


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("who", ["ann", "agent"])
async def test_two_turns_with_tool_calls(hub, who, stream, redis_server):
    client = Client(hub, who)
    told = await client.ask(f"{TYPED_RRN} 조회", LOOK_UP, TELL, stream=stream)
    person = "육\\*담 고객, 010-\\*{4}-8265"
    assert re.fullmatch(person if who == "ann" else r"PERSON_\w{8} 고객, PHONE_\w{8}", told)
    first = hub.model.requests[-1]["messages"]
    await client.ask("그 번호로 문자", TEXT_THEM, stream=stream)
    assert hub.model.requests[0]["messages"][: len(first)] == first
    assert hub.pod.ran == [{"rrn": RRN}, {"to": PHONE}]
    everywhere = [hub.model.requests, hub.stored(), redis_server.dump().decode(errors="replace")]
    assert not leaks(everywhere, RRN, NAME, PHONE, "육*담", "****-8265")


async def test_tokens_outlast_trimming_editing_and_branching(hub):
    client = Client(hub)
    await client.ask("안녕")
    await client.ask(f"{TYPED_RRN} 조회", LOOK_UP, TELL)
    await client.ask("고마워요")
    kept = client.messages[2:4]
    for history in (
        [{"role": "system", "content": "Be brief."}, *client.messages[2:]],
        [kept[0], {"role": "assistant", "content": [{"type": "text", "text": kept[1]["content"]}]}],
        [
            *kept,
            {"role": "user", "content": "또"},
            {"role": "assistant", "content": "010-****-8265"},
        ],
    ):
        client.messages = history
        await client.ask("010-****-8265로 문자", call(SEND, to=token("PHONE")))
        assert hub.pod.ran.pop() == {"to": PHONE}
        assert not leaks(hub.model.requests, "8265")


async def test_an_agent_may_send_a_token_with_no_history(hub):
    told = await Client(hub, "agent").ask(f"{TYPED_RRN} 조회", LOOK_UP, TELL)
    for who, ran in (("bob", 1), ("agent", 2)):
        await Client(hub, who).ask(f"{told} 문자", call(SEND, to=token("PHONE")))
        assert len(hub.pod.ran) == ran


async def test_two_people_with_one_mask_are_never_mixed_up(hub):
    twin = "01099998265"
    client = Client(hub)
    await client.ask(f"{TYPED_RRN} 조회", LOOK_UP, TELL)
    hub.pod.answer(FIND, {"result": {"name": "육미담", "phone": twin}})
    assert await client.ask("900101-1234567 조회", LOOK_UP, TELL) == client.messages[1]["content"]
    await client.ask("육*담 고객들께 문자", text_to("assistant", 0), text_to("assistant", 1))
    assert hub.pod.ran[-2:] == [{"to": PHONE}, {"to": twin}]
    assert newest(hub.model.requests[0], "user") == "[HIDDEN] 고객들께 문자"

    # The same question and the same answer, but about someone else.
    other = Client(hub)
    await other.ask(f"{TYPED_RRN} 조회", LOOK_UP, TELL)
    assert other.messages == client.messages[:2]
    await other.ask("그 번호로 문자")
    assert newest(hub.model.requests[0], "assistant") == "[HIDDEN] 고객, [HIDDEN]"


async def test_a_mask_from_a_reply_that_is_not_remembered_leads_to_nobody_else(hub):
    twin = {"result": {"name": "육미담", "phone": "01099998265"}}
    cut, moved = Client(hub), Client(hub)
    await cut.ask(f"{TYPED_RRN} 조회", LOOK_UP, TELL)
    await moved.ask(f"{TYPED_RRN} 찾아줘", LOOK_UP, TELL)
    hub.pod.answer(FIND, twin)
    await cut.ask("900101-1234567 조회", LOOK_UP, TELL)
    cut.messages[-1]["content"] = "육*담 고객"
    await cut.ask("육*담 고객께 문자")
    assert newest(hub.model.requests[0], "assistant") == "[HIDDEN] 고객"
    assert newest(hub.model.requests[0], "user") == "[HIDDEN] 고객께 문자"

    # The edit makes it a new conversation, which then shows the same masks for someone else.
    moved.messages[-1]["content"] = "육*담 고객, **010-****-8265**"
    await moved.ask("010-****-8265 말고 900101-1234567 조회", LOOK_UP, TELL)
    assert hub.model.requests[0]["messages"][3]["content"].startswith("[HIDDEN] 말고")
    await moved.ask("처음 분께 문자")
    assert hub.model.requests[0]["messages"][2]["content"] == "[HIDDEN] 고객, **[HIDDEN]**"


async def test_a_miss_in_a_clients_prompt_or_history_is_hidden_once_it_is_known(hub):
    # No detector would take this word for a name: only the result's mark says so.
    hub.pod.answer(FIND, {"result": {"name": "보험료"}})
    client = Client(hub)
    client.messages = [{"role": "system", "content": "화면에 뜬 것: 보험료"}]
    await client.ask(f"{TYPED_RRN} 조회", LOOK_UP)
    assert "화면에 뜬 것: PERSON_" in newest(hub.model.requests[-1], "system")


async def test_histories_as_clients_really_send_them(hub):
    client = Client(hub)
    told = await client.ask(f"{TYPED_RRN} 조회", LOOK_UP, TELL)
    asked, dumped = client.messages[0], client.reply.choices[0].message.model_dump()
    empty = [{"role": role, "content": ""} for role in ("system", "user", "assistant")]
    made = {"id": "", "type": "function", "function": {"name": "f", "arguments": ""}}
    answer = {"role": "tool", "tool_call_id": "", "content": ""}
    for history in (
        [asked, dumped],
        [asked, dumped | {"tool_calls": []}, *empty, {"role": "assistant", "content": None}],
        [asked, dumped, asked, {"role": "assistant", "tool_calls": [made, made]}, answer, answer],
    ):
        client.messages = history
        await client.ask("010-****-8265 문자", call(SEND, to=token("PHONE")))
        assert hub.pod.ran.pop() == {"to": PHONE}
        sent = hub.model.requests[0]["messages"]
        ids = [one["id"] for m in sent for one in m.get("tool_calls", ())]
        assert [m["tool_call_id"] for m in sent if m["role"] == "tool"] == [*dict.fromkeys(ids)]
        assert all(m.get("content") or m["tool_calls"] for m in sent)
    client.messages = [asked, {"role": "assistant", "content": told, "tool_calls": [made]}, answer]
    assert await client.ask("고마워요")


async def test_the_sdks_own_retry_sends_no_second_message(hub):
    class LosesTheFirstReply(httpx.AsyncHTTPTransport):
        async def handle_async_request(self, request):
            response = await super().handle_async_request(request)
            if request.headers["x-stainless-retry-count"] == "0":
                await response.aclose()
                raise httpx.ReadError("dropped")
            return response

    async with httpx.AsyncClient(transport=LosesTheFirstReply()) as unreliable:
        for sent in (1, 2):
            client, write = Client(hub), call(SEND, to=token("PHONE"))
            client.sdk = client.sdk.with_options(http_client=unreliable)
            assert await client.ask(f"{TYPED_PHONE} 문자", write, say("보냄"), write) == "보냄"
            assert len(hub.pod.ran) == sent
    # A turn that failed before any call is run again.
    assert await Client(hub).ask("안녕", raw(chunk(content="조"), HANG_UP), say("네")) == "네"


async def test_every_role_and_part_is_scanned_and_only_the_users_counts_as_typed(hub):
    client, escaped = Client(hub), json.dumps({"이름": "김서연", "phone": "010-1111-2222"})
    function = {"name": f"GET_{RRN}_V2", "arguments": escaped}
    made = {"id": RRN, "type": "function", "function": function}
    client.messages = [
        {"role": "developer", "content": [{"type": "text", "text": "담당자 010-3333-4444"}]},
        {"role": "assistant", "name": NAME, "content": None, "tool_calls": [made]},
        {"role": "tool", "tool_call_id": RRN, "content": escaped[:-1] + ', "x": "010-5555-6666'},
        {"role": "user", "content": [{"type": "text", "text": f"제 번호 {TYPED_PHONE}"}]},
        {"role": "assistant", "content": "010-7777-8888 맞나요?"},
    ]
    places = [("system", 0), ("assistant", 0), ("tool", 0), ("assistant", 1), ("user", 0)]
    await client.ask("문자", *(text_to(*place) for place in places))
    assert hub.pod.ran == [{"to": PHONE}]
    numbers = ["01011112222", "01033334444", "01055556666", "01077778888"]
    assert not leaks([hub.model.requests, hub.stored()], RRN, NAME, PHONE, "김서연", *numbers)
    assert "맞나요" in str((await hub.audit("model.request"))[0])


async def test_an_approval_is_told_in_text_and_its_outcome_reaches_the_next_turn(hub):
    client = Client(hub)
    told = await client.ask(f"{TYPED_PHONE} 문자", call(SMS, to=token("PHONE")))
    [waiting] = client.reply.axhub["approvals"]
    assert waiting["approvalId"] in told
    await hub.decide(waiting["approvalId"])
    await client.ask("보냈나요?")
    assert newest(hub.model.requests[0], "tool") == '{"status":"SENT"}'


async def test_histories_that_are_alike_and_hold_nothing_do_not_share_a_conversation(hub):
    clients = [Client(hub), Client(hub)]
    for client in clients:
        await client.ask("안녕")
    for client in clients:
        await client.ask(TYPED_RRN)
        assert len(hub.model.requests[0]["messages"]) == 4
    assert len({client.reply.axhub["conversationId"] for client in clients}) == 2


async def test_an_ended_or_expired_conversation_goes_on_with_what_the_user_typed(hub, redis):
    async def expire():
        await redis.delete(*await redis.keys("axhub:vault:*"))

    for lose in (expire, lambda: hub.post("ann", "/api/conversations/end-all")):
        client = Client(hub)
        await client.ask(f"{TYPED_RRN} 조회", LOOK_UP, TELL)
        await lose()
        await client.ask("다시", call(FIND, rrn=token_in("RRN", "user", 0)))
        assert "name" in newest(hub.model.requests[-1], "tool")
        assert not leaks(hub.model.requests, "8265", "육*담")


async def test_models_usage_and_failures(hub):
    client = Client(hub, "agent")
    assert [one.id async for one in client.sdk.models.list()] == [
        "axhub",
        "axhub-claim",
        "axhub_no_tools",
    ]
    await client.ask(
        "안녕", stream=True, model="axhub-claim", stream_options={"include_usage": True}
    )
    assert (client.chunks[-2].choices[0].finish_reason, client.chunks[-1].usage.total_tokens) == (
        "stop",
        15,
    )
    with pytest.raises(openai.PermissionDeniedError):
        await client.ask("안녕", model="axhub-hr")
    for stream in (False, True):
        with pytest.raises(openai.APIError) as failure:
            await Client(hub).ask(
                TYPED_RRN, LOOK_UP, raw(chunk(content="조"), HANG_UP), stream=stream
            )
        assert (failure.value.code, len(hub.model.requests)) == ("MODEL_STREAM_CUT", 2)


async def test_what_cannot_be_scanned_or_served_is_refused(hub):
    user = {"role": "user", "content": "안녕"}
    for fields in (
        {"messages": [user | {"content": [{"type": "image_url", "image_url": {"url": RRN}}]}]},
        {"messages": [user | {"content": [{"type": "file", "file": {"file_data": RRN}}]}, user]},
        {"messages": [user, {"role": "assistant", "content": RRN}]},
        {"messages": [{"role": "tool", "tool_call_id": RRN, "content": RRN}, user]},
        {"messages": [user], "n": 2},
    ):
        reply = await hub.post("ann", "/v1/chat/completions", **fields)
        assert (reply.status_code, leaks(reply.text, RRN)) == (400, [])
    assert hub.model.requests == []


async def test_closing_the_stream_stops_the_turn(start_hub):
    hub, go_on = await start_hub(turn_grace_seconds=600), threading.Event()
    hub.model.play(raw(chunk(content="잠시"), Pause(60, go_on)))
    messages = [{"role": "user", "content": "안녕"}]
    create = Client(hub).sdk.chat.completions.create
    async with await create(model="axhub", messages=messages, stream=True) as stream:
        await anext(stream)
    while not (ended := await hub.audit("turn.ended")):
        await asyncio.sleep(0.1)
    go_on.set()
    assert ended[0]["code"] == "ABANDONED"


async def test_tokenised_text_works_in_tool_calls_only_if_the_user_wrote_it(hub):
    async def tokenise(who, text, **fields):
        return await hub.post(who, "/api/pii/tokenize", text=text, **fields)

    typed = (await tokenise("agent", f"{TYPED_RRN} 비밀번호는 hunter22")).json()
    [rrn], scope = typed["tokens"], {"conversationId": typed["conversationId"]}
    assert (typed["text"], rrn["kind"]) == (f"{rrn['token']} 비밀번호는 [REMOVED]", "RRN")
    assert "result" in await hub.call(FIND, {"rrn": rrn["token"]}, "agent", **scope)
    read = (await tokenise("agent", "010-1111-2222", typed=False, **scope)).json()
    refused = await hub.call(SEND, {"to": read["text"]}, "agent", **scope)
    assert refused["error"]["code"] == "TOKEN_UNTRUSTED_ORIGIN"
    assert (await tokenise("ann", "a", **scope)).status_code == 404
    assert (await tokenise("agent", "a" * 32_001)).status_code == 413
    assert len(await hub.audit("values.tokenised")) == 2


async def test_a_person_sees_masks_for_old_tokens_however_many_values_are_held(hub):
    phones = ", ".join(f"010-2345-{6000 + n}" for n in range(40))
    first = await hub.chat(f"연락처 {phones}")
    last = first.one("start")["maskedMessage"].split()[-1]
    hub.model.play(say(f"번호는 {last} 입니다"))
    reply = await hub.request(
        "ann",
        "POST",
        "/v1/chat/completions",
        json={"messages": [{"role": "user", "content": "마지막 번호는?"}]},
        headers={"Conversation-Id": first.conversation},
    )
    assert reply.json()["choices"][0]["message"]["content"] == "번호는 010-****-6039 입니다"
