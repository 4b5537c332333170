import asyncio
import json
from pathlib import Path

import httpx
import pytest

from axhub.hub_keys import HubKeys, generate_keys
from tests.support import warm
from tests.support.lab_pod import SEND, TYPED_PHONE
from tests.support.scripted_model import Pause, call, newest, raw, token
from tests.support.streams import Events
from tests.support.system import clean_environment, model_settings

KEYS = generate_keys()
ASKED = {"json": {"message": TYPED_PHONE}, "headers": {"Idempotency-Key": "order-17"}}


@pytest.fixture
async def hub(start_hub):
    return await start_hub(keys=HubKeys.model_validate(KEYS))


@pytest.fixture
async def replica(hub, redis_server, tmp_path):
    settings = {"AXHUB_DRAIN_SECONDS": "0.1", "AXHUB_TURN_LEASE_SECONDS": "60"}
    process = await asyncio.create_subprocess_exec(
        *(warm.python(), "-m", "tests.orchestrator.replica"),
        *(redis_server.url, str(hub.database.engine.url), tmp_path),
        env=clean_environment(**model_settings(hub.model), **settings),
        cwd=Path(__file__).parents[2],
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
    )
    try:
        process.stdin.write(json.dumps(KEYS).encode() + b"\n")
        url = (await process.stdout.readline()).decode().strip()
        async with httpx.AsyncClient(base_url=url, headers=hub.headers("ann"), timeout=60) as http:
            yield process, http
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


@pytest.mark.parametrize("signal", ["terminate", "kill"])
async def test_a_signal_in_the_middle_of_a_write(hub, replica, redis, signal):
    process, http = replica

    async def signalled(arguments):
        getattr(process, signal)()
        await asyncio.sleep(1)
        return {"result": {"status": "SENT"}}

    hub.pod.handlers[SEND] = signalled
    # The answer never comes, so the turn cannot end before a late replica acts on the signal.
    hub.model.play(call(SEND, to=token("PHONE")), raw(Pause(60)))
    [first] = await asyncio.gather(http.post("/api/chat", **ASKED), return_exceptions=True)
    exit_code = await process.wait()
    if signal == "kill":
        [lease] = await redis.keys("axhub:turn:{*}")
        assert 0 < await redis.ttl(lease) <= 60
        await redis.pexpire(lease, 200)
    replayed = Events.parse(await hub.request("ann", "POST", "/api/chat", **ASKED))
    later = await hub.chat("보냈나요?", conversationId=replayed.conversation)
    ending, told = replayed.one("error")["code"], newest(hub.model.requests[0], "tool")
    assert (later.names[-1], len(hub.pod.ran), len(replayed.all("tool_call"))) == ("done", 1, 1)
    if signal == "kill":
        assert (ending, "INTERRUPTED" in told) == ("TURN_LOST", True)
    else:
        assert (ending, told, exit_code) == ("SHUTTING_DOWN", '{"status":"SENT"}', 0)
        assert Events.parse(first) == replayed
        assert len(await hub.audit("tool.result")) == 1
