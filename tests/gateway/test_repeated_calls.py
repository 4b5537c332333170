"""The same call twice is one approval, and with an `Idempotency-Key`, one run."""

import asyncio
import json

from tests.support.lab_pod import PHONE, SEND, SMS, TYPED_PHONE
from tests.support.scripted_model import call, token

PATH = "/mcp/api/v1/tools/call"


def keyed(hub, key, name=SEND, who="ann", **arguments):
    body = {"name": name, "arguments": {"to": PHONE} | arguments}
    return hub.request(who, "POST", PATH, json=body, headers={"Idempotency-Key": key})


async def test_the_same_call_at_once_is_one_approval_and_one_run(start_hub, database_url, redis):
    hub, replica = [await start_hub(database_url=database_url) for _ in range(2)]
    spellings = [(one, to) for one in (hub, replica) for to in (PHONE, TYPED_PHONE)] * 2
    asked = await asyncio.gather(*(one.call(SMS, {"to": to}) for one, to in spellings))
    [(approval, conversation)] = {(a["approvalId"], a["conversationId"]) for a in asked}
    assert len(await redis.keys("axhub:vault:*:log")) == 1
    named = await asyncio.gather(
        *(
            one.call(SMS, {"to": to, "text": "x"}, conversationId=conversation)
            for one, to in spellings
        )
    )
    assert len({answer["approvalId"] for answer in named} - {approval}) == 1
    assert (await hub.call(SMS, {"to": PHONE}, who="bob"))["approvalId"] != approval

    turn = await hub.chat(TYPED_PHONE, call(SMS, to=token("PHONE")))
    card = turn.one("approval_required")
    assert card["approvalId"] == approval
    assert card["arguments"]["to"] in turn.one("masks")
    await replica.decide(approval)
    assert (await hub.resume(turn.conversation)).one("tool_result")["result"] == {"status": "SENT"}
    assert hub.pod.ran + replica.pod.ran == [{"to": PHONE}]
    assert (await hub.call(SMS, {"to": PHONE}))["approvalId"] != approval

    replies = await asyncio.gather(*(keyed(one, "k") for one, _ in spellings))
    assert len({json.dumps(reply.json(), sort_keys=True) for reply in replies}) == 1
    assert replies[0].json()["result"] == {"status": "SENT"}
    assert len(hub.pod.ran + replica.pod.ran) == 2


async def test_a_key_replays_a_call_that_joined_a_waiting_approval(hub):
    waiting = await hub.call(SMS, {"to": PHONE})
    first, again = [(await keyed(hub, "k", SMS)).json() for _ in range(2)]
    assert first == again
    assert all(again[name] == waiting[name] for name in ("approvalId", "conversationId"))


async def test_a_key_holds_for_one_principal_and_body_and_keeps_no_copy_of_the_result(hub):
    missed = "무지개"
    hub.pod.answer(SEND, {"result": {"status": missed}})
    first = (await keyed(hub, "k")).json()
    assert first["result"] == {"status": missed}
    other = await keyed(hub, "k", text="other")
    assert (other.status_code, other.json()["error"]["code"]) == (409, "IDEMPOTENCY_KEY_REUSED")
    assert (await keyed(hub, "k", who="bob")).json()["conversationId"] != first["conversationId"]
    redacted = await hub.post(
        "reviewer", "/api/audit/redact", kind="PERSON", value=missed, reason="a miss"
    )
    redacted.raise_for_status()
    again = await keyed(hub, "k")
    assert again.json()["conversationId"] == first["conversationId"]
    assert missed not in again.text + hub.stored()
    assert len(hub.pod.ran) == 2

    blocked = (await keyed(hub, "blocked", "lab.no.such.tool")).json()
    assert (await keyed(hub, "blocked", "lab.no.such.tool")).json() == blocked
    held = (await keyed(hub, "held", SMS)).json()["approvalId"]
    await hub.decide(held)
    assert (await keyed(hub, "held", SMS)).json()["approvalId"] == held

    hub.sql("ALTER TABLE audit_records RENAME TO elsewhere")
    assert (await keyed(hub, "refused")).status_code == 503
    hub.sql("ALTER TABLE elsewhere RENAME TO audit_records")
    assert "result" in (await keyed(hub, "refused")).json()

    # As if its replica had died long ago, while the call was under way.
    hub.sql("DELETE FROM audit_records WHERE action = 'tool.result'")
    hub.sql("UPDATE call_keys SET created_at = datetime('now', '-1 hour')")
    assert (await keyed(hub, "k")).json()["error"]["code"] == "OUTCOME_UNKNOWN"
    assert len(hub.pod.ran) == 4


async def test_a_result_that_two_conversations_share_has_the_tokens_of_each(hub):
    hub.pod.handlers[SMS] = lambda arguments: {"result": {"sentTo": arguments["to"]}}
    step = call(SMS, to=token("PHONE"))
    both = [await hub.chat(f"{TYPED_PHONE} 로 문자 보내줘", step) for _ in range(2)]
    [approval] = {events.one("approval_required")["approvalId"] for events in both}
    await hub.decide(approval)
    for events in both:
        resumed = await hub.resume(events.one("start")["conversationId"])
        own = events.one("approval_required")["arguments"]["to"]
        assert resumed.one("tool_result")["result"] == {"sentTo": own}
