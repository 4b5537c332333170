import asyncio
from functools import partial

import pytest
from fastapi import Response

from gateway.policy.rules import Policy, Rule
from gateway.upstream.routing import Breakers
from hub_core.principal import Principal
from tests.support.clocks import Clock, skip_timers
from tests.support.hub import hub_config
from tests.support.lab_pod import (
    CONTRACT,
    FIND,
    NAME,
    PHONE,
    RRN,
    SECRET,
    SEND,
    manifest,
    marked,
    record,
)
from tests.support.scripted_model import MODEL_NAME, call, calls, token
from tests.support.streams import leaks
from tests.support.vault import stored_kinds

NEW = "lab.people.thing.get"
OTHER_RRN = "7701011234567"


@pytest.mark.parametrize(
    ("rules", "fields", "kind", "expected"),
    [
        ({}, {}, "staff", Rule.ALLOW),
        ({}, {"requiresApproval": True}, "staff", Rule.REQUESTER),
        ({}, {"hints": {"destructive": True}}, "customer", Rule.REQUESTER),
        ({}, {"permissions": ["sms:send"]}, "agent", Rule.APPROVER),
        ({}, {"permissions": ["sms:send", "payout:write"]}, "staff", Rule.APPROVER),
        ({"*": "block"}, {}, "staff", Rule.BLOCK),
        ({"*": "block", "lab:*": "allow"}, {}, "staff", Rule.ALLOW),
        ({"lab:*": "allow", "lab:read": "approver"}, {}, "staff", Rule.APPROVER),
        ({"*": "allow"}, {"permissions": ["payout:write"]}, "staff", Rule.APPROVER),
        ({"payout:write": "allow"}, {"permissions": ["payout:write"]}, "staff", Rule.ALLOW),
        ({"*:read": "block", "lab:r*": "allow"}, {}, "staff", Rule.BLOCK),
    ],
)
def test_the_strictest_permission_decides(rules, fields, kind, expected):
    principal = Principal(id="a", kind=kind)
    for ordered in (rules, dict(reversed(rules.items()))):
        assert Policy(permissions=ordered).rule_for(manifest(NEW, **fields), principal) is expected


async def test_a_tool_group_goes_by_name_too_and_a_request_only_narrows_it(start_hub):
    ann, *others = hub_config().principals
    by_name = {"tools_allow": frozenset({SECRET}), "tools_deny": frozenset({"lab.people.*.send"})}
    ann = ann.model_copy(update=by_name)
    hub = await start_hub(hub_config(principals=[ann, *others]))
    assert (await hub.call(SECRET))["decision"] == "ALLOW"
    assert (await hub.call(SEND, {"to": PHONE}))["error"]["code"] == "TOOL_NOT_ALLOWED"
    turn = await hub.chat("조회", call(CONTRACT), tools=[FIND, SEND])
    assert turn.one("start")["tools"] == [FIND]
    assert turn.one("tool_result")["error"]["code"] == "TOOL_NOT_ALLOWED"
    assert len(hub.pod.received) == 1


async def test_past_the_limit_the_most_relevant_tools_are_offered(start_hub):
    hub = await start_hub(max_tools_offered=4)
    hub.pod.serve(manifest("lab.zoo.loan.get", title="약관대출 한도 조회"))
    hub.pod.serve(manifest("lab.zoo.weather.get", title="날씨 조회"))
    await hub.publish()
    first = await hub.chat("약관대출 한도가 얼마예요?", call("lab.zoo.loan.get"))
    start = first.one("start")
    assert ("lab.zoo.loan.get" in start["tools"], len(start["tools"])) == (True, 4)
    assert (start["toolsOmitted"], "find_tools" in start["tools"]) == (4, True)
    second = await hub.chat("날씨는요?", conversationId=first.conversation)
    assert {"lab.zoo.loan.get", "lab.zoo.weather.get"} < set(second.one("start")["tools"])


