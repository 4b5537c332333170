"""A hub whose own clock is far ahead of Redis's and the identity provider's."""

import time
from types import SimpleNamespace

import pytest

from audit_log.config import RetentionConfig
from axhub.wiring.audit import open_auditing
from hub_core.stores.shared_clock import SharedClock
from tests.support import identity_provider as provider_module
from tests.support.clocks import Clock
from tests.support.hub import KEYS, hub_config
from tests.support.identity_provider import PEOPLE, authorise, cookies_of, finish, identity_provider
from tests.support.lab_pod import PHONE, SEND

CALL, LEAD = "/mcp/api/v1/tools/call", 100 * 86_400
KIM, *_ = PEOPLE


@pytest.fixture
def right_time(monkeypatch):
    """Sets the others' clocks back, since `datetime` cannot be told another time."""

    def now(_clock=None):
        return time.time() - LEAD

    monkeypatch.setattr(SharedClock, "now", now)
    monkeypatch.setattr(provider_module, "time", SimpleNamespace(time=now))
    return now


async def test_it_dates_and_judges_sign_ins_by_the_shared_clock(start_hub, right_time, redis):
    with identity_provider() as provider:
        config = hub_config(oidc=provider.config())
        hub = await start_hub(config, oidc_client_secret=provider.client_secret, publish=False)
        answer, cookie = await authorise(hub, KIM)
        reply = (await finish(hub, answer, cookie)).raise_for_status()
    [end] = await redis.keys("axhub:session-end:*")
    ends_at = right_time() + config.sessions.max_minutes * 60
    assert float(await redis.get(end)) == pytest.approx(ends_at, abs=60)
    assert int(answer["state"].partition("-")[0]) == pytest.approx(right_time(), abs=60)
    kim = cookies_of(reply) | {"x-csrf-token": reply.json()["proof"]}
    assert (await hub.http.post(CALL, json={"name": "lab.no.tool"}, headers=kim)).is_success
    [session] = await redis.keys("axhub:session:*")
    assert await redis.ttl(session) > 60


async def test_it_forgets_a_key_only_once_it_is_old_by_the_shared_clock(
    start_hub, right_time, tmp_path
):
    hub, key = await start_hub(), {"Idempotency-Key": "once"}

    async def repeat_after_purge(shared_now):
        opening = open_auditing(
            hub.database, KEYS.audit_key, tmp_path, RetentionConfig(), clock, shared_now
        )
        async with opening as auditing:
            await auditing.retention.purge()
            clock.skip(3 * 86_400)
            await auditing.retention.purge()
        body = {"name": SEND, "arguments": {"to": PHONE}}
        await hub.request("ann", "POST", CALL, json=body, headers=key)
        return len(hub.pod.ran)

    clock = Clock()
    assert [await repeat_after_purge(right_time) for _ in range(2)] == [1, 1]
    assert await repeat_after_purge(lambda: right_time() + 2 * 86_400) == 2
