import asyncio

import pytest

from axhub.ops.redis_safety import survey_redis
from hub_core.errors import StartupError
from hub_core.limits import Limits
from hub_core.stores.redis import REDIS_FAILURES, connect_redis
from orchestrator.api.openai.reply_index import IndexedReply, ReplyIndex
from pii_gateway.vault.keys import KeyRing
from tests.support.hub import KEYS
from tests.support.programs import wait_until


async def test_writes_follow_a_failover_while_the_old_primary_is_still_up(sentinel):
    async with connect_redis(sentinel.url) as redis:
        await redis.set("before", 1)
        assert await redis.wait(1, 4000) == 1
        await redis.pipeline().get("before").execute()
        await asyncio.to_thread(sentinel.fail_over)
        new, _ = await asyncio.to_thread(sentinel.roles)
        await asyncio.sleep(0.3)
        await redis.pipeline().set("piped", 1).execute()
        await redis.set("after", 1)
    assert new.client.mget("before", "piped", "after") == [b"1"] * 3
    sentinel.rejoin()


async def test_a_primary_stays_in_use_while_no_sentinel_answers(sentinel):
    async with connect_redis(sentinel.url) as redis:
        await redis.set("kept", 1)
        for one in sentinel.sentinels:
            one.stop()
        try:
            await asyncio.sleep(0.3)
            assert await redis.get("kept") == b"1"
            # More at once than the pool may hold, so it opens new connections and then queues.
            assert await asyncio.gather(*(redis.get("kept") for _ in range(100))) == [b"1"] * 100
        finally:
            for one in sentinel.sentinels:
                one.start()


async def test_closing_leaves_no_connection_to_a_sentinel(sentinel):
    def ours():
        clients = (c for one in sentinel.sentinels for c in one.client.client_list())
        return {c["addr"] for c in clients if c["cmd"] == "sentinel|masters" and not c["name"]}

    before = ours()
    async with connect_redis(sentinel.url) as redis:
        await redis.ping()
        assert ours() - before
    await asyncio.to_thread(wait_until, lambda: not ours() - before, "they are closed", 5)


async def test_a_reply_with_many_tokens_opens_few_connections_to_a_cluster(cluster):
    async def connections():
        return sum([len(await redis.client_list(target_nodes=n)) for n in redis.get_primaries()])

    async with connect_redis(cluster.url) as redis:
        index = ReplyIndex(redis, KeyRing(KEYS.vault_keys), KEYS.token_key, Limits())
        reply = IndexedReply(conversation="c", trail=("a", "b"), turns=(None, "t"))
        before = await connections()
        await index.remember("ann", reply, [f"PHONE_{n}" for n in range(200)])
        assert await connections() - before < 10


async def test_a_cluster_serves_what_it_can_while_a_node_is_down_and_then_all(cluster):
    async def served(script):
        calls = (script([f"key-{n}"]) for n in range(12))
        replies = await asyncio.gather(*calls, return_exceptions=True)
        assert all(reply == 7 or isinstance(reply, REDIS_FAILURES) for reply in replies)
        return replies.count(7)

    async with connect_redis(cluster.url) as redis:
        await redis.ping()
        elsewhere = sum(
            redis.get_node_from_key(f"key-{n}").port != cluster.nodes[0].port for n in range(12)
        )
        script = redis.register_script("return 7")
        cluster.nodes[0].stop()
        try:
            assert 0 < await served(script) == elsewhere < 12
        finally:
            cluster.nodes[0].start()
            await asyncio.to_thread(cluster.settle)
        assert await served(script) == 12


async def test_a_hub_starts_while_the_primary_of_the_first_slot_is_down(cluster, start_hub):
    cluster.nodes[0].stop()
    try:
        survey = await survey_redis(cluster.url)
        hub = await start_hub(redis_url=cluster.url, publish=False)
        assert (await hub.http.get("/healthz")).is_success
    finally:
        cluster.nodes[0].start()
        await asyncio.to_thread(cluster.settle)
    [doubt] = survey.doubts
    assert f":{cluster.nodes[0].port} could not be reached" in doubt


@pytest.mark.parametrize("kind", ["sentinel", "cluster"])
async def test_the_start_up_check_reaches_every_node(request, kind):
    group = request.getfixturevalue(kind)
    survey = await survey_redis(group.url)
    assert (survey.nodes, survey.writers) == (len(group.nodes), [])


@pytest.mark.parametrize("kind", ["sentinel", "cluster"])
async def test_the_login_in_the_url_is_used(request, kind):
    group = request.getfixturevalue(kind)
    for node in group.nodes:
        node.client.execute_command("ACL", "SETUSER", "hub", "on", ">made@up", "~*", "+@all")
    survey = await survey_redis(group.url.replace("//", "//hub:made%40up@"))
    assert (survey.nodes, survey.doubts) == (len(group.nodes), [])
    with pytest.raises(StartupError, match="refused the password"):
        await survey_redis(group.url.replace("//", "//hub:wrong@"))
