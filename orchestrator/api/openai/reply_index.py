"""Finds the conversation that a client's history came from, though the client names none.

Each reply is remembered under keyed digests of the messages that led to it. If two conversations
with different values look the same from outside, neither is matched. A reply with calls for the
client is remembered under their ids, which no other reply has.
"""

import asyncio
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from redis.asyncio import Redis

from hub_core.limits import Limits
from hub_core.stores.pipelining import Pipeliner
from hub_core.stores.redis import fail_closed
from hub_core.wire import WireModel
from orchestrator.api.client_history import ClientEntry
from orchestrator.conversations.hand_backs import is_from_the_hub
from orchestrator.turn.journal import TurnRef
from pii_gateway.vault.entries import Entries
from pii_gateway.vault.keys import KeyRing, keyed_digest

_MAX_DIGESTS = 400
_REPLIES_TRIED = 4
_TOKENS_TRIED = 50
_REQUESTS_TRIED = 50
_MOST_LOOKALIKES = 32
_MOST_VALUES_COMPARED = 256

# A key that has filled up is left to expire, and meanwhile matches nothing.
_REMEMBER = f"""
if redis.call('HLEN', KEYS[1]) > {_MOST_LOOKALIKES} then return end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
redis.call('PEXPIRE', KEYS[1], ARGV[3])
"""
_NOTE_BEGUN = "redis.call('SADD', KEYS[1], ARGV[1]) redis.call('PEXPIRE', KEYS[1], ARGV[2])"


class IndexedReply(WireModel):
    conversation: str
    trail: tuple[str, ...]
    """A digest of each of the client's messages, ending with the reply."""
    turns: tuple[str | None, ...]
    """For each digest in `trail`, the turn that wrote that message, if the hub did."""
    shown: tuple[str, ...] = ()
    """Every token that a reply has held."""
    values: str = ""
    """A digest of the conversation's values. Empty while it has none and has called no tool."""


@dataclass(frozen=True)
class Match:
    reply: IndexedReply
    turns: dict[int, str]
    """The hub's turn behind each reply, by the reply's place among the client's messages."""
    place: int
    """Of `reply`."""


