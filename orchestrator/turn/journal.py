"""Keeps in Redis which turn holds a conversation, and each turn's events, encrypted."""

import asyncio
import json
import re
import secrets
from collections.abc import AsyncGenerator, Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, get_args

from redis.asyncio import Redis

from gateway.call.idempotency import KeyTable, Repeatable
from hub_core.errors import BadRequestError
from hub_core.limits import Limits
from hub_core.stores.database import Database
from hub_core.stores.pipelining import Pipeliner
from hub_core.stores.redis import fail_closed
from hub_core.wire import JsonObject
from orchestrator.conversations.store import idempotency_keys
from orchestrator.turn.events import Delta, Ending, Event, Masks
from pii_gateway.masking.redactor import KnownValueFilter, hide_known
from pii_gateway.masking.service import own_masks
from pii_gateway.vault.entries import Scope
from pii_gateway.vault.keys import KeyRing
from pii_gateway.vault.store import Vault

_LAST = "end"
_EVENT_ID = re.compile(rf"([0-9a-f]{{32}})-([0-9a-f]{{12}})-([0-9]{{1,9}}|{_LAST})")


@dataclass(frozen=True, slots=True)
class Numbered:
    id: str | None
    """None for an error of this connection alone, after which the turn can still be resumed."""
    event: Event


TurnStream = AsyncGenerator[list[Numbered], None]
"""A turn's events, as many at a time as are ready. The last is an `Ending`."""


@dataclass(frozen=True, slots=True)
class TurnRef:
    scope: Scope
    turn: str

    @classmethod
    def new(cls, scope: Scope) -> "TurnRef":
        return cls(scope, secrets.token_hex(6))

    def numbered(self, number: int, event: Event) -> Numbered:
        place = _LAST if isinstance(event, Ending) else number
        return Numbered(f"{self.scope.conversation}-{self.turn}-{place}", event)


@dataclass(frozen=True, slots=True)
class LastEvent:
    conversation: str
    turn: str
    number: int | None
    """None if it was the turn's ending."""

    @classmethod
    def parse(cls, event_id: str) -> "LastEvent":
        if not (parts := _EVENT_ID.fullmatch(event_id.strip())):
            raise BadRequestError("INVALID_REQUEST", "Last-Event-ID: it is not an event's id")
        return cls(parts[1], parts[2], None if parts[3] == _LAST else int(parts[3]))


class IdempotencyKeys:
    def __init__(self, database: Database, key: bytes, now: Callable[[], datetime]) -> None:
        self._keys = KeyTable(database, idempotency_keys, key, now)

    async def claim(self, request: Repeatable, wanted: TurnRef) -> TurnRef:
        """`wanted`, unless an earlier request has the key."""
        owner = wanted.scope.principal
        work = {"conversation_id": wanted.scope.conversation, "turn": wanted.turn}
        row = await self._keys.claim(owner, request, work)
        return TurnRef(Scope(owner, row["conversation_id"]), row["turn"])

    async def release(self, request: Repeatable, ref: TurnRef) -> None:
        await self._keys.release(ref.scope.principal, request, {"turn": ref.turn})


_BY_NAME = {kind.event: kind for kind in get_args(Event)}
_PAGES_A_READ = 20
_PREFIX = "axhub:turn:"

# KEYS are the lease, the turn's pages, and the conversation's newest turn, its list of turns and
# the mark of its end. ARGV[1] is the holder. A retry after a broken connection finds its own name
# in the lease, and so succeeds.
_TAKE = """
redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2])
return redis.call('GET', KEYS[1]) == ARGV[1] and 1 or 0
"""
# A turn that has lost its lease writes nothing more. A lease of 0 gives it up.
_APPEND = """
local holder, lease, life, turn, page = unpack(ARGV)
if redis.call('GET', KEYS[1]) ~= holder then return 0 end
if page ~= '' and redis.call('RPUSH', KEYS[2], page) == 1 then
  redis.call('SET', KEYS[3], turn)
  redis.call('SADD', KEYS[4], turn)
end
life = redis.call('GET', KEYS[5]) or life
for at = 2, 4 do redis.call('PEXPIRE', KEYS[at], life + lease) end
if lease == '0' then redis.call('DEL', KEYS[1]) else redis.call('PEXPIRE', KEYS[1], lease) end
return 1
"""
# The mark gives a turn that is still running the same short life for its last pages.
_EXPIRE_SOON = """
local short_life, life = unpack(ARGV)
for _, turn in ipairs(redis.call('SMEMBERS', KEYS[4])) do
  redis.call('PEXPIRE', KEYS[1] .. ':' .. turn, short_life)
end
for at = 3, 4 do redis.call('PEXPIRE', KEYS[at], short_life) end
if redis.call('EXISTS', KEYS[1]) == 1 then redis.call('SET', KEYS[5], short_life, 'PX', life) end
"""
# Without its lease, a turn that is still running stops, and writes no further page.
_FORGET = """
redis.call('DEL', KEYS[2])
if string.find(redis.call('GET', KEYS[1]) or '', ARGV[1], 1, true) == 1 then
  redis.call('DEL', KEYS[1])
end
"""
_READ = """
return {redis.call('GET', KEYS[1]) or '', redis.call('LRANGE', KEYS[2], ARGV[1], ARGV[2])}
"""


@dataclass(frozen=True, slots=True)
class Holder:
    turn: str
    replica: str


@dataclass(frozen=True, slots=True)
class Reading:
    events: list[tuple[int, Event]]
    """Each event with its number. A page that was written twice repeats some events."""
    pages: int
    replica: str | None
    """Where the turn is running, if it is."""


