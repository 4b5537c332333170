"""Two vaults on one Redis, with conversations that are large enough to stay in memory."""

import asyncio
import os
import random
from functools import partial

import pytest
from redis.crc import key_slot

from hub_core.errors import NotFoundError, StoreFullError, TooLargeError, UnavailableError
from hub_core.limits import Limits
from pii_gateway.masking.scheduler import Scheduler
from pii_gateway.masking.service import MaskingService
from pii_gateway.vault import log as log_module
from pii_gateway.vault.entries import Entry, Origin, Sighting
from pii_gateway.vault.held import changed_since
from pii_gateway.vault.keys import KeyRing
from pii_gateway.vault.store import Vault
from tests.support.hub import never_ended, no_words

KEY, NEW_KEY, TOKEN_KEY = (os.urandom(32) for _ in range(3))
MINUTE, MANY = 60, 30
# The detector finds nothing in this, so only the vault's knowledge can mask it.
PLAIN_WORD = "사과나무"


class Clock:
    now = 1_800_000_000.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def replica(redis, clock):
    def make(ring=(KEY,), **limits):
        limits = Limits(**limits)
        return Vault(redis, KeyRing(ring), TOKEN_KEY, limits, never_ended, no_words, clock)

    return make


@pytest.fixture
def masking(detector):
    services = []

    def make(vault, **limits):
        services.append(MaskingService(detector, vault, Limits(**limits), Scheduler(detector)))
        return services[-1]

    yield make
    for service in services:
        service.close()


def phones(vault, scope, numbers, origin=Origin.RECORD):
    values = (f"0102{number:07}" for number in numbers)
    return [Entry(vault.token_for(scope, "PHONE", v, {}), {origin: Sighting(v)}) for v in values]


async def put(vault, scope, numbers, origin=Origin.RECORD):
    entries = phones(vault, scope, numbers, origin)
    await vault.store(scope, entries)
    return {entry.token for entry in entries}


async def large(vault, size=MANY):
    scope = vault.scope("ann")
    return scope, await put(vault, scope, range(size))


def in_memory(vault):
    return vault._log.cache.values


async def backup(redis):
    return [(key, await redis.pttl(key), await redis.dump(key)) for key in await redis.keys()]


async def roll_back(redis, saved):
    await redis.flushall()
    for key in saved:
        await redis.restore(*key)


@pytest.fixture
def opened(monkeypatch):
    """The plain size of each ciphertext that has been opened."""
    sizes, really_open = [], KeyRing.open

    def counted(ring, sealed, bound_to):
        sizes.append(len(sealed))
        return really_open(ring, sealed, bound_to)

    monkeypatch.setattr(KeyRing, "open", counted)
    return sizes


async def test_a_replica_decrypts_only_what_it_has_not_read(replica, opened):
    ours, theirs = replica(), replica()
    scope, tokens = await large(ours, 700)
    before = await ours.load(scope)
    assert (before.keys(), opened) == (tokens, [])

    [wanted] = phones(ours, scope, [3])
    assert await theirs.pick(scope, [wanted.token, "PHONE_aaaaaaaa"]) == {wanted.token: wanted}
    assert (len(opened), in_memory(theirs)) == (1, 0)

    added = await put(theirs, scope, [900])
    opened.clear()
    after = await ours.load(scope)
    assert (after.keys(), len(opened)) == (tokens | added, 1)
    assert changed_since(after, before).keys() == added
    assert before.keys() == tokens


@pytest.mark.parametrize("lost", ["*", "*}", "*:log", "*:values:*"])
async def test_what_redis_has_lost_is_not_served_from_memory(replica, redis, lost):
    ours, theirs = replica(), replica()
    scope, tokens = await large(ours)
    await redis.delete(*await redis.keys(lost))
    # Another write makes each lost key again, before the first replica looks.
    added = await put(theirs, scope, [900])
    assert await ours.pick(scope, tokens) == {}
    assert (await ours.load(scope)).keys() == added
    assert in_memory(ours) == 0


