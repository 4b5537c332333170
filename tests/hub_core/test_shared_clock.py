"""A replica whose own clock is wrong."""

import time

import pytest
from fakeredis import FakeAsyncRedis

from gateway.auth.authenticator import RateLimit
from hub_core.errors import RateLimitedError
from hub_core.principal import Principal
from hub_core.stores.pipelining import Pipeliner
from hub_core.stores.redis import connect_redis
from hub_core.stores.shared_clock import SharedClock
from tests.support.programs import free_port

REAL_TIME, DAY = time.time, 86_400


@pytest.fixture
def set_clock(monkeypatch):
    return lambda ahead: monkeypatch.setattr(time, "time", lambda: REAL_TIME() + ahead)


def is_right(clock):
    return clock.utc_now().timestamp() == pytest.approx(REAL_TIME(), abs=60)


@pytest.mark.parametrize("ahead", [DAY, -DAY])
async def test_a_replica_that_starts_with_a_wrong_clock_takes_that_of_redis(
    redis, set_clock, ahead
):
    set_clock(ahead)
    clock = SharedClock(redis)
    assert not is_right(clock)
    # The sweep of expired approvals reads the clock as soon as the hub starts.
    async with clock.following():
        assert is_right(clock)


async def test_a_jump_changes_nothing_even_while_redis_is_away(set_clock):
    async with connect_redis(f"redis://127.0.0.1:{free_port()}") as away:
        clock = SharedClock(away)
        set_clock(DAY)
        await clock.correct()
    assert is_right(clock)


async def test_the_in_process_redis_tells_the_time_too(set_clock):
    set_clock(DAY)
    clock = SharedClock(FakeAsyncRedis())
    set_clock(0)
    await clock.correct()
    assert is_right(clock)


@pytest.mark.parametrize("ahead", [DAY, -DAY])
async def test_a_wrong_clock_neither_lifts_nor_lengthens_the_rate_limit(redis, set_clock, ahead):
    limit, principal = RateLimit(Pipeliner(redis), 1), Principal(id="someone")
    await limit.count(principal)
    set_clock(ahead)
    with pytest.raises(RateLimitedError) as refusal:
        await limit.count(principal)
    assert 1 <= refusal.value.retry_after <= 60