class ReplyIndex:
    def __init__(self, redis: Redis, ring: KeyRing, key: bytes, limits: Limits) -> None:
        self._redis: Any = redis
        self._ring = ring
        self._key = key
        self._life_ms = round(limits.pii_max_age_seconds * 1000)
        self._attempt_ms = round(limits.turn_replay_seconds * 1000)
        shared = Pipeliner(redis)
        self._remember = shared.register_script(_REMEMBER)
        self._note_begun = shared.register_script(_NOTE_BEGUN)

    def digests(self, entries: Sequence[ClientEntry]) -> list[str]:
        return [self._digest(*_lasting_parts(one))[:16] for one in entries]

    def digest_of(self, conversation: str, held: Entries, shown: Sequence[str]) -> str:
        """Two replies may read alike, and yet have shown different ones of the same values.

        A conversation with very many values counts as unlike every other.
        """

        def value(token: str) -> str:
            return f"{entry.kind} {entry.value}" if (entry := held.get(token)) else ""

        is_large = len(held) > _MOST_VALUES_COMPARED
        values = [conversation] if is_large else sorted(map(value, held))
        return self._digest(*values, *map(value, shown))

    async def remember(
        self, asker: str, reply: IndexedReply, tokens: Sequence[str], call_ids: Sequence[str] = ()
    ) -> None:
        """`tokens` are those that the client has been given as they are."""
        last = {"trail": reply.trail[-_MAX_DIGESTS:], "turns": reply.turns[-_MAX_DIGESTS:]}
        plain = reply.model_copy(update=last).model_dump_json().encode()
        lookalike = self._digest(reply.values, *reply.trail)
        by_call = [self._place(asker, "call", call_id) for call_id in call_ids]
        writes = [
            self._remember([place], [lookalike, self._ring.seal(plain, place), self._life_ms])
            for place in by_call or self._places(asker, reply.trail)
        ]
        # As scripts side by side, these would each open a connection to a cluster.
        pointers = self._redis.pipeline(transaction=False)
        for token in set(tokens):
            pointers.set(self._place(asker, token), reply.conversation, px=self._life_ms)
        with fail_closed("turn store"):
            await asyncio.gather(*writes, pointers.execute())

    async def find(
        self, asker: str, entries: Sequence[ClientEntry], digests: list[str]
    ) -> Match | None:
        replies = [at for at, one in enumerate(entries) if one.role == "assistant"]
        is_unclear = False
        for at in reversed(replies[-_REPLIES_TRIED:]):
            trail = digests[: at + 1]
            if ids := _hub_call_ids(entries[at]):
                fitting = await self._read(self._place(asker, "call", ids[0]))
            else:
                fitting = await self._fitting(asker, trail) if at and not is_unclear else []
            if not ids and len({reply.values for reply in fitting}) > 1:
                is_unclear = True
            elif fitting:
                return Match(fitting[0], _unedited_turns(fitting[0], trail), at)
        return None

    async def note_continued(self, asker: str, request: str, ref: TurnRef) -> None:
        place, turn = self._place(asker, "results", request), f"{ref.scope.conversation} {ref.turn}"
        with fail_closed("turn store"):
            await self._redis.set(place, turn, px=self._attempt_ms)

    async def continued(self, asker: str, request: str) -> list[str]:
        """The conversation and the turn that have answered these very results, if any have."""
        with fail_closed("turn store"):
            found: bytes | None = await self._redis.get(self._place(asker, "results", request))
        return (found or b"").decode().split()

    async def note_begun(self, asker: str, entries: Sequence[ClientEntry], turn: str) -> None:
        """Noted at the start, since a turn that is lost with its hub cannot say so afterwards."""
        with fail_closed("turn store"):
            await self._note_begun([self._begun_place(asker, entries)], [turn, self._life_ms])

    async def note_answered(self, asker: str, entries: Sequence[ClientEntry], turn: str) -> None:
        with fail_closed("turn store"):
            await self._redis.srem(self._begun_place(asker, entries), turn)

    async def unanswered(
        self, asker: str, entries: Sequence[ClientEntry], match: Match | None
    ) -> dict[int, set[str]]:
        """By the place of each earlier request with no indexed reply: its turns that broke off."""
        replies = match.turns if match else {}
        places = [
            at
            for at, (one, following) in enumerate(pairwise(entries))
            if one.role == "user" and at + 1 not in replies and not following.calls
        ][-_REQUESTS_TRIED:]
        reads = self._redis.pipeline(transaction=False)
        for at in places:
            reads.smembers(self._begun_place(asker, entries[: at + 1]))
        with fail_closed("turn store"):
            begun = zip(places, await reads.execute(), strict=True)
        return {at: {turn.decode() for turn in turns} for at, turns in begun if turns}

    async def conversation_of(self, asker: str, tokens: Sequence[str]) -> str | None:
        """The conversation of the first of these tokens that a reply has held."""
        reads = self._redis.pipeline(transaction=False)
        for token in list(dict.fromkeys(tokens))[:_TOKENS_TRIED]:
            reads.get(self._place(asker, token))
        with fail_closed("turn store"):
            return next((found.decode() for found in await reads.execute() if found), None)

    async def key_of_attempt(self, owner: str, request: str, *, is_retry: bool) -> str:
        """An idempotency key that a retry shares with the newest first attempt at its request."""
        place, key = self._place(owner, "attempt", request), secrets.token_hex(16)
        with fail_closed("turn store"):
            if await self._redis.set(place, key, px=self._attempt_ms, nx=is_retry):
                return key
            earlier = await self._redis.get(place)
        return earlier.decode() if earlier else key

    async def forget_attempt(self, owner: str, request: str) -> None:
        with fail_closed("turn store"):
            await self._redis.delete(self._place(owner, "attempt", request))

    async def _fitting(self, asker: str, digests: list[str]) -> list[IndexedReply]:
        for place in self._places(asker, digests):
            replies = await self._read(place)
            if fitting := [reply for reply in replies if _end_alike(reply.trail, digests)]:
                return fitting
        return []

    async def _read(self, place: str) -> list[IndexedReply]:
        with fail_closed("turn store"):
            stored = await self._redis.hvals(place)
        replies = []
        for sealed in stored if len(stored) <= _MOST_LOOKALIKES else ():
            with suppress(ValueError):
                replies.append(
                    IndexedReply.model_validate_json(self._ring.open(sealed, place) or "")
                )
        return replies

    def _places(self, asker: str, digests: Sequence[str]) -> list[str]:
        """By the whole history, and by its last exchange, for a client that drops old messages."""
        return [self._place(asker, "whole", *digests), self._place(asker, "last", *digests[-2:])]

    def _begun_place(self, asker: str, entries: Sequence[ClientEntry]) -> str:
        return self._place(asker, "begun", *self.digests(entries[-2:]))

    def _place(self, *parts: str) -> str:
        return f"axhub:recall:{self._digest(*parts)}"

    def _digest(self, *parts: str) -> str:
        return keyed_digest(self._key, "recall", *parts)[:16].hex()


def _hub_call_ids(entry: ClientEntry) -> list[str]:
    return sorted(call.id for call in entry.calls if is_from_the_hub(call.id))


def _lasting_parts(entry: ClientEntry) -> list[str]:
    """Clients trim and re-wrap what they send back, and may drop the text beside a call."""
    if ids := _hub_call_ids(entry):
        return ids
    ids = [entry.call_id] if entry.call_id else [call.id for call in entry.calls]
    return [entry.role, "".join(entry.text.split()), *ids, *(one.digest for one in entry.files)]


def _unedited_turns(reply: IndexedReply, digests: Sequence[str]) -> dict[int, str]:
    """From the reply backwards, as far as each reply and the message before it are the same."""
    places = range(len(digests) - 1, -1, -1)
    turns: dict[int, str] = {}
    for at, digest, turn in zip(places, reversed(reply.trail), reversed(reply.turns), strict=False):
        if digest != digests[at]:
            turns.pop(at + 1, None)
            break
        if turn:
            turns[at] = turn
    return turns


def _end_alike(one: Sequence[str], other: Sequence[str]) -> bool:
    return all(a == b for a, b in zip(reversed(one), reversed(other), strict=False))
