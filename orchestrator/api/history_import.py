"""Turns a client's history into ours: stored turns where it repeats them, and the rest scanned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from audit_log.events import Action, AuditEvent
from hub_core.bounded_json import parse_json
from hub_core.errors import BadRequestError
from hub_core.masked import Masked, MaskedJson, masked
from orchestrator.api.client_history import ClientEntry, Transcript
from orchestrator.attachments.inline import File
from orchestrator.conversations.attachments import Attachment
from orchestrator.conversations.hand_backs import (
    awaits_client,
    client_id_of,
    is_from_the_hub,
    up_to_hand_back,
)
from orchestrator.conversations.history import NOT_FINISHED, last_said, reason_of
from orchestrator.model.documents import with_documents
from orchestrator.model.interface import (
    AssistantMessage,
    CallRecord,
    Message,
    ToolMessage,
    UserMessage,
)
from orchestrator.model.reply import new_call_id
from orchestrator.turn.context import TurnContext
from pii_gateway.masking.documents import Field, rewrite, unescaped
from pii_gateway.masking.masker import ConversationMasker
from pii_gateway.masking.shown_masks import ShownMasks
from pii_gateway.vault.entries import Origin

# Providers want a user's message first.
_OPENING = UserMessage(content=masked("(The conversation begins.)"))
_NO_SCHEMA = Field.of({})
_MOST_SET_ASIDE = 8
_FORGOTTEN = masked(
    "[Notice from the hub: the calls that you made to the hub's tools for this request are no "
    "longer shown, and may have taken effect. Repeat none that changes anything unless the user "
    "asks again.]"
)


@dataclass
class HistoryImport:
    transcript: Transcript
    masks: ShownMasks
    max_json_depth: int
    turns: Mapping[int, str]
    """The hub's turn behind each reply that was recalled, by its place in the transcript."""
    copied_from: Sequence[Message] | None = None
    """Where those turns are stored, if not in this conversation. Then they hold no token."""
    unanswered: Mapping[int, set[str]] = field(default_factory=dict)
    """The hub's turns that broke off, by the place of the message that began them."""
    going_on: str | None = None
    """For a history that ends in results: the turn that its last user's message began."""
    past: Sequence[Message] = ()
    """Stored messages that the transcript goes on from. If they end in calls for the client, it
    begins with those calls and their results."""
    _open_calls: list[tuple[str, str]] = field(default_factory=list, repr=False)
    """For each call without a result yet: the client's id, which may repeat, and the hub's."""
    _newly_answered: set[str] = field(default_factory=set)
    _is_forgotten: bool = False
    _attachments: dict[tuple[File, ...], list[Attachment]] = field(default_factory=dict, repr=False)

    async def prepare(self, context: TurnContext) -> None:
        transcript, history = self.transcript, context.history
        if not (transcript.earlier or transcript.instructions or history.messages):
            return
        stored = _by_turn(self.copied_from or history.messages)
        await self._take_files(context)

        def mask_all(masker: ConversationMasker) -> tuple[Masked, list[Message]]:
            context.mark_applied(masker.before)
            instructions = self._prose(masker, transcript.instructions)
            return instructions, self._messages(masker, stored, context)

        imported = await context.mask(mask_all)
        context.instructions, messages = imported.output
        if self._is_forgotten:
            context.instructions = masked("{}\n\n{}", context.instructions, _FORGOTTEN).lstrip()
        history.replace_all(messages, _still_waiting(_by_turn(history.messages), messages))
        if learnt := context.unapplied(imported.held):
            # A value that one message gave away may stand unnoticed in one that came before it.
            await context.apply_to_history(learnt, in_any_spelling=True)
        for said in history.messages:
            if isinstance(said, ToolMessage) and said.client_call_id in self._newly_answered:
                await context.record(_audited(said, context))

    async def _take_files(self, context: TurnContext) -> None:
        """The client sends each again with every request. The service reads only the new ones."""
        service, scope = context.attachments, context.scope
        for files in dict.fromkeys(one.files for one in self.transcript.earlier if one.files):
            found = await service.gather(context.caller, scope, files)
            self._attachments[files] = await service.sending(scope, found)
            await service.store.mark_sent(scope, [a.attachment_id for a in found if not a.is_sent])

    def _messages(
        self, masker: ConversationMasker, stored: Mapping[str, list[Message]], context: TurnContext
    ) -> list[Message]:
        earlier, first = self.transcript.earlier, 0
        if earlier and {call.id for call in earlier[0].calls} & {*map(client_id_of, self.past)}:
            first = 1 + len(earlier[0].calls)
        results = {one.call_id: one.text for one in earlier[1:first]}
        messages = self._with_results(masker, self.past, results, context)
        rest = range(first, len(earlier))
        starts = [at for at in rest if earlier[at].role == "user" or at == first]
        for places in pairwise([*starts, len(earlier)]):
            self._add_exchange(masker, range(*places), stored, messages, context)
        messages = [m for m in messages if isinstance(m, ToolMessage) or _says_something(m)]
        return [_OPENING, *messages] if messages and messages[0].role != "user" else messages

    def _add_exchange(
        self,
        masker: ConversationMasker,
        places: range,
        stored: Mapping[str, list[Message]],
        messages: list[Message],
        context: TurnContext,
    ) -> None:
        """Adds a user's message and all that follows it, up to the next one."""
        earlier, at = self.transcript.earlier, places.start
        turn, replies, end = self._recalled(masker, places, stored, context)
        if places.stop == len(earlier) and self.transcript.message is None:
            self._is_forgotten = not replies and is_from_the_hub(earlier[-1].call_id)
            turn = turn or self.going_on or context.id
        if at in self.unanswered:
            turn = next((turn for turn in self.unanswered[at] if turn in stored), None)
            replies = stored[turn][1:] if turn else [self._unfinished(masker, at + 1)]
            end = at + 1 + any(one.role == "assistant" for one in earlier[at + 1 : at + 2])
        asked = stored[turn][0] if turn and turn in stored else None
        if earlier[at].role != "user":
            # The client has dropped the message that began this turn.
            messages += [asked] if asked and replies else []
        elif asked and _is_held(asked, masker) and (at + 1 in self.turns or at in self.unanswered):
            messages.append(asked)
        else:
            scanned = self._scanned(masker, earlier[at], messages, context)
            messages.append(scanned.model_copy(update={"turn": turn}))
        messages += replies
        for entry in earlier[end : places.stop]:
            messages.append(self._scanned(masker, entry, messages, context))

    def _recalled(
        self,
        masker: ConversationMasker,
        places: range,
        stored: Mapping[str, list[Message]],
        context: TurnContext,
    ) -> tuple[str | None, list[Message], int]:
        """The stored turn behind an exchange, its replies, and the first place not among them."""
        earlier = self.transcript.earlier
        has_user = earlier[places.start].role == "user"
        for at in reversed(places):
            if not (ids := {call.id for call in earlier[at].calls}):
                if has_user and (replied := self.turns.get(at, "")) in stored:
                    return replied, stored[replied][1:], at + 1
            elif turn := next((t for t in stored if ids <= {*map(client_id_of, stored[t])}), None):
                end = at + 1 + len(earlier[at].calls)
                # Results between two recalled replies are as they were, and need no new scan.
                unchanged = range(min(self.turns, default=0), max(self.turns, default=0))
                results = {
                    earlier[place].call_id: earlier[place].text
                    for place in range(places.start, end)
                    if earlier[place].role == "tool" and place not in unchanged
                }
                replies = up_to_hand_back(stored[turn][1:], ids)
                return turn, self._with_results(masker, replies, results, context), end
        return None, [], places.start + has_user

    def _with_results(
        self,
        masker: ConversationMasker,
        messages: Sequence[Message],
        results: Mapping[str, str],
        context: TurnContext,
    ) -> list[Message]:
        """Puts in the client's results, which are by the ids that it was given."""
        answered: list[Message] = []
        for said in messages:
            call_id = client_id_of(said) or ""
            if not (isinstance(said, ToolMessage) and call_id in results):
                answered.append(said)
                continue
            result = self._document(masker, results[call_id], self.max_json_depth)
            subjects = context.subjects_in(str(result), masker.held)
            if result == said.result:
                answered.append(said)
                continue
            news = {"result": result, "error": None, "subjects": subjects}
            answered.append(said.model_copy(update=news))
            self._newly_answered.add(call_id)
        return answered

    def _unfinished(self, masker: ConversationMasker, at: int) -> Message:
        """For a turn that is not stored here: as much of its reply as the client has kept."""
        kept = (one.text for one in self.transcript.earlier[at : at + 1] if one.role == "assistant")
        content = self._prose(masker, next(kept, ""))
        return AssistantMessage(content=content, unfinished=NOT_FINISHED)

    def _scanned(
        self,
        masker: ConversationMasker,
        entry: ClientEntry,
        before: list[Message],
        context: TurnContext,
    ) -> Message:
        depth = self.max_json_depth
        if entry.role == "tool":
            result = self._document(masker, entry.text, depth)
            answered = next(ids for ids in self._open_calls if ids[0] == entry.call_id)
            self._open_calls.remove(answered)
            return ToolMessage(call_id=answered[1], result=result)
        if entry.role == "assistant":
            self._open_calls = [(call.id, new_call_id()) for call in entry.calls]
            calls = tuple(
                CallRecord(
                    id=call_id,
                    alias=self._prose(masker, call.name),
                    arguments=self._document(masker, call.arguments, depth),
                )
                for call, (_, call_id) in zip(entry.calls, self._open_calls, strict=True)
            )
            return AssistantMessage(content=self._prose(masker, entry.text), calls=calls)
        question, last = (last_said(before, role) for role in (AssistantMessage, UserMessage))
        typed = masker.typed(self.masks.to_tokens(entry.text), question, last)
        attached = context.attachments.openings(self._attachments.get(entry.files, ()), masker)
        subjects = context.subjects_in(with_documents(typed, attached), masker.held)
        return UserMessage(content=typed, attachments=attached, subjects=subjects)

    def _prose(self, masker: ConversationMasker, text: str) -> Masked:
        return masker.prose(self._plain(text))

    def _document(self, masker: ConversationMasker, text: str, depth: int) -> MaskedJson:
        document: Any
        try:
            document = parse_json(text, depth)
        except BadRequestError:
            document = text
        if not isinstance(document, dict):
            document = {"text": document} if text.strip() else {}
        plain = rewrite(
            document,
            _NO_SCHEMA,
            lambda leaf: self._plain(leaf.value) if isinstance(leaf.value, str) else leaf.value,
        )
        return masker.document(plain, _NO_SCHEMA, Origin.TEXT, Origin.TEXT)

    def _plain(self, text: str) -> str:
        return self.masks.to_tokens_or_unknown(unescaped(text))


