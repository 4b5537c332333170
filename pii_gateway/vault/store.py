"""Keeps each conversation's values in Redis, encrypted and for a short time."""

import asyncio
import hmac
import secrets
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from redis.asyncio import Redis

from hub_core.errors import StoreFullError
from hub_core.limits import Limits
from hub_core.stores.redis import fail_closed
from pii_gateway.detection.values import identity
from pii_gateway.vault import scripts
from pii_gateway.vault.contents import Contents, Row
from pii_gateway.vault.entries import Entries, Entry, Scope
from pii_gateway.vault.keys import KeyRing, TokenDigests, keyed_digest, token_suffix
from pii_gateway.vault.log import ValueLog, no_such_conversation, too_many_values
from pii_gateway.vault.words import SelectedWords, Word

__all__ = ["Vault", "no_such_conversation", "too_many_values"]

_RANDOM_ID_CHARS = 20
_OWNER_TAG_BYTES = 6
_REMEMBERED_PLACES = 4096
# A value's end is rounded down to one of this many steps of its life, a minute by default. The
# values of one step share a key, so renewing a conversation costs the same however many it holds.
_STEPS_OF_A_LIFE = 120


class Vault:
    def __init__(
        self,
        redis: Redis,
        ring: KeyRing,
        token_key: bytes,
        limits: Limits,
        has_ended: Callable[[Scope], Awaitable[bool]],
        words_of: Callable[[Scope], Awaitable[Collection[Word]]],
        clock: Callable[[], float] = time.time,
    ) -> None:
        """`has_ended` and `words_of` ask the database, once Redis has forgotten a conversation."""
        self._has_ended = has_ended
        self._words_of = words_of
        self._ring = ring
        self._token_key = token_key
        self._idle_ms = round(limits.pii_ttl_seconds * 1000)
        self._max_age_ms = round(limits.pii_max_age_seconds * 1000)
        self._listed_ms = self._max_age_ms + round(limits.approval_seconds * 1000)
        self._clock = clock
        self._place = lru_cache(_REMEMBERED_PLACES)(self._place_of)
        self._token_digests = lru_cache(_REMEMBERED_PLACES)(partial(TokenDigests, token_key))
        self._redis: Any = redis
        self._log = ValueLog(redis, ring, limits, self._now_ms)
        self._list = redis.register_script(scripts.LIST)

    def scope(self, principal: str, conversation: str | None = None) -> Scope:
        """Opens the principal's conversation, or a new one. Anyone else's does not exist.

        An id ends in a keyed tag of its owner, so checking it needs no look-up.
        """
        start = secrets.token_hex(_RANDOM_ID_CHARS // 2) if conversation is None else conversation
        own = self._own_id(principal, start)
        if conversation is not None and not hmac.compare_digest(
            conversation.encode(), own.encode()
        ):
            raise no_such_conversation()
        return Scope(principal, own, is_new=conversation is None)

    def named_scope(self, principal: str, name: str) -> Scope:
        """The principal's conversation for a name that they chose. Its id hides the name."""
        start = keyed_digest(self._token_key, "named", principal, name).hex()
        return Scope(principal, self._own_id(principal, start))

    def _own_id(self, principal: str, start: str) -> str:
        start = start[:_RANDOM_ID_CHARS]
        tag = keyed_digest(self._token_key, "owner", principal, start)[:_OWNER_TAG_BYTES]
        return start + tag.hex()

    def token_for(self, scope: Scope, kind: str, value: str, held: Entries) -> str:
        """The value's token. If another value has taken it, the next in the value's sequence."""
        same = identity(kind, value)
        digests, attempt = self._token_digests(scope.principal, scope.conversation), 0
        while True:
            token = f"{kind}_{token_suffix(digests.of(kind, same, attempt))}"
            entry = held.get(token)
            if entry is None or entry.value == value or identity(kind, entry.value) == same:
                return token
            attempt += 1

    async def load(self, scope: Scope, *, is_activity: bool = True) -> Entries:
        contents, _ = await self.load_with_words(scope, is_activity=is_activity)
        return contents.held

    async def load_with_words(
        self, scope: Scope, *, is_activity: bool = True
    ) -> tuple[Contents, SelectedWords]:
        """The conversation's values, and the words that its owner has selected for masking."""
        if found := await self._log.read(self._place(scope), is_activity=is_activity):
            return found[0], self.selected(scope, map(Word.parse, found[1]))
        return Contents(), self.selected(scope, () if scope.is_new else await self._recall(scope))

    async def pick(
        self, scope: Scope, tokens: Collection[str], *, is_activity: bool = True
    ) -> dict[str, Entry]:
        """Those of these values that the conversation holds, without reading all the others."""
        return await self._log.pick(self._place(scope), tokens, is_activity=is_activity)

    def selected(self, scope: Scope, words: Iterable[Word]) -> SelectedWords:
        return SelectedWords(partial(self._digest, scope, "word"), words)

    async def keep_words(self, scope: Scope, words: Collection[Word]) -> None:
        """The database must have them first, since Redis keeps them only beside the values."""
        if words:
            await self._log.keep_words(self._place(scope), map(str, words))

    async def _recall(self, scope: Scope) -> Collection[Word]:
        """The selected words of a conversation that Redis does not know. Raises if it has ended."""
        if await self._has_ended(scope):
            raise no_such_conversation()
        words = await self._words_of(scope)
        if words:
            # No `:open` key is set, since it would vouch that Redis knows the words.
            await self.keep_words(scope, words)
            return words
        # If the conversation ends meanwhile, its `:ended` key outlives this `:open` key.
        life = min(self._idle_ms, self._max_age_ms)
        # The `:open` key only saves a database look-up, so a full Redis need not stop a read.
        with suppress(StoreFullError), fail_closed("vault"):
            await self._redis.set(f"{self._place(scope)}:open", 1, px=life)
        return ()

    async def shortest_life_ms(self, scope: Scope, tokens: Iterable[str]) -> int | None:
        """How long until the first of these expires, if nothing renews it."""
        lives = (await self.load_with_words(scope, is_activity=False))[0].lives
        found = {lives.get(token) for token in tokens}
        if None in found:
            return 0
        place, asking = self._place(scope), self._redis.pipeline(transaction=False)
        for life in found:
            asking.pttl(f"{place}:{life.batch}")
        with fail_closed("vault"):
            return min((max(0, left) for left in await asking.execute()), default=None)

    async def locate(self, scopes: Sequence[Scope], tokens: set[str]) -> dict[Scope, set[str]]:
        """Which of these tokens each conversation lists. A token that two list is left out."""
        listed = await asyncio.gather(*(self._log.listed(self._place(s), tokens) for s in scopes))
        holders, found = defaultdict(list), defaultdict(set)
        for scope, members in zip(scopes, listed, strict=True):
            for token in members:
                holders[token].append(scope)
        for token, (scope, *others) in holders.items():
            if not others:
                found[scope].add(token)
        return dict(found)

    async def store(
        self,
        scope: Scope,
        entries: Collection[Entry],
        seen: Contents | None = None,
        words: Iterable[Word] = (),
    ) -> Contents:
        """Adds the entries' sightings, all or none. `seen` is what the caller has just loaded.

        Redis may have lost the words since then, and must not hold values without them.
        """
        if seen is None:
            seen, selected = await self.load_with_words(scope)
            words = selected.words.values()
        now, step = self._now_ms(), max(1, self._max_age_ms // _STEPS_OF_A_LIFE)
        until = (now + self._max_age_ms) // step * step

        def plan(contents: Contents) -> list[Row]:
            return contents.rows_to_store(entries, now, until)

        return await self._log.write(self._place(scope), seen, plan, len(entries), map(str, words))

    async def hold(
        self, scope: Scope, name: str, document: bytes, tokens: Collection[str], seconds: float
    ) -> None:
        """Keeps a document, and these tokens, for this long however idle the conversation is."""
        place, now, life = self._place(scope), self._now_ms(), round(seconds * 1000)
        # This load starts the idle time again, which by default outlasts an approval.
        seen, selected = await self.load_with_words(scope)

        def plan(contents: Contents) -> list[Row]:
            return contents.rows_to_hold(tokens, now + life, now + self._idle_ms)

        await self._log.write(place, seen, plan, len(tokens), map(str, selected.words.values()))
        await self._log.keep_document(
            place, name, self._ring.seal(document, f"{place}:{name}"), life
        )

    async def held_document(self, scope: Scope, name: str) -> bytes | None:
        key = f"{self._place(scope)}:{name}"
        with fail_closed("vault"):
            sealed = await self._redis.hget(key, "document")
        return self._ring.open(sealed, key) if sealed else None

    async def discard_document(self, scope: Scope, name: str) -> None:
        with fail_closed("vault"):
            await self._redis.delete(f"{self._place(scope)}:{name}")

    async def erase(self, scope: Scope) -> None:
        """Erases every value, and refuses those that a turn still under way would add."""
        await self._log.erase(self._place(scope), self._max_age_ms)

    async def enlist(self, scope: Scope) -> None:
        """Lists a conversation that no other store knows, for as long as it can hold a value."""
        arguments: list[int | str] = [self._now_ms(), self._listed_ms, scope.conversation]
        with fail_closed("vault"):
            await self._list([self._list_of(scope.principal)], arguments)

    async def listed(self, principal: str) -> list[str]:
        """The most recently enlisted comes last."""
        with fail_closed("vault"):
            return [
                one.decode() for one in await self._redis.zrange(self._list_of(principal), 0, -1)
            ]

    async def delist(self, principal: str, conversations: list[str]) -> None:
        if conversations:
            with fail_closed("vault"):
                await self._redis.zrem(self._list_of(principal), *conversations)

    def _list_of(self, principal: str) -> str:
        return f"axhub:scopes:{keyed_digest(self._token_key, 'list', principal)[:16].hex()}"

    def _digest(self, scope: Scope, *parts: str | int) -> bytes:
        return keyed_digest(self._token_key, scope.principal, scope.conversation, *parts)

    def _place_of(self, scope: Scope) -> str:
        # The braces keep a conversation's keys on one node of a cluster.
        return f"axhub:vault:{{{self._digest(scope, 'place')[:16].hex()}}}"

    def _now_ms(self) -> int:
        return round(self._clock() * 1000)
