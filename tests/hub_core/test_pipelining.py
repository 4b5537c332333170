import asyncio
from contextlib import suppress

import pytest
from fakeredis import FakeAsyncRedis
from redis.asyncio import Redis
from redis.exceptions import ResponseError
from redis.exceptions import TimeoutError as RedisTimeoutError

from hub_core.stores.pipelining import Pipeliner

ECHO = "if ARGV[1] == 'bad' then return redis.error_reply('ERR no') end return ARGV[1]"


async def test_concurrent_scripts_share_a_trip_and_each_fails_alone(redis, redis_server):
    echo = Pipeliner(redis).register_script(ECHO)
    assert await echo(["k"], ["first"]) == b"first"
    before = redis_server.client.info("stats")["total_reads_processed"]

    words = [*map(str, range(40)), "bad", "\ud800", "cancelled"]
    asking = [asyncio.create_task(echo(["k"], [word])) for word in words]
    await asyncio.sleep(0)
    asking[-1].cancel()
    *good, bad, unencodable, _ = await asyncio.gather(*asking, return_exceptions=True)

    assert good == [word.encode() for word in words[:40]]
    assert isinstance(bad, ResponseError)
    assert isinstance(unencodable, UnicodeError)
    assert redis_server.client.info("stats")["total_reads_processed"] - before < 10


@pytest.mark.parametrize("mishap", [("SCRIPT", "FLUSH"), ("CLIENT", "KILL", "TYPE", "normal")])
async def test_each_script_runs_once_after_redis_has_lost_it_or_the_connection(
    redis, redis_server, mishap
):
    count = Pipeliner(redis).register_script("return redis.call('INCR', KEYS[1])")
    await count(["n"], [])
    redis_server.client.execute_command(*mishap)
    assert sorted(await asyncio.gather(*(count(["n"], []) for _ in range(5)))) == [2, 3, 4, 5, 6]


async def test_a_reply_that_comes_too_late_reaches_nobody_else(redis_server):
    async with Redis.from_url(redis_server.url, socket_timeout=0.2, retry=None) as redis:
        echo = Pipeliner(redis).register_script(ECHO)
        await until_answered(echo)
        redis_server.client.client_pause(10_000, all=False)
        with pytest.raises(RedisTimeoutError):
            await echo([], ["late"])
        redis_server.client.client_unpause()
        assert await until_answered(echo) == b"next"


async def until_answered(echo):
    while True:
        with suppress(RedisTimeoutError):
            return await echo([], ["next"])


async def test_it_works_on_the_redis_that_a_hub_without_one_runs_in_process():
    async with FakeAsyncRedis() as redis:
        echo = Pipeliner(redis).register_script(ECHO)
        await echo([], ["loaded"])
        replies = await asyncio.gather(
            *(echo([], [word]) for word in ("한", "bad", 1.5)), return_exceptions=True
        )
    assert replies[::2] == ["한".encode(), b"1.5"]
    assert isinstance(replies[1], ResponseError)
