"""A real hub whose registry is on a real node."""

import asyncio
import logging
import subprocess
import sys

import pytest
from aiohttp import web

from axhub.settings import Settings
from axhub.wiring.chain import open_chain_registry
from gateway.trust.chain import contract, publishing
from gateway.trust.registry import Pin
from hub_core.errors import StartupError
from tests.gateway.test_trust import NEW, admin, assert_blocked, serve
from tests.support.chain import CHAIN_ID, KEYS, URL_KEY
from tests.support.clocks import skip_timers
from tests.support.hub import hub_config
from tests.support.lab_pod import CONTRACT, manifest
from tests.support.programs import free_port
from tool_pods.bundled import PUBLISHER


async def test_a_revocation_on_the_chain_blocks_the_next_call(start_hub, chain):
    hub = await start_hub(**chain.settings("operator"))
    label = (await hub.request("admin", "GET", "/api/admin/tools")).json()["registry"]
    assert label.lower() == f"evm {CHAIN_ID} · {chain.address}"
    block = chain.anvil.ask("eth_blockNumber")
    assert (await hub.call(CONTRACT))["decision"] == "ALLOW"
    assert (len(hub.pod.received), chain.anvil.ask("eth_blockNumber")) == (1, block)

    hub.pod.received.clear()
    await (await chain.open("reviewer")).revoke("tests", CONTRACT)
    await assert_blocked(hub, CONTRACT, "TOOL_REVOKED")
    stale = await admin(hub, CONTRACT, "restore", version="1", revision=2)
    assert (stale.status_code, stale.json()["error"]["code"]) == (409, "STALE_REVIEW")
    assert (await admin(hub, CONTRACT, "restore", version="1", revision=3)).is_success
    assert (await hub.call(CONTRACT))["decision"] == "ALLOW"


async def test_a_hub_with_no_key_checks_calls_and_fails_closed(start_hub, chain, caplog):
    caplog.set_level(logging.DEBUG)
    relay, [lab] = await chain.relay(), hub_config().pods
    bundled = {"name": "payment", "publisher": PUBLISHER, "key_hash": "sha256:" + "1" * 64}
    config = hub_config(pods=[lab, lab.model_copy(update=bundled)])
    settings = chain.settings(chain_rpc_url=relay.url, chain_read_seconds=10)
    hub = await start_hub(config, publish=False, **settings)
    operator = await chain.open("operator")
    assert await operator.records() == []

    [served] = (await serve(hub, manifest(NEW)))["served"]
    await assert_blocked(hub, NEW, "TOOL_NOT_REGISTERED")
    reviewed = {"version": "1", "revision": 0, "manifestHash": served["manifestHash"]}
    refused = await admin(hub, NEW, "approve", **reviewed)
    assert (refused.status_code, refused.json()["error"]["code"]) == (403, "CHAIN_KEY_MISSING")
    await publishing.seed(operator, Pin.of(manifest(NEW)), replace=False)
    assert (await hub.call(NEW))["decision"] == "ALLOW"
    assert (await hub.inventory())[NEW]["served"][0]["diff"] == ""
    assert set(relay.methods) == {"eth_chainId", "eth_getCode", "eth_call"}

    async def assert_unavailable():
        answer = await hub.call(NEW)
        assert answer["error"]["code"] == "TRUST_REGISTRY_UNAVAILABLE"
        assert URL_KEY not in str(answer)

    hub.pod.received.clear()
    for fault in (
        web.Response(status=429),
        web.Response(status=307, headers={"Location": chain.anvil.url}),
        web.Response(text=f"<html>{relay.url}"),
        web.json_response({"error": {"code": -32000, "message": relay.url}}),
        web.json_response({"error": relay.url}),
        *(web.json_response({"result": result}) for result in ("0x", "0x12", None, 7)),
        web.json_response([]),
    ):
        relay.interfere = lambda _, fault=fault: asyncio.sleep(0, fault)
        await assert_unavailable()
    asked = asyncio.Event()
    relay.interfere = lambda _: asked.set() or asyncio.Event().wait()
    slow = asyncio.create_task(assert_unavailable())
    await asked.wait()
    assert (await hub.http.get("/healthz")).is_success
    skip_timers(11)
    await slow
    await relay.stop()
    await assert_unavailable()
    assert (await hub.post("ann", "/api/chat", message="안녕")).status_code == 503
    assert hub.pod.received == []
    assert URL_KEY not in hub.stored() + caplog.text


async def test_start_up_is_refused_in_one_line(start_hub, chain, tmp_path):
    async def refusal(**changes):
        with pytest.raises(StartupError) as raised:
            async with open_chain_registry(Settings(**chain.settings() | changes)):
                pass
        line = str(raised.value)
        assert not any(part in line for part in ("\n", URL_KEY, KEYS["operator"][:20]))
        return line

    key, nobody = KEYS["operator"], f"http://127.0.0.1:{free_port()}/{URL_KEY}"
    assert "cannot be reached" in await refusal(chain_rpc_url=nobody)
    assert "must be an http" in await refusal(chain_rpc_url=URL_KEY)
    assert "RPC_URL: is not set" in await refusal(chain_rpc_url=None)
    for bad in (key[:-1], key + "z", "0" * 64, "f" * 64):
        assert "64 hex digits" in await refusal(chain_private_key=bad)
    assert "No such file" in await refusal(chain_private_key_file=tmp_path / key)
    assert "not both" in await refusal(chain_private_key=key, chain_private_key_file=tmp_path)

    chain.write(chainId=1)
    assert f"is on chain {CHAIN_ID}, not 1" in await refusal()
    chain.write(publishers={"tests": chain.anvil.addresses["operator"].swapcase()[2:]})
    assert "publishers.tests: this address fails its checksum" in await refusal()
    chain.write()
    returns_two = "0x600260005260206000f3"
    for code, cause in (
        ("0x", "There is no contract"),
        (returns_two, "is version 2; this release needs 1"),
        ("0x60006000fd", "not this release's tool registry"),
        (contract.RUNTIME_CODE + "00", "not this release's tool registry"),
    ):
        chain.anvil.ask("anvil_setCode", chain.address, code)
        assert cause in await refusal()
    with pytest.raises(StartupError, match="not this release's"):
        await start_hub(**chain.settings())
    with pytest.raises(StartupError, match="DEPLOYMENT: is not set"):
        await start_hub(chain_rpc_url=chain.anvil.url)


def test_the_signing_library_leaves_the_recursion_limit_alone():
    check = "import sys, axhub.wiring.chain; sys.exit(sys.getrecursionlimit() > 1000)"
    assert subprocess.call([sys.executable, "-c", check]) == 0