def _by_turn(messages: Sequence[Message]) -> dict[str, list[Message]]:
    """The turns that came to an ending, each from its user's message on."""
    turns: dict[str, list[Message]] = {}
    current: list[Message] = []
    for message in messages:
        if isinstance(message, UserMessage) and not message.about_calls:
            current = turns[message.turn or ""] = []
        current.append(message)
    return {turn: said for turn, said in turns.items() if turn and len(said) > 1}


def _still_waiting(stored: Mapping[str, list[Message]], kept: Sequence[Message]) -> list[Message]:
    """Stored turns that the new history lacks, if a client has yet to answer a call in one.

    An agent's tool may itself ask the hub about a token, and so come to the same conversation.
    """
    own = {said.turn for said in kept if isinstance(said, UserMessage)}
    others = [said for turn, said in stored.items() if turn not in own]
    while others and not any(map(awaits_client, others[-1])):
        others.pop()
    return [said for turn in others[-_MOST_SET_ASIDE:] for said in turn]


def _audited(answer: ToolMessage, context: TurnContext) -> AuditEvent:
    return AuditEvent(
        action=Action.CLIENT_TOOL_RESULT,
        call_id=answer.call_id,
        data=answer.result,
        subjects=answer.subjects or None,
        items=context.items_in(str(answer.result)),
    )


def _is_held(message: Message, masker: ConversationMasker) -> bool:
    """Whether the vault still holds the message's values. If not, a new scan restores them."""
    if not isinstance(message, UserMessage):
        return False
    return all(token in masker.held for token in masker.grammar.find(message.content))


def _says_something(message: UserMessage | AssistantMessage) -> bool:
    more = message.calls if isinstance(message, AssistantMessage) else message.attachments
    return bool(message.content.strip() or more or reason_of(message))
