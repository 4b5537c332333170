"""Approvals that end undecided: withdrawn, superseded, revoked, or left without their values."""

import asyncio
import json

from tests.support.lab_pod import PAYOUT, PHONE, RRN, SMS, TYPED_PHONE, manifest, marked, record
from tests.support.scripted_model import call, calls, newest, say, token

WITHDRAW = "axhub_withdraw_request"

CONTRACT_NO = {"type": "string", "x-record": "contract"}


async def view(hub, approval, who="approver"):
    return (await hub.request(who, "GET", f"/api/approvals/{approval}")).json()


def code(reply):
    return reply.status_code, reply.json()["error"]["code"]


async def test_only_the_requester_withdraws_and_a_race_has_one_winner(hub):
    approval = (await hub.call(PAYOUT, {"rrn": RRN}))["approvalId"]
    assert (await hub.decide(approval, "withdraw", "approver")).status_code == 403
    assert (await hub.decide(approval, "withdraw", "bob")).status_code == 404
    assert (await hub.decide(approval, "withdraw")).json()["status"] == "withdrawn"
    assert code(await hub.decide(approval, who="approver")) == (409, "APPROVAL_WITHDRAWN")
    inbox = await hub.request("approver", "GET", "/api/approvals?recent=true")
    assert [(a["status"], a["decidedBy"]) for a in inbox.json()["approvals"]] == [
        ("withdrawn", "ann")
    ]
    [logged] = await hub.audit("approval.decided")
    assert (logged["code"], logged["principal"], hub.pod.ran) == ("withdrawn", "ann", [])

    async def withdraw(approval, head_start):
        for _ in range(head_start):
            await view(hub, approval)
        return await hub.decide(approval, "withdraw")

    for head_start in range(4):
        approval, before = (await hub.call(PAYOUT, {"rrn": RRN}))["approvalId"], len(hub.pod.ran)
        approved, withdrawn = await asyncio.gather(
            hub.decide(approval, who="approver"), withdraw(approval, head_start)
        )
        assert {approved.status_code, withdrawn.status_code} == {200, 409}
        assert len(hub.pod.ran) - before == approved.is_success


async def test_two_changes_to_one_thing_warn_and_the_older_never_overwrites_the_newer(hub):
    inputs = record(rrn=marked("RRN"), contractNo=CONTRACT_NO, bank={"type": "string"})
    hub.pod.serve(
        manifest(PAYOUT, inputs, hints={"destructive": True}, permissions=["payout:write"])
    )
    await hub.publish()

    async def ask(bank, who="ann", **target):
        return await hub.call(PAYOUT, (target or {"rrn": RRN}) | {"bank": bank}, who=who)

    older, newer = (await ask("typo"))["approvalId"], await ask("right", "bob")
    assert newer["related"] == [{"status": "pending", "isNewer": False}]
    newer = newer["approvalId"]
    warning = {"status": "pending", "isNewer": True, "approvalId": None}
    assert (await view(hub, older, "ann"))["related"] == [warning]
    assert (await view(hub, older))["related"] == [warning | {"approvalId": newer}]
    assert "related" not in await ask("another's", rrn="9003152234567")
    related = ["related" in await ask(b, contractNo=n) for b, n in ("aA", "bB", "cA")]
    assert related == [False, False, True]

    meanwhile = []

    async def approve_the_older(arguments):
        meanwhile.append(code(await hub.decide(older, who="approver")))
        return {"result": {}}

    hub.pod.handlers[PAYOUT] = approve_the_older
    await hub.decide(newer, who="approver")
    assert meanwhile == [(409, "APPROVAL_MUST_WAIT")]
    assert (await hub.audit("approval.closed"))[-1]["facts"] == {"cause": "APPROVAL_SUPERSEDED"}
    assert code(await hub.decide(older, who="approver")) == (409, "APPROVAL_SUPERSEDED")
    assert [arguments["bank"] for arguments in hub.pod.ran] == ["right"]

    # A message replaces nothing, so the older one stays, with a warning.
    first, second = [(await hub.call(SMS, {"to": PHONE, "text": t}))["approvalId"] for t in "ab"]
    await hub.decide(second)
    assert [other["status"] for other in (await view(hub, first, "ann"))["related"]] == ["approved"]
    assert (await hub.decide(first)).json()["status"] == "approved"


async def test_only_a_change_to_the_same_fields_of_one_record_replaces_another(hub):
    text = {"type": "string"}
    inputs = record(rrn=marked("RRN"), contractNo=CONTRACT_NO, bankNo=text, day=text)
    hub.pod.serve(
        manifest(PAYOUT, inputs, hints={"destructive": True}, permissions=["payout:write"])
    )
    await hub.publish()

    async def ask(**arguments):
        return (await hub.call(PAYOUT, {"rrn": RRN} | arguments))["approvalId"]

    for older, newer, status in [
        ({"bankNo": "1"}, {"day": "25"}, "pending"),
        ({"contractNo": "A", "day": "5"}, {"contractNo": "B", "day": "25"}, "pending"),
        ({"bankNo": "1", "day": "5"}, {"bankNo": "2"}, "blocked"),
        ({"day": "5"}, {"contractNo": "B", "day": "25"}, "blocked"),
    ]:
        first = await ask(**older)
        await hub.decide(await ask(**newer), who="approver")
        assert (await view(hub, first))["status"] == status, older
        await hub.decide(first, "withdraw")

    first, second, back_again = [await ask(bankNo=number) for number in "121"]
    assert code(await hub.decide(first, who="approver")) == (409, "APPROVAL_SUPERSEDED")
    await hub.decide(back_again, who="approver")
    assert code(await hub.decide(second, who="approver")) == (409, "APPROVAL_SUPERSEDED")
    assert hub.pod.ran[-1]["bankNo"] == "1"


