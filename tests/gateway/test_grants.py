import asyncio

import pytest

from gateway.config import hash_key
from hub_core.pod_protocol import REDEEM_PATH
from tests.support.clocks import skip_timers
from tests.support.hub import hub_config
from tests.support.lab_pod import FIND, RRN, SEND, TYPED_PHONE
from tests.support.scripted_model import call, token


async def unredeemed(hub):
    hub.pod.redeems = False
    turn = await hub.chat(f"{RRN} 연락처 {TYPED_PHONE}", call(FIND, rrn=token("RRN")))
    return hub.pod.received[-1], turn


async def test_a_grant_releases_exactly_its_tokens_once(hub, redis):
    received, _ = await unredeemed(hub)
    [key] = await redis.keys("axhub:grant:*")
    assert 0 < await redis.ttl(key) <= 30
    replies = await asyncio.gather(*(hub.pod.redeem(FIND, received) for _ in range(6)))
    assert sorted(reply.status_code for reply in replies) == [200] + [403] * 5
    [released] = [reply.json() for reply in replies if reply.is_success]
    assert released == {"values": {received["arguments"]["rrn"]: RRN}}
    [restored] = await hub.audit("values.restored")
    assert (restored["principal"], restored["pod"], restored["tool"]) == ("ann", "lab", FIND)


@pytest.mark.parametrize("change", [{"tool": SEND}, {"callId": "another"}, {"grant": "guess"}])
async def test_a_grant_is_bound_to_its_tool_and_call(hub, change):
    received, _ = await unredeemed(hub)
    assert (await hub.pod.redeem(FIND, received, **change)).status_code == 403
    assert await hub.audit("values.restored") == []


@pytest.mark.parametrize(("who", "status"), [("other-pod", 403), ("ann", 401)])
async def test_only_its_own_pod_redeems_a_grant(start_hub, who, status):
    [lab] = hub_config().pods
    other = lab.model_copy(update={"name": "other", "key_hash": hash_key("key-of-other-pod")})
    hub = await start_hub(hub_config(pods=[lab, other]))
    received, _ = await unredeemed(hub)
    body = {"grant": received["grant"], "tool": FIND, "callId": received["callId"]}
    assert (await hub.post(who, REDEEM_PATH, **body)).status_code == status


async def test_nothing_is_released_without_its_audit_record(hub):
    received, _ = await unredeemed(hub)
    hub.sql("ALTER TABLE audit_records RENAME TO elsewhere")
    reply = await hub.pod.redeem(FIND, received)
    assert (reply.status_code, reply.json()["error"]["code"]) == (503, "AUDIT_UNAVAILABLE")


async def test_nothing_is_released_once_the_conversation_has_ended(hub):
    received, turn = await unredeemed(hub)
    await hub.request("ann", "DELETE", f"/api/conversations/{turn.conversation}")
    assert (await hub.pod.redeem(FIND, received)).status_code == 403


async def test_a_call_that_timed_out_can_no_longer_redeem(start_hub):
    hub, over = await start_hub(tool_timeout_seconds=10), asyncio.Event()

    async def late(arguments):
        skip_timers(11)
        await over.wait()
        return {"result": {}}

    hub.pod.redeems, hub.pod.handlers[FIND] = False, late
    answer = await hub.call(FIND, {"rrn": RRN})
    over.set()
    [received] = hub.pod.received
    assert (answer["error"]["code"], bool(received["grant"])) == ("TOOL_TIMEOUT", True)
    assert (await hub.pod.redeem(FIND, received)).status_code == 403
