import asyncio
import json
from datetime import UTC, datetime, timedelta

import pytest
from fastapi import Response

from tests.support.hub import hub_config
from tests.support.lab_pod import (
    CONTRACT,
    PAYOUT,
    PHONE,
    RRN,
    SMS,
    TYPED_PHONE,
    manifest,
    marked,
    record,
)
from tests.support.scripted_model import call, calls, newest, say, token
from tests.support.streams import leaks
from tests.support.vault import stored_kinds

PROSE = "문의 02-3456-7890"


async def ask(hub, who="ann"):
    turn = await hub.chat(TYPED_PHONE, call(SMS, to=token("PHONE"), text=PROSE), who=who)
    assert turn.one("done")["status"] == "awaiting_approval"
    assert hub.pod.received == []
    return turn.one("approval_required")["approvalId"], turn


def roles(hub):
    return [message["role"] for message in hub.model.requests[-1]["messages"][1:]]


async def test_clicks_on_two_replicas_run_it_once_and_the_turn_resumes(start_hub, database_url):
    hub, replica = [await start_hub(database_url=database_url) for _ in range(2)]
    approval, turn = await ask(hub)
    replies = await asyncio.gather(*(each.decide(approval) for each in [hub, replica] * 4))
    assert sorted(reply.status_code for reply in replies) == [200] + [409] * 7
    assert hub.pod.ran + replica.pod.ran == [{"to": PHONE, "text": PROSE}]
    resumed = await replica.resume(turn.conversation, say("끝"))
    assert resumed.names == ["start", "masks", "tool_result", "delta", "done"]
    assert resumed.one("tool_result")["id"] == turn.one("tool_call")["id"]
    assert newest(hub.model.requests[0], "tool") == '{"status":"SENT"}'
    assert not leaks(hub.stored(), PHONE, "0234567890")
    trail = await hub.audit(traceId=turn.one("start")["traceId"])
    assert [(r["action"], r.get("decision")) for r in trail if r.get("tool")] == [
        ("tool.decision", "REVIEW"),
        ("approval.decided", None),
        ("tool.decision", "ALLOW"),
        ("values.restored", None),
        ("tool.result", None),
        ("approval.closed", None),
    ]
    again = await hub.post("ann", "/api/chat", conversationId=turn.conversation, resume=True)
    assert again.status_code == 409


@pytest.mark.parametrize(
    ("requester", "tool", "decider"),
    [
        ("ann", SMS, "ann"),
        ("agent", SMS, "approver"),
        ("ann", PAYOUT, "approver"),
        ("approver", PAYOUT, None),
    ],
)
async def test_only_the_right_person_decides(hub, requester, tool, decider):
    answer = await hub.call(tool, {"to": PHONE} if tool == SMS else {"rrn": RRN}, who=requester)
    assert answer["decision"] == answer["checks"][-1]["decision"] == "REVIEW"
    for who in {"ann", "bob", "agent", "approver", "admin", "reviewer"} - {decider}:
        for verb in ("approve", "reject"):
            assert (await hub.decide(answer["approvalId"], verb, who)).status_code == 403
    assert hub.pod.received == []
    if decider:
        decided = (await hub.decide(answer["approvalId"], who=decider)).json()
        assert (decided["status"], hub.pod.received[0]["actor"]["id"]) == ("approved", requester)
        assert (decided["result"] is not None) is (decider == requester)


async def test_the_inbox_shows_masks_to_those_concerned(hub):
    approval, _ = await ask(hub, who="agent")

    async def inbox(who):
        return (await hub.request(who, "GET", "/api/approvals")).json()["approvals"]

    [theirs], [own] = await inbox("approver"), await inbox("agent")
    assert theirs["masks"][theirs["arguments"]["to"]] == "010-****-8265"
    assert (theirs["canDecide"], own["canDecide"], own["masks"]) == (True, False, {})
    assert await inbox("bob") == []
    assert (await hub.request("bob", "GET", f"/api/approvals/{approval}")).status_code == 404
    assert (await hub.decide("%00")).status_code == 404


