"""Turns for clients that send their whole history each time."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from functools import partial

from pydantic_core import to_json

from hub_core.errors import HubError, NotFoundError
from hub_core.limits import Limits
from hub_core.tokens import TokenGrammar
from orchestrator.api.client_history import ClientEntry, Transcript, said_to_the_user
from orchestrator.api.history_import import HistoryImport
from orchestrator.api.openai.model_names import has_no_tools
from orchestrator.api.openai.reply_index import IndexedReply, Match, ReplyIndex
from orchestrator.api.openai.text_reply import TextReply
from orchestrator.conversations.hand_backs import is_from_the_hub
from orchestrator.conversations.store import ConversationStore
from orchestrator.model.documents import attached_to
from orchestrator.model.interface import AssistantMessage, Message
from orchestrator.turn import events
from orchestrator.turn.context import TurnContext
from orchestrator.turn.journal import TurnRef, TurnStream
from orchestrator.turn.live import Unread
from orchestrator.turn.loop import TurnLoop, TurnRequest
from pii_gateway.masking.shown_masks import ShownMasks
from pii_gateway.vault.entries import Entries
from pii_gateway.vault.store import Vault


@dataclass(frozen=True)
class StatelessChat:
    loop: TurnLoop
    index: ReplyIndex
    vault: Vault
    store: ConversationStore
    grammar: TokenGrammar
    limits: Limits

    async def start(
        self, request: TurnRequest, transcript: Transcript, user: str, past: Sequence[Message] = ()
    ) -> tuple[TextReply, AsyncGenerator[str, None]]:
        """`user` is the client's own name for whom it serves. It only keeps histories apart.

        `past` is stored history of the request's conversation, which the transcript goes on from.
        The request's own `prepare` runs once the history has been imported.
        """
        owner = request.caller.owner
        asker = f"{owner} {user}"
        if has_no_tools(request.group) and not past:
            # A front end's request for a title quotes a conversation, and must stay out of it.
            asker, request = f"\n{asker}", replace(request, conversation=None)
        reply = TextReply.of(self.grammar, request)
        if answered := await self._answered(request, transcript, asker):
            return reply, _texts(answered, reply, None)
        digests = self.index.digests(transcript.earlier)
        match = None if past else await self.index.find(asker, transcript.earlier, digests)
        unanswered = {} if past else await self.index.unanswered(asker, transcript.whole, match)
        conversation, held = await self._conversation(request, transcript, asker, match)
        copied = None
        if match and match.reply.conversation != conversation:
            if not match.reply.values:
                with suppress(NotFoundError):
                    copied = await self.store.load(
                        self.vault.scope(owner, match.reply.conversation)
                    )
            match = match if copied else None
        shown = match.reply.shown if match else self._shown_in(past)
        turns = match.turns if match else {}
        is_person = request.caller.principal.is_person
        replies = said_to_the_user(transcript.earlier)
        if past and is_person and not held.keys() >= set(shown):
            # An expired value's mask is not stored, so any mask in the input may be one.
            replies = "\n".join(one.text for one in transcript.whole)
        masks = ShownMasks(
            shown if is_person else (),
            held,
            replies=replies,
            foreign=said_to_the_user(transcript.earlier[: min(turns, default=0)]),
        )
        going_on = None
        if match and all(one.role != "user" for one in transcript.whole[match.place :]):
            going_on = match.reply.turns[-1]
        history_import = HistoryImport(
            transcript, masks, self.limits.max_json_depth, turns, copied, unanswered, going_on, past
        )
        has_results = transcript.message is None

        async def prepare(context: TurnContext) -> None:
            await history_import.prepare(context)
            if request.prepare:
                await request.prepare(context)
            if not has_results:
                await self.index.note_begun(asker, transcript.whole, context.id)

        stream = await self.loop.start(
            replace(
                request,
                message=transcript.message and masks.to_tokens(transcript.message),
                attachments=transcript.files,
                has_results=has_results,
                conversation=conversation,
                prepare=prepare,
                # These clients cannot come back to a turn, and would find it in their way.
                when_unread=Unread.STOPS_AFTER_GRACE if request.repeatable else Unread.STOPS,
            )
        )
        remember = partial(self._remember, request, asker, history_import, digests, reply, shown)
        return reply, _texts(stream, reply, remember)

    def _shown_in(self, past: Sequence[Message]) -> tuple[str, ...]:
        said = (one.content for one in past if isinstance(one, AssistantMessage))
        return tuple(dict.fromkeys(self.grammar.find(" ".join(said))))

    async def _answered(
        self, request: TurnRequest, transcript: Transcript, asker: str
    ) -> TurnStream | None:
        """Results that come again are a retry, with or without a key, as their ids are unique."""
        asked = _results_request(request, transcript)
        if asked and (found := await self.index.continued(asker, asked)):
            with suppress(NotFoundError):
                scope = self.vault.scope(request.caller.owner, found[0])
                return await self.loop.turns.replay(TurnRef(scope, found[1]))
        return None

    async def _conversation(
        self, request: TurnRequest, transcript: Transcript, asker: str, match: Match | None
    ) -> tuple[str | None, Entries]:
        """Histories with no value in them are too often alike to share a conversation."""
        conversation = request.conversation
        if not conversation and match and match.reply.values:
            conversation = match.reply.conversation
        if not (conversation or has_no_tools(request.group)):
            entries = reversed(transcript.whole)
            texts = (t for one in entries for t in (one.text, *(c.arguments for c in one.calls)))
            tokens = self.grammar.find(" ".join(texts))
            conversation = await self.index.conversation_of(asker, tokens)
        if not conversation:
            return None, {}
        try:
            scope = self.vault.scope(request.caller.owner, conversation)
            return conversation, await self.vault.load(scope)
        except NotFoundError:
            if request.conversation:
                raise
            return None, {}

    async def _remember(
        self,
        request: TurnRequest,
        asker: str,
        history_import: HistoryImport,
        earlier_digests: Sequence[str],
        reply: TextReply,
        shown: tuple[str, ...],
    ) -> None:
        transcript, tokens = history_import.transcript, reply.masking.tokens
        conversation = reply.start.conversation_id if reply.start else None
        scope = self.vault.scope(request.caller.owner, conversation)
        held = await self.vault.load(scope, is_activity=False)
        entries = [*transcript.whole, ClientEntry("assistant", reply.text, tuple(reply.calls))]
        has_calls = reply.has_called or reply.calls or transcript.message is None
        # An attachment's text is stored with its conversation, where the next request must find it.
        has_files = transcript.all_files or attached_to(history_import.past)
        goes_on = history_import.turns and not history_import.copied_from
        is_bound = held or has_calls or has_files or goes_on
        shown = (*shown, *(token for token in tokens if token in held))
        turn = history_import.going_on or reply.turn
        indexed = IndexedReply(
            conversation=scope.conversation,
            trail=(*earlier_digests, *self.index.digests(entries[len(earlier_digests) :])),
            turns=(*map(history_import.turns.get, range(len(entries) - 1)), turn),
            shown=tuple(dict.fromkeys(shown)),
            values=self.index.digest_of(scope.conversation, held, shown) if is_bound else "",
        )
        given = [*(() if reply.masking.masks else tokens)]
        given += self.grammar.find(" ".join(call.arguments for call in reply.calls))
        await self.index.remember(asker, indexed, given, [call.id for call in reply.calls])
        if not (reply.turn and isinstance(reply.ending, events.Done)):
            return
        if asked := _results_request(request, transcript):
            await self.index.note_continued(asker, asked, TurnRef(scope, reply.turn))
        else:
            await self.index.note_answered(asker, transcript.whole, reply.turn)


async def _texts(
    stream: TurnStream, reply: TextReply, remember: Callable[[], Awaitable[None]] | None
) -> AsyncGenerator[str, None]:
    """The new text after each batch of events. It is empty if they brought none."""
    async with aclosing(stream):
        async for ready in stream:
            before = len(reply.text)
            for one in ready:
                reply.text += reply.take(one)
            if remember and reply.ending and reply.start:
                # Index the reply before the client has all of it. If that fails, its masks
                # cannot be turned back into tokens later, which is safe.
                with suppress(HubError):
                    await remember()
            yield reply.text[before:]


def _results_request(request: TurnRequest, transcript: Transcript) -> str | None:
    """What identifies a request that ends in the results of calls which the hub handed back."""
    if transcript.message is not None or not is_from_the_hub(transcript.earlier[-1].call_id):
        return None
    said = sorted((one.call_id, one.text) for one in transcript.earlier if one.role != "assistant")
    said += (("", file.digest) for file in transcript.all_files)
    offer = [sorted(request.group.category_keys), request.client_tools, request.options]
    return to_json([transcript.instructions, said, request.conversation, offer]).decode()
