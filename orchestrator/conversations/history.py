"""One conversation's messages during a turn, kept valid for any provider."""

import copy
from collections.abc import Awaitable, Callable, Sequence
from itertools import takewhile, zip_longest

from hub_core.masked import Masked, Problem, joined, masked, problem
from orchestrator.conversations.redaction import rewritten
from orchestrator.conversations.store import Commit, ConversationStore
from orchestrator.model.documents import attached_to, with_documents
from orchestrator.model.interface import AssistantMessage, Message, ToolMessage, UserMessage
from orchestrator.model.memo import Memo
from pii_gateway.masking.masker import ConversationMasker
from pii_gateway.vault.entries import Scope

NOT_FINISHED = problem("NOT_FINISHED", "The turn ended early, and no reason was stored.")

# Looking for each of more values than this costs more than masking every message again.
_MOST_VALUES_SOUGHT = 100

_NOTICE = masked(
    "[Notice from the hub: this answer was stopped or failed before its end. The request is "
    "closed: do not act on it unless the user asks for it again.]"
)


def reason_of(message: Message) -> Problem | None:
    return message.unfinished if isinstance(message, AssistantMessage) else None


def missing_ending(turn: Sequence[Message]) -> AssistantMessage | None:
    """What closes these messages, if they end in neither an answer nor a wait for someone else."""
    if not turn or (isinstance(last := turn[-1], AssistantMessage) and not last.calls):
        return None
    if any(result.approval_id or result.client_call_id for result in _last_results(turn)):
        return None
    traced = (said.trace_id for said in reversed(turn) if not isinstance(said, ToolMessage))
    trace_id = next(traced, None)
    return AssistantMessage(content=masked(""), unfinished=NOT_FINISHED, trace_id=trace_id)


def with_endings(messages: Sequence[Message]) -> list[Message]:
    """Closes each earlier turn that has no ending, as release 0.1.0 stored none."""
    closed: list[Message] = []
    turn: list[Message] = []
    for said in messages:
        if isinstance(said, UserMessage):
            # A message from a client's own history has no trace id, and was no turn of the hub's.
            ending = missing_ending(turn)
            if ending and ending.trace_id and not any(map(_was_decided, _last_results(turn))):
                closed.append(ending)
            turn = []
        turn.append(said)
        closed.append(said)
    return closed


def as_the_model_reads(messages: Sequence[Message]) -> list[Message]:
    """An unfinished answer is left out if it was tried again, and else says that it stopped."""
    closed, readable = with_endings(messages), []
    for said, following in zip_longest(closed, closed[1:]):
        if not (isinstance(said, AssistantMessage) and said.unfinished):
            readable.append(said)
        elif isinstance(following, UserMessage):
            content = masked("{}\n\n{}", said.content, _NOTICE).lstrip()
            readable.append(said.model_copy(update={"content": content}))
    return readable


def _last_results(messages: Sequence[Message]) -> list[ToolMessage]:
    ending = takewhile(lambda said: isinstance(said, ToolMessage), reversed(messages))
    return [said for said in ending if isinstance(said, ToolMessage)]


def _was_decided(result: ToolMessage) -> bool:
    """An approval's outcome replaces its placeholder later, and is the only result not timed."""
    return result.report is not None and result.report.duration_ms is None


_INTERRUPTED = problem(
    "INTERRUPTED",
    "The turn stopped before this call answered. If it changes anything, it may have taken "
    "effect: look up the current state instead of sending it again.",
)


def last_said(messages: Sequence[Message], role: type[UserMessage | AssistantMessage]) -> Masked:
    """After an unfinished answer, the user may still be replying to the one before it."""
    parts: list[Masked] = []
    for said in reversed(messages):
        if isinstance(said, role):
            parts.append(said.content)
            if not reason_of(said):
                break
    return joined(" ", filter(None, reversed(parts)))


def masked_message(masker: ConversationMasker, raw: str, earlier: Sequence[Message]) -> Masked:
    """What the user has written, read in the light of what was last said."""
    return masker.typed(raw, last_said(earlier, AssistantMessage), last_said(earlier, UserMessage))


def _all_text(message: Message) -> str:
    if isinstance(message, UserMessage):
        return with_documents(message.content, message.attachments)
    return message.model_dump_json()