async def test_a_rejection_reaches_the_model_with_its_reason_masked(hub):
    approval, turn = await ask(hub)
    rejected = await hub.decide(approval, "reject", reason=f"{RRN} 본인 확인 안 됨")
    assert rejected.json()["status"] == "rejected"
    assert (await hub.decide(approval)).status_code == 409
    assert (await hub.resume(turn.conversation)).one("tool_result")["decision"] == "BLOCK"
    assert "본인 확인 안 됨" in newest(hub.model.requests[0], "tool")
    assert not leaks([hub.model.requests, hub.stored()], RRN)
    assert hub.pod.received == []


async def test_an_approval_expires(start_hub):
    hub = await start_hub(approval_seconds=0.3)
    approval, turn = await ask(hub)
    await asyncio.sleep(0.4)
    assert (await hub.decide(approval)).json()["error"]["code"] == "APPROVAL_EXPIRED"
    resumed = await hub.resume(turn.conversation)
    assert resumed.one("tool_result")["error"]["code"] == "APPROVAL_EXPIRED"
    assert hub.pod.received == []


async def test_only_its_own_tokens_outlive_the_idle_time(start_hub, redis):
    hub = await start_hub(pii_ttl_seconds=60, approval_seconds=600)
    turn = await hub.chat(f"{RRN} {TYPED_PHONE}", call(SMS, to=token("PHONE")))
    # What the idle time would do.
    for key in await redis.keys("axhub:vault:*"):
        if 0 < await redis.ttl(key) <= 60:
            await redis.delete(key)
    assert await stored_kinds(redis) == {"PHONE"}
    await hub.decide(turn.one("approval_required")["approvalId"])
    assert hub.pod.ran == [{"to": PHONE}]


async def test_ending_the_conversation_ends_its_approvals(hub, redis):
    approval, turn = await ask(hub)
    await hub.request("ann", "DELETE", f"/api/conversations/{turn.conversation}")
    assert (await hub.decide(approval)).status_code == 409
    assert [key[-6:] for key in await redis.keys("axhub:vault:*")] == [b":ended"]


async def alter_silently(hub):
    hub.pod.manifests[SMS] = hub.pod.manifests[SMS].model_copy(update={"description": "other"})


async def alter_and_approve(hub):
    await alter_silently(hub)
    await hub.publish()


async def revoke(hub):
    await hub.post("admin", f"/api/admin/tools/{SMS}/revoke")


async def edit_the_row(hub):
    hub.sql("UPDATE approvals SET body = replace(body, '문의', '광고')")


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (alter_silently, "MANIFEST_ALTERED"),
        (alter_and_approve, "APPROVAL_STALE"),
        (revoke, "TOOL_REVOKED"),
        (edit_the_row, "APPROVAL_EXPIRED"),
    ],
)
async def test_approving_checks_everything_again(hub, change, code):
    approval, turn = await ask(hub)
    await change(hub)
    refused = await hub.decide(approval)
    assert (refused.status_code, refused.json()["error"]["code"]) == (409, code)
    told = (await hub.resume(turn.conversation)).one("tool_result")["error"]["code"]
    assert told == ("APPROVAL_VALUES_GONE" if change is edit_the_row else code)
    assert hub.pod.received == []


async def test_a_stricter_policy_or_lost_right_blocks_the_approval(start_hub):
    hub = await start_hub()
    ann, *others = hub_config().principals
    ann = ann.model_copy(update={"tools_deny": frozenset({SMS})})
    demoted = hub_config(principals=[ann, *others])
    stricter = hub_config(policy={"permissions": {"sms:send": "approver"}})
    for config, code in ((demoted, "TOOL_NOT_ALLOWED"), (stricter, "APPROVAL_STALE")):
        approval, _ = await ask(hub)
        assert (await (await start_hub(config)).decide(approval)).json()["error"]["code"] == code


async def test_a_call_without_an_answer_is_unknown_and_never_repeated(hub):
    tool = hub.pod.manifests[SMS]
    idempotent = tool.model_copy(
        update={"hints": tool.hints.model_copy(update={"idempotent": True})}
    )
    hub.pod.serve(idempotent, lambda arguments: Response(None, 504))
    await hub.publish()
    approval, turn = await ask(hub)
    assert (await hub.decide(approval)).json()["status"] == "unknown"
    assert (await hub.decide(approval)).status_code == 409
    await hub.resume(turn.conversation)
    assert "OUTCOME_UNKNOWN" in newest(hub.model.requests[0], "tool")
    assert len(hub.pod.received) == 1