async def test_an_invisible_tool_is_callable_but_unlisted(hub):
    hub.pod.serve(manifest(NEW, visible=False))
    await hub.publish()
    assert NEW not in await hub.tools()
    assert (await hub.call(NEW))["decision"] == "ALLOW"


async def test_an_unregistered_tool_needs_a_fallback_route_and_a_pin(start_hub):
    plain = await start_hub()
    plain.pod.serve(manifest(NEW, register=False))
    await plain.publish()
    assert (await plain.call(NEW))["checks"][-1]["name"] == "catalogue"
    route = {"tool": "lab.people.thing.*", "pod": "lab", "url": plain.pod.url}
    routed = await start_hub(hub_config(fallbackRoutes=[route]), publish=False)
    assert (await routed.call(NEW))["checks"][-1]["name"] == "trust"
    assert plain.pod.received == []
    await routed.publish()
    assert (await routed.call(NEW))["decision"] == "ALLOW"
    assert NEW not in await routed.tools()


def test_a_fallback_route_stays_within_the_pods_addresses():
    with pytest.raises(ValueError, match="among the urls"):
        hub_config(fallbackRoutes=[{"tool": "*", "pod": "lab", "url": "http://localhost:1"}])


async def test_a_customer_is_blocked_from_anothers_rrn_before_the_call(hub):
    answer = await hub.call(FIND, {"rrn": OTHER_RRN}, who="customer")
    assert (answer["error"]["code"], hub.pod.received) == ("NOT_OWN_RECORD", [])
    assert "result" in await hub.call(FIND, {"rrn": RRN}, who="customer")
    assert hub.pod.received[0]["actor"]["customerNumber"] == "C1"


@pytest.mark.parametrize(
    "reply",
    [
        {"result": {"claim": "theirs"}, "subjects": [OTHER_RRN]},
        {"result": {"claim": "theirs"}, "subjects": [RRN, OTHER_RRN]},
        {"error": {"code": "CLOSED", "message": "theirs"}, "subjects": [OTHER_RRN]},
        {"result": {"claim": "theirs"}},
        {"error": {"code": "NOT_FOUND", "message": "theirs"}},
    ],
)
async def test_anothers_records_are_withheld_from_a_customer_after_the_call(hub, redis, reply):
    hub.pod.serve(manifest(NEW, outputs=record(name=marked("PERSON"))), lambda arguments: reply)
    await hub.publish()
    turn = await hub.chat("조회", call(NEW), who="customer")
    result = turn.one("tool_result")
    assert (result["decision"], result["error"]["code"]) == ("BLOCK", "NOT_OWN_RECORD")
    assert not leaks([turn, hub.model.requests, hub.stored()], "theirs", OTHER_RRN)
    assert "PERSON" not in await stored_kinds(redis)
    assert leaks(await hub.call(NEW), "theirs")


@pytest.mark.parametrize(
    ("hints", "tries"), [({"readOnly": True}, 2), ({"idempotent": True}, 2), ({}, 1)]
)
async def test_only_safe_tools_are_tried_again(hub, hints, tries):
    replies = iter([Response(None, 502), {"result": {}}])
    tool = manifest(NEW, record(rrn=marked("RRN")), hints=hints)
    hub.pod.serve(tool, lambda arguments: next(replies))
    await hub.publish()
    assert ("result" in await hub.call(NEW, {"rrn": RRN})) is (tries == 2)
    assert hub.pod.ran == [{"rrn": RRN}] * tries


async def test_a_tool_has_its_own_timeout(start_hub):
    hub = await start_hub(hub_config(policy={"timeoutSeconds": {"lab.people.contract.*": 10}}))

    def slow(arguments):
        skip_timers(11)
        return asyncio.sleep(0.01, {"result": {"name": NAME}})

    hub.pod.handlers |= {CONTRACT: slow, FIND: slow}
    assert (await hub.call(CONTRACT))["error"]["code"] == "TOOL_TIMEOUT"
    assert "result" in await hub.call(FIND, {"rrn": RRN})