class History:
    def __init__(
        self,
        store: ConversationStore,
        scope: Scope,
        messages: list[Message],
        require_lease: Callable[[], Awaitable[None]],
    ) -> None:
        self.messages = messages
        self._store = store
        self._scope = scope
        self._require_lease = require_lease
        self._unsaved: set[int] = set()
        self._set_aside = 0
        self._result_text = Memo[ToolMessage, str](lambda said: str(said.result))
        self._all_text = Memo(_all_text)
        self._answer_open_calls()
        # A turn that was lost with its hub could not store its ending.
        if ending := missing_ending(messages):
            self.add(ending)

    def copy(self) -> "History":
        """For reading the messages later, as they are now."""
        other = copy.copy(self)
        other.messages = list(self.messages)
        return other

    @property
    def typed(self) -> list[Masked]:
        users = (said for said in self.messages if isinstance(said, UserMessage))
        return [said.content for said in users if not said.about_calls]

    @property
    def subjects(self) -> tuple[str, ...]:
        """The customers whose data the model is sent."""
        named = (said.subjects for said in self.messages if not isinstance(said, AssistantMessage))
        return tuple(dict.fromkeys(subject for some in named for subject in some))

    @property
    def first_unsaved(self) -> int:
        return min(self._unsaved, default=len(self.messages))

    @property
    def is_saved(self) -> bool:
        return not self._unsaved

    @property
    def needs_a_reply(self) -> bool:
        last = self.messages[-1] if self.messages else None
        return bool(last.unfinished if isinstance(last, AssistantMessage) else last)

    @property
    def for_the_model(self) -> list[Message]:
        return as_the_model_reads(self.messages[self._set_aside :])

    @property
    def newest_call_ids(self) -> set[str]:
        """The calls whose answers the history ends with."""
        ending = takewhile(lambda said: isinstance(said, ToolMessage), reversed(self.messages))
        return {said.call_id for said in ending if isinstance(said, ToolMessage)}

    @property
    def called(self) -> list[str]:
        """The aliases of the tools that have been called, the most recent first."""
        replies = (said for said in reversed(self.messages) if isinstance(said, AssistantMessage))
        return list(dict.fromkeys(call.alias for said in replies for call in said.calls))

    @property
    def last_offered(self) -> tuple[str, ...]:
        noted = (said for said in reversed(self.messages) if not isinstance(said, AssistantMessage))
        return next((said.offered for said in noted if said.offered), ())

    def has_shown(self, text: str) -> bool:
        results = (said for said in self.messages if isinstance(said, ToolMessage))
        attached = attached_to(self.messages).values()
        return any(text in self._result_text(said) for said in results) or any(
            text in one.text for one in attached
        )

    def add(self, message: Message) -> None:
        self._unsaved.add(len(self.messages))
        self.messages.append(message)

    def close_unfinished(self, reason: Problem, said: Masked, trace_id: str | None) -> None:
        """An answer that was whole before its turn was stopped stays the last word."""
        self._answer_open_calls()
        if self.needs_a_reply:
            self.add(AssistantMessage(content=said, unfinished=reason, trace_id=trace_id))

    def replace(self, position: int, message: Message) -> None:
        self.messages[position] = message
        self._unsaved.add(position)

    def replace_all(self, messages: list[Message], set_aside: Sequence[Message] = ()) -> None:
        """The messages in `set_aside` stay stored, and the model does not read them."""
        messages, self._set_aside = [*set_aside, *messages], len(set_aside)
        before, self.messages = self.messages, messages
        changed = (at for at, said in enumerate(messages) if before[at : at + 1] != [said])
        self._unsaved = {at for at in (*self._unsaved, *changed) if at < len(messages)}
        self._answer_open_calls()

    def places_of(self, values: Sequence[str] | None) -> list[int]:
        """The messages that may spell out any of these values; with None, all of them."""
        if values is None or len(values) > _MOST_VALUES_SOUGHT:
            return list(range(len(self.messages)))
        texts = map(self._all_text, self.messages) if values else ()
        return [at for at, text in enumerate(texts) if any(value in text for value in values)]

    def remask(self, places: Sequence[int], masker: ConversationMasker) -> None:
        for at in places:
            masked = rewritten(self.messages[at], masker)
            if masked != self.messages[at]:
                self.replace(at, masked)

    async def save(self, commit: Commit | None = None) -> None:
        if self._unsaved:
            await self._require_lease()
            unsaved = {at: self.messages[at] for at in self._unsaved}
            await self._store.save(self._scope, unsaved, len(self.messages), commit)
            self._unsaved.clear()

    def _answer_open_calls(self) -> None:
        """A turn that was cut off leaves calls without results, which providers refuse."""
        answered = set()
        for message in reversed(self.messages):
            if not isinstance(message, ToolMessage):
                for call in message.calls if isinstance(message, AssistantMessage) else ():
                    if call.id not in answered:
                        self.add(ToolMessage(call_id=call.id, error=_INTERRUPTED))
                return
            answered.add(message.call_id)