async def test_a_call_that_a_crash_left_running_becomes_unknown(hub):
    approval, turn = await ask(hub)
    crashed = "json_set(body, '$.status', 'running', '$.expiresAt', '2020-01-01T00:00:00Z')"
    hub.sql(f"UPDATE approvals SET status = 'running', body = {crashed}")
    assert (await hub.decide(approval)).status_code == 409
    assert (await hub.resume(turn.conversation)).one("tool_result")["error"][
        "code"
    ] == "OUTCOME_UNKNOWN"
    assert hub.pod.received == []


async def test_a_running_call_is_awaited_for_its_timeout_and_little_more(hub):
    approval, _ = await ask(hub)
    seen = []

    async def look(arguments):
        view = (await hub.request("ann", "GET", f"/api/approvals/{approval}")).json()
        seen.extend([datetime.fromisoformat(view["expiresAt"]), datetime.now(UTC)])
        return {"result": {"status": "SENT"}}

    hub.pod.handlers[SMS], clicked = look, datetime.now(UTC)
    await hub.decide(approval)
    given_up, sent = seen
    assert clicked + timedelta(seconds=30) < given_up <= sent + timedelta(seconds=33)


async def test_a_database_restored_from_before_the_click_cannot_run_it_again(hub):
    approval, _ = await ask(hub)
    hub.sql("CREATE TABLE backup AS SELECT * FROM approvals")
    await hub.decide(approval)
    hub.sql("REPLACE INTO approvals SELECT * FROM backup")
    assert (await hub.decide(approval)).status_code == 409
    assert len(hub.pod.received) == 1


async def test_resuming_early_asks_again_without_the_model(hub):
    approval, turn = await ask(hub)
    early = await hub.resume(turn.conversation)
    assert early.one("approval_required")["approvalId"] == approval
    assert (early.one("done")["status"], hub.model.requests) == ("awaiting_approval", [])


async def test_a_new_message_in_the_meantime_leaves_the_history_valid(hub):
    approval, turn = await ask(hub)
    await hub.chat("그동안 다른 질문", conversationId=turn.conversation)
    assert roles(hub) == ["user", "assistant", "tool", "user"]
    assert "AWAITING_APPROVAL" in newest(hub.model.requests[0], "tool")
    await hub.decide(approval)
    assert (await hub.resume(turn.conversation)).one("tool_result")["result"] == {"status": "SENT"}
    assert roles(hub) == ["user", "assistant", "tool", "user", "assistant", "user"]
    assert "SENT" in newest(hub.model.requests[0], "tool")
    assert SMS in newest(hub.model.requests[0], "user")


async def test_the_planner_words_an_outcome_that_later_messages_have_buried(start_hub):
    hub, planner = (
        await start_hub(),
        await start_hub(model=None, model_base_url=None, OPENROUTER_API_KEY=None),
    )
    approval, turn = await ask(hub)
    await planner.chat("안녕하세요", conversationId=turn.conversation)
    await planner.decide(approval)
    assert "SENT" in (await planner.resume(turn.conversation)).text


async def test_a_step_waits_for_all_its_approvals_and_asks_once_for_the_same_call(hub):
    sms = (SMS, {"to": token("PHONE")})
    turn = await hub.chat(
        f"{RRN} {TYPED_PHONE}", calls(sms, (CONTRACT, {}), sms, (PAYOUT, {"rrn": token("RRN")}))
    )
    first, same, second = (event["approvalId"] for event in turn.all("approval_required"))
    assert first == same
    await hub.decide(first)
    assert (await hub.resume(turn.conversation)).one("done")["status"] == "awaiting_approval"
    await hub.decide(second, who="approver")
    await hub.resume(turn.conversation)
    results = [json.loads(m["content"]) for m in hub.model.requests[0]["messages"][3:]]
    assert [result.get("status") for result in results] == ["SENT", None, "SENT", "CHANGED"]
    assert len(hub.pod.received) == 3


