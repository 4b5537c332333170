import asyncio

import pytest
from redis.exceptions import ResponseError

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
