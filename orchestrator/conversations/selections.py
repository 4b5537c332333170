"""Masks a word that a person has selected, in what is stored and for as long as they go on."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial

import sqlalchemy as sa

from audit_log.events import Action, AuditEvent
from audit_log.log import AuditLog
from gateway.customers.ledger import CustomerLedger
from gateway.customers.ownership import filing_of
from hub_core.caller import Caller
from hub_core.errors import BadRequestError, ConflictError, TooLargeError
from hub_core.masked import Masked, MaskedJson, masked_json
from orchestrator.conversations.redaction import rewritten
from orchestrator.conversations.store import ConversationStore
from orchestrator.model.interface import Message, UserMessage
from pii_gateway.masking.documents import Field, leaves
from pii_gateway.masking.masker import ConversationMasker
from pii_gateway.masking.selection import words_in
from pii_gateway.masking.service import MaskingService
from pii_gateway.vault.entries import Entries, Origin, Scope
from pii_gateway.vault.keys import CustomerReferences
from pii_gateway.vault.store import Vault
from pii_gateway.vault.words import Word, letters_of

_MOST_WORDS = 500


@dataclass(frozen=True)
class MaskedSelection:
    entries: Entries
    was_sent: bool
    """Whether the conversation had spelled it out, so that the model has read it."""


@dataclass(frozen=True)
class Selections:
    vault: Vault
    masking: MaskingService
    store: ConversationStore
    holder_of: Callable[[Scope], Awaitable[object]]
    """The turn that is under way, if any."""
    references: CustomerReferences
    ledger: CustomerLedger
    audit: AuditLog
    readable_kinds: Collection[str]
    remask_attachments: Callable[[Scope], Awaitable[None]]

    async def mask(
        self, caller: Caller, scope: Scope, selection: str, kind: str | None
    ) -> MaskedSelection:
        """Every step can be repeated, so a request that fails halfway is simply sent again."""
        self._require_hidden_kind(kind)
        chosen = words_in(selection, kind, self.masking.grammar)
        await self._require_idle(scope)
        messages, earlier = await self.store.load(scope), await self.store.words(scope)
        if len(earlier) + len(chosen) > _MOST_WORDS:
            reason = f"A conversation may have at most {_MOST_WORDS} selected words."
            raise TooLargeError("TOO_MANY_SELECTIONS", reason)

        result = await self.masking.run(scope, partial(_select, chosen, messages))
        tokens, found, changes = result.output
        words = {word: earlier.get(word, was_found) for word, was_found in found.items()}
        masked = MaskedSelection({t: result.held[t] for t in tokens}, any(words.values()))
        if words.keys() - earlier.keys():
            event = await self._event(scope, masked)

            async def commit(write: Callable[[sa.Connection], bool]) -> None:
                await self.audit.record_outcome(
                    caller.attribution, lambda db: [event] if write(db) else []
                )

            await self.store.add_words(scope, words, commit)
        await self.vault.keep_words(scope, words)
        is_whole = await self.store.replace(scope, changes)
        await self.remask_attachments(scope)
        # A turn that began meanwhile may have read the history as it was.
        if not is_whole or len(await self.store.load(scope)) != len(messages):
            raise _busy()
        await self._require_idle(scope)
        return masked

    def _require_hidden_kind(self, kind: str | None) -> None:
        if kind not in (None, *(kinds := self.masking.grammar.kinds)):
            raise BadRequestError("INVALID_REQUEST", f"kind: it is one of {', '.join(kinds)}")
        if kind in self.readable_kinds:
            reason = "This hub's model reads values of that kind whole. Choose another kind."
            raise BadRequestError("KIND_IS_READABLE", reason)

    async def _require_idle(self, scope: Scope) -> None:
        if await self.holder_of(scope):
            raise _busy()

    async def _event(self, scope: Scope, masked: MaskedSelection) -> AuditEvent:
        conversation, entries = scope.conversation, masked.entries
        known = await self.ledger.read(conversation, entries.keys())
        subjects, items = filing_of(conversation, entries.values(), known, self.references)
        return AuditEvent(
            action=Action.WORD_MASKED,
            conversation_id=conversation,
            tokens=tuple(entries),
            subjects=subjects or None,
            items=items or None,
            facts=masked_json(alreadyRead=masked.was_sent),
        )


def _busy() -> ConflictError:
    reason = "This conversation has a turn under way. Select the word again once it has ended."
    return ConflictError("CONVERSATION_BUSY", reason)


def _select(
    chosen: Sequence[tuple[str, str]], messages: Sequence[Message], masker: ConversationMasker
) -> tuple[list[Masked], dict[Word, bool], dict[int, tuple[Message, Message]]]:
    """The tokens, whether the messages held each word, and each changed message old and new."""
    words = {masker.selected.add(kind, text): text for kind, text in chosen}
    # Selecting vouches for nothing: a word is trusted only where it turns out to have been typed.
    tokens = [masker.value(word.kind, text, Origin.TEXT) for word, text in words.items()]
    spotter, changes = _Spotter(masker), {}
    for at, message in enumerate(messages):
        rewritten(message, spotter)
        if (changed := rewritten(_with_origins(message, masker), masker)) != message:
            changes[at] = (message, changed)
    return tokens, {word: letters_of(text) in spotter.seen for word, text in words.items()}, changes


def _with_origins(message: Message, masker: ConversationMasker) -> Message:
    """What the user typed stays theirs to use in a tool, now that it is a token."""
    if not isinstance(message, UserMessage) or message.about_calls:
        return message
    return message.model_copy(update={"content": masker.known_only(message.content, Origin.USER)})


class _Spotter:
    """A `KnownValueFilter` that changes nothing, and notes which selected words it meets."""

    def __init__(self, masker: ConversationMasker) -> None:
        self.seen: set[str] = set()
        self._masker = masker

    def known_only(self, text: Masked) -> Masked:
        self._search(text)
        return text

    def known_in(self, document: MaskedJson) -> MaskedJson:
        for leaf in leaves(document, Field.of({})):
            self._search(str(leaf.value))
        return document

    def _search(self, text: str) -> None:
        found = self._masker.selected.find(text, self._masker.grammar)
        self.seen.update(letters_of(text[span.start : span.end]) for span in found)