async def test_a_rolled_back_write_is_gone_even_if_another_has_taken_its_place(replica, redis):
    ours, theirs = replica(), replica()
    scope, tokens = await large(ours)
    saved = await backup(redis)
    await put(ours, scope, [900])
    await roll_back(redis, saved)
    added = await put(theirs, scope, [901])
    assert (await ours.load(scope)).keys() == tokens | added


async def test_a_write_that_is_sent_twice_gets_another_stamp_after_other_writes(replica, redis):
    """The client sends a command again if its connection breaks, as it does in a failover."""
    ours, theirs, reader = replica(), replica(), replica()
    scope, tokens = await large(ours)
    saved, sent, store = await backup(redis), [], ours._log._store

    async def noted(*command):
        sent.append(command)
        return await store(*command)

    seen, _ = await ours.load_with_words(scope)
    await put(theirs, scope, [900])
    ours._log._store = noted
    await ours.store(scope, repeated := phones(ours, scope, [901]), seen)
    await reader.load(scope)
    await roll_back(redis, saved)
    added = await put(theirs, scope, [902])
    await store(*sent[0])
    assert (await reader.load(scope)).keys() == tokens | added | {repeated[0].token}


async def test_redis_itself_erases_an_idle_conversation_and_memory_lets_go(replica, redis):
    vault = replica(pii_ttl_seconds=0.2)
    scope, _ = await large(vault)
    assert in_memory(vault) == MANY
    await asyncio.sleep(0.3)
    assert (await redis.keys(), in_memory(vault)) == ([], 0)
    assert await vault.load(scope) == {}


async def test_memory_holds_a_bounded_number_of_values(replica):
    vault = replica(max_values_per_conversation=MANY)
    made = [await large(vault) for _ in range(7)]
    assert in_memory(vault) == 5 * MANY
    assert (await vault.load(made[0][0])).keys() == made[0][1]


async def test_ending_erases_at_once_on_every_replica(replica, redis):
    ours, theirs = replica(), replica()
    scope, tokens = await large(ours)
    await asyncio.gather(theirs.load(scope), theirs.erase(scope))
    assert in_memory(theirs) == 0
    assert [key[-6:] for key in await redis.keys()] == [b":ended"]
    for read in (ours.load, partial(ours.pick, tokens=tokens)):
        with pytest.raises(NotFoundError):
            await read(scope)
    assert in_memory(ours) == 0


async def test_ending_erases_the_keys_that_version_0_1_0_wrote(replica, redis):
    vault = replica()
    scope, tokens = await large(vault)
    [index] = await redis.keys("*}")
    await redis.sadd(index, "RRN_aaaaaaaa")
    await redis.hset(index + b":RRN_aaaaaaaa", mapping={"until": 1, "user": b"sealed"})
    assert (await vault.load(scope)).keys() == tokens
    await vault.erase(scope)
    assert await redis.keys() == [index + b":ended"]


async def test_concurrent_writers_lose_no_value_and_no_origin(replica):
    vaults = [replica(), replica()]
    scope, tokens = await large(vaults[0])
    origins = list(Origin)
    added = await asyncio.gather(
        *(put(vaults[n % 2], scope, [900, 1000 + n], origins[n % 5]) for n in range(40))
    )
    [shared] = set.intersection(*added)
    for vault in (*vaults, replica()):
        held = await vault.load(scope)
        assert held.keys() == tokens.union(*added)
        assert set(held[shared].sightings) == set(origins)


async def test_parallel_results_that_overlap_are_all_stored(replica):
    """Each two share a value of their own, so a write spoils all that were planned beside it."""
    vaults, calls = [replica(), replica()], range(16)
    scope, tokens = await large(vaults[0])
    shared = [[1000 + 16 * min(a, b) + max(a, b) for b in calls] for a in calls]
    seen, _ = await vaults[0].load_with_words(scope)
    results = [phones(vaults[0], scope, numbers) for numbers in shared]
    await asyncio.gather(*(vaults[0].store(scope, result, seen) for result in results))
    stored = {entry.token for result in results for entry in result}
    assert (await vaults[1].load(scope)).keys() == tokens | stored