async def test_revoking_and_losing_the_values_each_end_it_with_their_own_cause(start_hub, redis):
    hub, path = await start_hub(), f"/api/admin/tools/{SMS}"
    revoked = (await hub.call(SMS, {"to": PHONE}))["approvalId"]
    turn = await hub.chat(RRN, call(PAYOUT, rrn=token("RRN")))
    lost = turn.one("approval_required")["approvalId"]
    revision = (await hub.post("admin", f"{path}/revoke")).json()["revision"]
    assert (await view(hub, revoked, "ann"))["status"] == "blocked"
    (await hub.post("admin", f"{path}/restore", version="1", revision=revision)).raise_for_status()
    assert code(await hub.decide(revoked)) == (409, "TOOL_REVOKED")
    assert (await view(hub, lost))["status"] == "pending"

    await redis.delete(*await redis.keys("axhub:vault:*"))
    await start_hub(publish=False)
    async with asyncio.timeout(30):
        while len(closed := await hub.audit("approval.closed")) < 2:
            await asyncio.sleep(0.05)
    assert [r["facts"]["cause"] for r in closed] == ["TOOL_REVOKED", "APPROVAL_VALUES_GONE"]
    seen = await view(hub, lost)
    assert (seen["status"], seen["error"]["code"]) == ("expired", "APPROVAL_VALUES_GONE")
    assert (await hub.resume(turn.conversation)).one("tool_result")["error"] == seen["error"]

    # With no restart either, nobody is shown it as pending.
    await hub.call(PAYOUT, {"rrn": RRN})
    await redis.delete(*await redis.keys("axhub:vault:*"))
    assert (await hub.request("approver", "GET", "/api/approvals")).json()["approvals"] == []
    assert hub.pod.ran == []


async def test_the_model_withdraws_only_its_own_conversations_request(hub):
    def offered():
        lists = [[tool["function"]["name"] for tool in r["tools"]] for r in hub.model.requests]
        assert all(names == lists[0] for names in lists)
        return WITHDRAW in lists[0]

    foreign = (await hub.call(PAYOUT, {"rrn": RRN}))["approvalId"]
    first = await hub.chat(TYPED_PHONE, call(SMS, to=token("PHONE"), text="typo"))
    approval, same = (
        first.one("approval_required")["approvalId"],
        {"conversationId": first.conversation},
    )
    assert not offered()
    refused = await hub.chat(
        "그거", call(WITHDRAW, requestId=foreign), say("어느 것인가요"), **same
    )
    assert refused.one("tool_result")["error"]["code"] == "REQUEST_NOT_FOUND"
    assert (await view(hub, foreign))["status"] == "pending"

    def waiting(request):
        results = (json.loads(m["content"]) for m in request["messages"] if m["role"] == "tool")
        return next(results)["requestId"]

    correction = (SMS, {"to": token("PHONE"), "text": "right"})
    step = calls((WITHDRAW, {"requestId": waiting}), correction)
    turn = await hub.chat(f"아니 보내지 마. {TYPED_PHONE} 다시", step, **same)
    assert offered()
    assert (await view(hub, approval, "ann"))["status"] == "withdrawn"
    heard = turn.all("tool_result")[-1]
    assert (heard["id"], heard["error"]["code"]) == (
        first.one("tool_call")["id"],
        "APPROVAL_WITHDRAWN",
    )
    second = turn.one("approval_required")["approvalId"]
    await hub.decide(second)
    await hub.resume(first.conversation)
    assert offered()
    await hub.chat("취소", call(WITHDRAW, requestId=second), say("늦었습니다"), **same)
    assert offered()
    assert "TOO_LATE_TO_WITHDRAW" in newest(hub.model.requests[-1], "tool")
    assert hub.pod.ran == [{"to": PHONE, "text": "right"}]
    stored = await hub.request("ann", "GET", f"/api/conversations/{first.conversation}")
    decided = [(one["status"], one["decidedBy"]) for one in stored.json()["decidedApprovals"]]
    assert decided == [("withdrawn", "ann"), ("approved", "ann")]


async def test_the_planner_withdraws_and_asks_when_several_wait(start_hub):
    hub = await start_hub()
    planner = await start_hub(model=None, model_base_url=None, OPENROUTER_API_KEY=None)

    async def ask(*texts):
        turn = await hub.chat(
            PHONE, calls(*((SMS, {"to": token("PHONE"), "text": t}) for t in texts))
        )
        approvals = [event["approvalId"] for event in turn.all("approval_required")]

        async def then(message):
            text = (await planner.chat(message, conversationId=turn.conversation)).text
            return text, [(await view(hub, one, "ann"))["status"] for one in approvals]

        return approvals, then

    for words in ("아니 보내지 마", "취소해줘", "don't send it", "문자 철회해 주세요"):
        _, then = await ask("a")
        text, states = await then(words)
        assert states == ["withdrawn"], words
        assert "실행되지 않습니다" in text or "will not run" in text
    approvals, then = await ask("a", "b", "c", "d")
    for other in ("계약 취소해줘", "1", "전부 취소하지 마"):
        text, states = await then(other)
        assert (states, "진행하지" in text) == (["pending"] * 4, False), other
    text, states = await then("보내지 마")
    assert ("4번" in text, "진행하지" in text, states) == (True, False, ["pending"] * 4)
    await hub.decide(approvals[0])
    assert (await then("2번"))[1] == ["approved", "withdrawn", "pending", "pending"]
    assert (await then("전부 취소해줘"))[1] == ["approved"] + ["withdrawn"] * 3
    approvals, then = await ask("e")
    await hub.decide(approvals[0])
    assert "취소되지 않습니다" in (await then("보내지 마"))[0]
