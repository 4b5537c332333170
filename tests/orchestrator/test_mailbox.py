from redis.exceptions import ConnectionError as RedisConnectionError

from orchestrator.turn.running import ReplicaMailbox, Signal


async def test_a_signal_is_kept_when_the_read_of_later_ones_fails(redis, monkeypatch):
    async def broken(*_):
        raise RedisConnectionError

    mailbox = ReplicaMailbox(redis)
    await mailbox.send("replica", Signal.CANCEL, "turn")
    monkeypatch.setattr(redis, "lpop", broken)
    assert await mailbox.collect("replica") == [(Signal.CANCEL, "turn")]