async def test_a_collision_with_an_unread_write_stores_nothing(replica):
    ours, theirs = replica(), replica()
    scope, tokens = await large(ours)
    seen, _ = await ours.load_with_words(scope)
    [taken] = await put(theirs, scope, [900])
    rival = Entry(taken, {Origin.USER: Sighting("01099998888")})
    with pytest.raises(UnavailableError, match="one token"):
        await ours.store(scope, [*phones(ours, scope, [901]), rival], seen)
    held = await replica().load(scope)
    assert (held.keys(), held[taken].value) == (tokens | {taken}, "01020000900")


async def test_a_repeated_result_does_not_pile_up(replica, redis, clock):
    vault = replica()
    scope, tokens = await large(vault)
    for _ in range(20):
        clock.now += MINUTE
        await put(vault, scope, range(MANY))
    assert len(await redis.keys("*:values:*")) <= 3
    assert (await replica().load(scope)).keys() == tokens
    assert len({key_slot(key) for key in await redis.keys()}) == 1


async def test_a_rewritten_log_keeps_what_only_a_newer_key_opens(replica, clock):
    behind, ahead = replica(), replica((NEW_KEY, KEY))
    scope, tokens = await large(behind)
    newer = await put(ahead, scope, [900])
    for _ in range(5):
        clock.now += MINUTE
        await put(behind, scope, range(MANY))
    assert (await ahead.load(scope)).keys() == tokens | newer
    assert (await replica((NEW_KEY,)).load(scope)).keys() == newer


async def test_a_full_redis_takes_no_value_but_reads_expires_and_ends(replica, redis, clock):
    vault = replica()
    scope, _ = await large(vault)
    clock.now += 5 * MINUTE
    younger = await put(vault, scope, [900])
    clock.now += 116 * MINUTE
    await redis.config_set("maxmemory", 1)
    try:
        assert (await vault.load(scope)).keys() == younger
        assert (await replica().pick(scope, younger)).keys() == younger
        with pytest.raises(StoreFullError):
            await put(vault, scope, [901])
        await vault.erase(scope)
    finally:
        await redis.config_set("maxmemory", 0)
    assert [key[-6:] for key in await redis.keys()] == [b":ended"]


@pytest.mark.parametrize("seed", range(3))
async def test_each_value_lives_as_the_rules_say(replica, redis, clock, seed, monkeypatch):
    """Against a plain model. Moving the clock also takes that time off each key's TTL."""
    monkeypatch.setattr(log_module, "_SPARE_ROWS", -40)
    chance, vaults = random.Random(seed), [replica(), replica()]
    scope, model = vaults[0].scope("ann"), {}

    def renew():
        for one in model.values():
            one["end"] = max(min(clock.now + 15 * MINUTE, one["until"]), one["hold"])

    for step in range(120):
        vault, action = chance.choice(vaults), chance.random()
        if action < 0.4:
            origin = chance.choice([Origin.TEXT, Origin.TEXT, Origin.USER])
            numbers = chance.sample(range(60), chance.choice([1, 3, 25]))
            for token in await put(vault, scope, numbers, origin):
                until = (clock.now + 120 * MINUTE) // MINUTE * MINUTE
                one = model.setdefault(token, {"until": until, "hold": 0, "origins": set()})
                one["until"] = one["until"] if origin is Origin.TEXT else until
                one["origins"].add(origin)
            renew()
        elif action < 0.5 and model:
            kept = chance.sample(sorted(model), 1)
            await vault.hold(scope, f"approval-{step}", b"arguments", kept, 20 * MINUTE)
            model[kept[0]]["hold"] = clock.now + 20 * MINUTE
            renew()
        else:
            # The odd seconds keep each end well clear of the moments at which the test looks.
            seconds = chance.choice([3, 7, 7, 11, 16]) * MINUTE + 17
            clock.now += seconds
            for key in await redis.keys():
                await redis.pexpire(key, await redis.pttl(key) - seconds * 1000)
            model = {token: one for token, one in model.items() if one["end"] > clock.now}
            if chance.random() < 0.8:
                await vault.load(scope)
                renew()
        stored = b" ".join([b" ".join(await redis.hvals(k)) for k in await redis.keys("*values*")])
        assert all((t.encode() in stored) == (t in model) for t in _all_tokens(vault, scope))
        held = await chance.choice(vaults).load(scope, is_activity=False)
        origins = {token: one["origins"] for token, one in model.items()}
        assert {token: set(entry.sightings) for token, entry in held.items()} == origins


