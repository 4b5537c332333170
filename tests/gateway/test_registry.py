import pytest

from hub_core.pod_protocol import REGISTER_PATH
from hub_core.stores.shared_clock import SharedClock
from tests.support.clocks import Clock
from tests.support.hub import hub_config
from tests.support.lab_pod import (
    CONTRACT,
    FIND,
    PAYOUT,
    SECRET,
    SEND,
    SMS,
    manifest,
    marked,
    record,
)
from tests.support.programs import free_port

NEW = "lab.people.thing.get"


async def test_a_caller_lists_only_their_own_categories(hub):
    listed = await hub.tools()
    assert listed.keys() == {FIND, SEND, CONTRACT, SMS, PAYOUT}
    assert listed[FIND]["categoryKey"] == "claim"
    assert await hub.tools(categoryKey="customer") == {}
    reply = await hub.request("ann", "GET", "/mcp/api/v1/tools/list?categoryKey=hr")
    assert reply.status_code == 403
    assert (await hub.call(SECRET))["error"]["code"] == "TOOL_NOT_ALLOWED"
    assert hub.pod.received == []


async def test_registering_needs_a_pod_key(hub):
    assert (await hub.post("ann", REGISTER_PATH, url=hub.pod.url)).status_code == 401
    assert (await hub.pod.hub.get("/mcp/api/v1/tools/list")).status_code == 401


@pytest.mark.parametrize(
    ("url", "status"),
    [
        ("http://localhost:{port}", 403),
        ("https://127.0.0.1:{port}", 403),
        ("http://x@127.0.0.1:{port}", 400),
        ("http://127.0.0.1:{port}/elsewhere", 400),
        ("127.0.0.1", 400),
    ],
)
async def test_a_pod_registers_only_at_an_allowed_address(hub, url, status):
    reply = await hub.pod.register(url.format(port=hub.pod.url.rpartition(":")[2]))
    assert reply.status_code == status


async def test_an_address_where_nothing_answers_is_not_registered(hub):
    assert (await hub.pod.register(f"http://127.0.0.1:{free_port()}")).status_code == 503


@pytest.mark.parametrize(
    ("tool", "cause"),
    [
        (manifest("payment.claim.case.search"), "must be named lab.*"),
        (manifest(NEW, publisher="someone-else"), "must be named lab.*"),
        (manifest(NEW, record(a=marked("SHOE_SIZE"))), "does not know"),
        (manifest(NEW, record(a={"type": "integer", "x-pii": "RRN"})), "only strings"),
        (manifest(NEW, record(a={"$ref": "other.json"})), "$ref"),
        (manifest(NEW, record(a={"type": "text"})), "not valid JSON Schema"),
        (manifest(NEW, record() | {"patternProperties": {"a": marked("RRN")}}), "not read"),
    ],
)
async def test_an_unsound_manifest_is_refused_and_takes_the_pod_out(hub, tool, cause):
    hub.pod.serve(tool)
    reply = await hub.pod.register()
    assert reply.status_code == 400
    assert cause in reply.json()["error"]["message"]
    assert await hub.tools() == {}


async def test_a_silent_pod_is_asked_before_a_call_fails_but_not_one_that_has_left(
    start_hub, monkeypatch
):
    clock = Clock()
    monkeypatch.setattr(SharedClock, "now", lambda _: clock.time())
    hub = await start_hub(heartbeat_seconds=60)
    clock.skip(3 * 60)
    assert await hub.tools() == {}
    assert "result" in await hub.call(CONTRACT)
    await hub.pod.leave()
    clock.skip(60)
    error = (await hub.call(CONTRACT))["error"]
    assert error["code"] == "TOOL_UNAVAILABLE"
    assert CONTRACT in error["message"]
    await hub.pod.register()
    assert "result" in await hub.call(CONTRACT)


async def test_a_replica_routes_to_a_pod_that_registered_elsewhere(start_hub):
    first, second = await start_hub(), await start_hub()
    first.pod.serve(manifest(NEW, categoryKey="hr"))
    await first.pod.register()
    await second.pod.leave()
    assert "result" in await second.call(CONTRACT)
    assert (len(first.pod.received), second.pod.received) == (1, [])


async def test_a_recent_reading_serves_only_reads_and_never_outlasts_a_known_change(
    start_hub, monkeypatch
):
    monkeypatch.setattr("gateway.upstream.pod_registry._FRESH_SECONDS", 3600)
    first, second = await start_hub(), await start_hub()
    await second.pod.leave()
    assert "result" in await second.call(CONTRACT)

    first.pod.serve(manifest(NEW, categoryKey="claim"))
    await first.pod.register()
    assert NEW in (await second.call(NEW))["error"]["message"]

    assert "result" in await first.call(CONTRACT)
    await first.pod.leave()
    for hub, tool in ((first, CONTRACT), (second, SMS)):
        outcome = await hub.call(tool)
        assert (outcome["decision"], outcome["error"]["code"]) == ("BLOCK", "TOOL_UNAVAILABLE")


async def test_an_address_in_redis_is_checked_against_the_configuration_again(hub, redis):
    [(place, lease)] = (await redis.hgetall("axhub:registry:instances")).items()
    await redis.delete("axhub:registry:instances")
    await redis.hset("axhub:registry:instances", place.replace(b"127.0.0.1", b"localhost"), lease)
    assert await hub.tools() == {}


def test_a_key_may_not_be_shared():
    [lab] = hub_config().pods
    with pytest.raises(ValueError, match="listed twice"):
        hub_config(pods=[lab, lab.model_copy(update={"name": "other"})])