async def test_a_breaker_opens_for_one_tool_and_closes_again(start_hub, monkeypatch):
    clock = Clock()
    monkeypatch.setattr("axhub.wiring.gateway.Breakers", partial(Breakers, clock=clock.monotonic))
    hub = await start_hub(breaker_failures=2, breaker_pause_seconds=600)
    hub.pod.answer(SEND, {"error": {"code": "NOT_FOUND", "message": ""}})
    codes = [(await hub.call(SEND, {"to": PHONE}))["error"]["code"] for _ in range(3)]
    hub.pod.answer(SEND, Response(None, 500))
    codes += [(await hub.call(SEND, {"to": PHONE}))["error"]["code"] for _ in range(3)]
    assert codes == ["NOT_FOUND"] * 3 + ["OUTCOME_UNKNOWN"] * 2 + ["CIRCUIT_OPEN"]
    assert len(hub.pod.received) == 5
    assert "result" in await hub.call(CONTRACT)
    hub.pod.answer(SEND, {"result": {}})
    clock.skip(600)
    for _ in range(2):
        assert "result" in await hub.call(SEND, {"to": PHONE})


async def switch(hub, target, name, off=True, who="admin"):
    return await hub.post(who, "/api/admin/switches", target=target, name=name, off=off)


async def test_kill_switches(start_hub, database_url):
    hub = await start_hub(database_url=database_url)
    await switch(hub, "tool", CONTRACT)
    assert (await hub.call(CONTRACT))["error"]["code"] == "TOOL_DISABLED"
    assert CONTRACT not in await hub.tools()
    await switch(hub, "principal", "bob")
    assert (await hub.post("bob", "/api/chat", message="안녕")).status_code == 403
    await switch(hub, "model", MODEL_NAME)
    refused = await hub.post("ann", "/api/chat", message="안녕")
    assert refused.json()["error"]["code"] == "MODEL_DISABLED"
    assert (hub.pod.received, hub.model.requests) == ([], [])
    for off in (await hub.request("admin", "GET", "/api/admin/switches")).json()["switches"]:
        await switch(hub, off["target"], off["name"], off=False)
    assert "result" in (await hub.chat("조회", call(CONTRACT), who="bob")).one("tool_result")
    assert len(await hub.audit("switch.changed")) == 6


async def test_a_switch_stops_a_turn_that_is_under_way(hub):
    async def switch_off(arguments):
        await switch(hub, "principal", "ann")
        return {"result": {}}

    hub.pod.handlers[CONTRACT] = switch_off
    turn = await hub.chat("조회", call(CONTRACT))
    assert (turn.one("error")["code"], len(hub.model.requests)) == ("PRINCIPAL_DISABLED", 1)


async def test_a_switch_needs_an_admin_and_a_real_name(hub):
    assert (await switch(hub, "tool", CONTRACT, who="ann")).status_code == 403
    assert (await switch(hub, "principal", "admin")).status_code == 409
    for target in ("tool", "principal", "model"):
        assert (await switch(hub, target, RRN)).status_code == 404


async def test_a_customer_may_use_a_tool_that_is_about_no_customer(hub):
    hub.pod.serve(manifest(NEW, customerRecords=False))
    await hub.publish()
    assert "result" in await hub.call(NEW, who="customer")


async def test_a_revocation_stops_the_later_calls_of_the_same_step(hub):
    async def revoke(arguments):
        await hub.post("admin", f"/api/admin/tools/{SEND}/revoke")
        return {"result": {}}

    hub.pod.handlers[CONTRACT] = revoke
    turn = await hub.chat(PHONE, calls((CONTRACT, {}), (SEND, {"to": token("PHONE")})))
    assert turn.all("tool_result")[1]["error"]["code"] == "TOOL_REVOKED"
    assert len(hub.pod.received) == 1