def _all_tokens(vault, scope):
    return [entry.token for entry in phones(vault, scope, range(0, 60, 4))]


def as_a_name(masker):
    return masker.value("PERSON", PLAIN_WORD, Origin.RECORD)


def in_prose(masker):
    return masker.prose(f"{PLAIN_WORD} 010-2000-0003")


async def test_a_value_that_another_replica_stored_is_masked(replica, masking):
    vault = replica()
    ours, theirs = masking(vault), masking(replica())
    scope, _ = await large(vault)
    assert PLAIN_WORD in (await ours.run(scope, in_prose)).output
    token = (await theirs.run(scope, as_a_name)).output
    assert (await ours.run(scope, in_prose)).output.startswith(token)


async def test_a_trial_or_a_failed_run_leaves_nothing_behind(replica, masking):
    vault = replica()
    service = masking(vault, max_values_per_conversation=MANY + 1)
    scope, tokens = await large(vault)

    def learns(masker):
        as_a_name(masker)
        assert PLAIN_WORD not in in_prose(masker)

    def fails(masker):
        learns(masker)
        raise ValueError

    def overflows(masker):
        learns(masker)
        masker.value("PERSON", "육소담", Origin.USER)

    assert len((await service.run(scope, learns, is_trial=True)).held) == MANY + 1
    with pytest.raises(UnavailableError):
        await service.run(scope, fails)
    with pytest.raises(TooLargeError):
        await service.run(scope, overflows)
    after = await service.run(scope, in_prose)
    assert (PLAIN_WORD in after.output, after.held.keys()) == (True, tokens)


async def test_writes_that_fit_alone_cannot_overrun_the_limit_together(replica):
    ours, theirs = (replica(max_values_per_conversation=MANY + 5) for _ in range(2))
    scope, tokens = await large(ours)
    seen, _ = await ours.load_with_words(scope)

    async def store(vault, numbers, origin=Origin.RECORD):
        entries = phones(vault, scope, numbers, origin)
        await vault.store(scope, entries, seen)
        tokens.update(entry.token for entry in entries)

    # Each has loaded the conversation before any of them writes.
    await store(theirs, range(100, 103))
    with pytest.raises(TooLargeError) as refusal:
        await store(ours, range(200, 203))
    assert refusal.value.code == "TOO_MANY_VALUES"
    # A value that is seen again takes no room, so the last two still fit.
    await store(theirs, range(10), Origin.USER)
    await store(ours, [100, 300, 301])
    await store(ours, [11], Origin.USER)
    with pytest.raises(TooLargeError):
        await store(theirs, [400])
    assert ((await replica().load(scope)).keys(), len(tokens)) == (tokens, MANY + 5)


async def test_concurrent_maskers_each_find_all_that_was_held_and_their_own(replica, masking):
    vault = replica()
    service = masking(vault)
    scope, tokens = await large(vault, 600)

    def work(number, masker):
        own = [f"0107{number:03}{n:04}" for n in range(80)]
        named = [masker.value("PHONE", phone, Origin.RECORD) for phone in own]
        found = masker.known_only(" / ".join([*own, "01020000003", "01020000599"]))
        assert found.split(" / ")[:-2] == named
        assert set(found.split(" / ")[-2:]) < tokens
        return named

    results = await asyncio.gather(*(service.run(scope, partial(work, n)) for n in range(8)))
    assert (await vault.load(scope)).keys() == tokens.union(*(one.output for one in results))
