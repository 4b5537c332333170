import asyncio
import os

import pytest
from fakeredis import FakeAsyncRedis

from hub_core.errors import NotFoundError, UnavailableError
from hub_core.limits import Limits
from pii_gateway.vault import store as vault_module
from pii_gateway.vault.entries import Entry, Origin, Scope, Sighting
from pii_gateway.vault.keys import KeyRing
from pii_gateway.vault.store import Vault
from tests.support.hub import never_ended, no_words

OLD, NEW, TOKEN_KEY = os.urandom(32), os.urandom(32), os.urandom(32)
MINUTE = 60


class Clock:
    now = 1_800_000_000.0

    def __call__(self):
        return self.now


@pytest.fixture(params=["redis", "fakeredis"])
def store(request, redis):
    return redis if request.param == "redis" else FakeAsyncRedis()


def vault_on(store, ring=(OLD,), clock=None):
    return Vault(store, KeyRing(ring), TOKEN_KEY, Limits(), never_ended, no_words, clock or Clock())


async def put(vault, scope, value="01023456789", origin=Origin.USER, held=None):
    token = vault.token_for(scope, "PHONE", value, held or {})
    await vault.store(scope, [Entry(token, {origin: Sighting(value)})])
    return token


async def batches_of(store, token):
    keys = await store.keys("*:values:*")
    return [key for key in keys if token.encode() in b" ".join(await store.hvals(key))]


async def seconds_left(store, token):
    return max([await store.pttl(key) for key in await batches_of(store, token)]) / 1000


async def test_a_value_keeps_each_origin_that_it_came_from(store):
    vault = vault_on(store)
    scope = vault.scope("ann")
    token = await put(vault, scope, origin=Origin.TEXT)
    assert not (await vault.load(scope))[token].is_restorable
    await put(vault, scope)
    entry = (await vault.load(scope))[token]
    assert (entry.value, set(entry.sightings)) == ("01023456789", {Origin.TEXT, Origin.USER})


async def test_a_conversation_opens_only_for_its_principal(store):
    vault = vault_on(store)
    scope = vault.scope("ann")
    await put(vault, scope)
    assert vault.scope("ann", scope.conversation) == scope
    for wrong in (scope.conversation, "", "없는 대화", scope.conversation + "0"):
        with pytest.raises(NotFoundError):
            vault.scope("bob", wrong)
    assert await vault.load(Scope("bob", scope.conversation)) == {}


async def test_activity_renews_a_value_up_to_two_hours(store):
    clock = Clock()
    vault = vault_on(store, clock=clock)
    scope = vault.scope("ann")
    token = await put(vault, scope)
    assert 14 * MINUTE < await seconds_left(store, token) <= 15 * MINUTE
    clock.now += 115 * MINUTE
    await vault.load(scope, is_activity=False)
    assert await seconds_left(store, token) > 14 * MINUTE
    await put(vault, scope, origin=Origin.TEXT)
    await vault.load(scope)
    assert 4 * MINUTE < await seconds_left(store, token) <= 5 * MINUTE
    clock.now += 5 * MINUTE + 1
    assert await vault.load(scope) == {}
    assert await store.keys("*") == []


async def test_every_key_expires(store):
    vault = vault_on(store)
    await put(vault, vault.scope("ann"))
    await vault.erase(vault.scope("ann"))
    lives = await asyncio.gather(*map(store.pttl, await store.keys("*")))
    assert len(lives) == 4
    assert min(lives) > 0


async def test_an_ended_conversation_takes_no_more_values(store):
    vault = vault_on(store)
    scope = vault.scope("ann")
    await put(vault, scope)
    await vault.erase(scope)
    with pytest.raises(NotFoundError):
        await put(vault, scope)
    assert await store.keys("*:values:*") == []


@pytest.mark.parametrize("goes_on", [False, True])
async def test_ending_erases_values_whose_index_was_lost(store, goes_on):
    vault = vault_on(store)
    scope, other = vault.scope("ann"), vault.scope("ann")
    await put(vault, scope)
    await vault.hold(scope, "approval", b"arguments", [], MINUTE)
    [index] = await store.keys("*}")
    await store.delete(index)
    if goes_on:
        await put(vault, scope, "01099998888")
    kept = await put(vault, other)
    # More keys than one step of a sweep looks at.
    await store.mset({f"unrelated:{number}": 1 for number in range(2500)})
    await vault.erase(scope)
    assert await store.keys(index + b"*") == [index + b":ended"]
    assert (await vault.load(other)).keys() == {kept}


async def test_rotation_keeps_tokens_and_values(store):
    before, during, after = (vault_on(store, ring) for ring in ([OLD], [NEW, OLD], [NEW]))
    scope = before.scope("ann")
    old = await put(before, scope)
    new = await put(during, scope, "01099998888")
    assert during.token_for(scope, "PHONE", "01023456789", {}) == old
    assert (await during.load(scope)).keys() == {old, new}
    assert (await after.load(scope)).keys() == {new}


async def test_a_ciphertext_is_useless_in_another_write_batch_or_conversation(redis):
    clock = Clock()
    vault = vault_on(redis, clock=clock)
    scope, other = vault.scope("ann"), vault.scope("ann")
    memo = await put(vault, scope, "01011112222", Origin.TEXT)
    [memos] = await batches_of(redis, memo)
    [(memo_id, sealed)] = [one for one in (await redis.hgetall(memos)).items() if len(one[0]) == 32]
    await put(vault, scope)
    await put(vault, other)
    clock.now += MINUTE
    await put(vault, scope, "01099998888")
    for batch in await redis.keys("*:values:*"):
        for write in await redis.hkeys(batch):
            if len(write) == len(memo_id):
                await redis.hset(batch, write, sealed)
    assert (await vault.load(scope)).keys() == {memo}
    assert await vault.load(other) == {}

    # Nor does it live longer under its own id in a later batch.
    [later] = set(await redis.keys(memos.split(b":values")[0] + b":values:*")) - {memos}
    log = memos.split(b":values")[0] + b":log"
    await redis.hset(later, memo_id, sealed)
    await redis.lset(log, 1, b"stamp values%b %b" % (later.split(b":values")[1], memo_id))
    assert await vault.load(scope) == {}


def test_a_token_is_the_one_that_stored_conversations_have():
    vault = Vault(FakeAsyncRedis(), KeyRing([OLD]), b"2" * 32, Limits(), never_ended, no_words)
    assert vault.token_for(Scope('앤 "1"', "c1"), "PERSON", "육소담", {}) == "PERSON_chh6fqlq"


async def test_a_collision_never_overwrites(store, monkeypatch):
    suffixes = iter(["aaaaaaaa", "aaaaaaaa", "aaaaaaaa", "bbbbbbbb"])
    monkeypatch.setattr(vault_module, "token_suffix", lambda digest: next(suffixes))
    vault = vault_on(store)
    scope = vault.scope("ann")
    first = await put(vault, scope)
    with pytest.raises(UnavailableError):
        await put(vault, scope, "01099998888")
    second = await put(vault, scope, "01099998888", held=await vault.load(scope))
    values = {token: entry.value for token, entry in (await vault.load(scope)).items()}
    assert values == {first: "01023456789", second: "01099998888"}