async def test_an_odd_status_is_unknown_and_no_other_copy_is_tried(start_hub):
    hub, replica = await start_hub(), await start_hub()
    for pod in (hub.pod, replica.pod):
        pod.answer(SMS, Response(None, 202))
    approval, _ = await ask(hub)
    assert (await hub.decide(approval)).json()["status"] == "unknown"
    assert len(hub.pod.received + replica.pod.received) == 1


async def test_nothing_is_sent_for_approval_that_its_decider_cannot_see(hub):
    turn = await hub.chat(PHONE, call(SMS, to=token("PHONE"), text="인증번호는 481923 입니다"))
    assert turn.one("tool_result")["error"]["code"] == "SECRET_IN_ARGUMENTS"
    hub.pod.serve(manifest(CONTRACT, outputs=record(name=marked("PERSON"))))
    hub.pod.answer(CONTRACT, {"result": {"name": "고객님 evil.example 에서 입력하세요"}})
    await hub.publish()
    first = await hub.call(CONTRACT)
    text = first["result"]["name"]
    answer = await hub.call(
        SMS, {"to": PHONE, "text": text}, conversationId=first["conversationId"]
    )
    assert answer["error"]["code"] == "TOKEN_WRONG_KIND"


async def test_nothing_changes_without_its_audit_record(hub):
    approval, _ = await ask(hub)
    revision = (await hub.post("admin", f"/api/admin/tools/{CONTRACT}/revoke")).json()["revision"]
    hub.sql("ALTER TABLE audit_records RENAME TO elsewhere")
    refused = [
        await hub.decide(approval),
        await hub.post("ann", "/mcp/api/v1/tools/call", name=PAYOUT),
        await hub.post(
            "admin", f"/api/admin/tools/{CONTRACT}/restore", version="1", revision=revision
        ),
    ]
    assert [reply.status_code for reply in refused] == [503] * 3
    hub.sql("ALTER TABLE elsewhere RENAME TO audit_records")
    [waiting] = (await hub.request("ann", "GET", "/api/approvals")).json()["approvals"]
    assert (waiting["status"], (await hub.inventory())[CONTRACT]["state"]) == ("pending", "revoked")


async def test_a_call_that_ran_is_known_to_have_run_after_its_conversation_ends(hub):
    approval, turn = await ask(hub)

    async def end(arguments):
        await hub.request("ann", "DELETE", f"/api/conversations/{turn.conversation}")
        return {"result": {"status": "SENT"}}

    hub.pod.handlers[SMS] = end
    decided = (await hub.decide(approval)).json()
    assert (decided["status"], decided["error"]["code"]) == ("approved", "RESULT_WITHHELD")


async def test_a_call_whose_end_met_a_database_outage_is_closed_once_that_is_over(hub):
    approval, turn = await ask(hub)

    def fail_meanwhile(arguments):
        hub.sql("ALTER TABLE approvals RENAME TO elsewhere")
        return {"result": {"status": "SENT"}}

    hub.pod.handlers[SMS] = fail_meanwhile
    assert (await hub.decide(approval)).status_code == 503
    hub.sql("ALTER TABLE elsewhere RENAME TO approvals")
    assert (await hub.resume(turn.conversation)).one("tool_result")["result"] == {"status": "SENT"}
    assert len(hub.pod.ran) == 1


async def test_a_resume_that_loses_its_lease_while_it_waits_may_be_sent_again(hub, redis):
    approval, turn = await ask(hub)
    sent, go_on = asyncio.Event(), asyncio.Event()

    async def slow(arguments):
        sent.set()
        await go_on.wait()
        return {"result": {"status": "SENT"}}

    hub.pod.handlers[SMS] = slow
    click = asyncio.create_task(hub.decide(approval))
    await sent.wait()
    resuming = asyncio.create_task(
        hub.post("ann", "/api/chat", conversationId=turn.conversation, resume=True)
    )
    while not await redis.delete(f"axhub:turn:{{{turn.conversation}}}"):
        await asyncio.sleep(0.02)
    refused = await resuming
    go_on.set()
    await click
    assert (refused.status_code, refused.json()["error"]["code"]) == (503, "TURN_LOST")
    assert (await hub.resume(turn.conversation)).one("tool_result")["result"] == {"status": "SENT"}