class Journal:
    def __init__(
        self, redis: Redis, ring: KeyRing, vault: Vault, replica: str, limits: Limits
    ) -> None:
        self.replica = replica
        self._redis: Any = redis
        self._ring = ring
        self._vault = vault
        self._lease_ms = round(limits.turn_lease_seconds * 1000)
        self._life_ms = round(limits.turn_replay_seconds * 1000)
        shared = Pipeliner(redis)
        self._take = shared.register_script(_TAKE)
        self._append = shared.register_script(_APPEND)
        self._read = shared.register_script(_READ)
        self._expire_soon = shared.register_script(_EXPIRE_SOON)
        self._forget = shared.register_script(_FORGET)

    async def take(self, ref: TurnRef) -> bool:
        """False if another turn holds the conversation."""
        with fail_closed("turn store"):
            return bool(await self._take(_keys(ref), [self._name(ref), self._lease_ms]))

    async def append(
        self, ref: TurnRef, first: int, events: Sequence[Event], *, release: bool = False
    ) -> bool:
        """Also renews the lease, or gives it up with an ending. False if the lease was lost."""
        keys, page = _keys(ref), b""
        if events:
            page = self._ring.seal("\n".join([str(first), *map(_line, events)]).encode(), keys[1])
        lease = 0 if release or (events and isinstance(events[-1], Ending)) else self._lease_ms
        with fail_closed("turn store"):
            arguments: list[Any] = [self._name(ref), lease, self._life_ms, ref.turn, page]
            return bool(await self._append(keys, arguments))

    async def read(self, ref: TurnRef, from_page: int) -> Reading:
        keys = _keys(ref)
        with fail_closed("turn store"):
            held_by, pages = await self._read(keys, [from_page, from_page + _PAGES_A_READ - 1])
        events: list[tuple[int, Event]] = []
        for sealed in pages:
            first, *lines = (self._ring.open(sealed, keys[1]) or b"0").split(b"\n")
            events += enumerate([await self._event(ref, line) for line in lines], int(first))
        holder = _holder(held_by)
        return Reading(
            events, len(pages), holder.replica if holder and holder.turn == ref.turn else None
        )

    async def holder(self, scope: Scope) -> Holder | None:
        with fail_closed("turn store"):
            return _holder(await self._redis.get(_place(scope)))

    async def held_among(self, scopes: Sequence[Scope]) -> set[str]:
        """The ids of those conversations that have a turn under way."""
        reads = self._redis.pipeline(transaction=False)
        for scope in scopes:
            reads.exists(_place(scope))
        with fail_closed("turn store"):
            held = await reads.execute()
        return {scope.conversation for scope, is_held in zip(scopes, held, strict=True) if is_held}

    async def newest(self, scope: Scope) -> TurnRef | None:
        with fail_closed("turn store"):
            turn = await self._redis.get(f"{_place(scope)}:newest")
        return TurnRef(scope, turn.decode()) if turn else None

    async def expire_soon(self, scope: Scope) -> None:
        """For a conversation that has ended. Those who are reading a turn get time to finish."""
        lives = [min(self._lease_ms, self._life_ms), self._life_ms]
        with fail_closed("turn store"):
            await self._expire_soon(_keys(TurnRef(scope, "")), lives)

    async def forget_holding(self, value_filter: KnownValueFilter) -> None:
        """Drops the events of every turn that holds a value which is being redacted."""
        with fail_closed("turn store"):
            async for found in self._redis.scan_iter(f"{_PREFIX}*", count=1000, _type="list"):
                key, pages = found.decode(), await self._redis.lrange(found, 0, -1)
                said = _said_in(self._ring.open(page, key) or b"" for page in pages)
                if await asyncio.to_thread(hide_known, value_filter, said) != said:
                    place, _, turn = key.rpartition(":")
                    await self._forget([place, key], [turn])

    async def _event(self, ref: TurnRef, line: bytes) -> Event:
        name, _, data = line.partition(b" ")
        if name.decode() != Masks.event:
            event: Event = _BY_NAME[name.decode()].model_validate_json(data)
            return event
        held = await self._vault.pick(ref.scope, json.loads(data), is_activity=False)
        return Masks(own_masks(held))

    def _name(self, ref: TurnRef) -> str:
        return f"{ref.turn} {self.replica}"


def _line(event: Event) -> str:
    # A mask is never stored: it is made again from the vault, for as long as that holds the value.
    data = json.dumps([*event.root]) if isinstance(event, Masks) else event.model_dump_json()
    return f"{event.event} {data}"


def _said_in(pages: Iterable[bytes]) -> JsonObject:
    """A turn's events as one document, with the streamed text in one piece."""
    text, others = [], []
    for name, _, data in (one.partition(b" ") for page in pages for one in page.split(b"\n")[1:]):
        if name.decode() == Delta.event:
            text.append(json.loads(data)["text"])
        else:
            others.append(json.loads(data))
    return {"": ["".join(text), *others]}


def _holder(stored: bytes | None) -> Holder | None:
    return Holder(*stored.decode().split()) if stored else None


def _place(scope: Scope) -> str:
    # The braces keep a conversation's keys on one node of a cluster.
    return f"{_PREFIX}{{{scope.conversation}}}"


def _keys(ref: TurnRef) -> list[str]:
    place = _place(ref.scope)
    return [place, *(f"{place}:{name}" for name in (ref.turn, "newest", "turns", "ended"))]
