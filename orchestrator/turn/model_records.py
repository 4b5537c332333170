"""Accounts for a turn's requests to the model: what it was sent, what it said, and the cost."""

from collections.abc import Sequence
from dataclasses import dataclass

from audit_log.events import Action, AuditEvent
from hub_core.manifest import canonical_hash
from hub_core.masked import Facts, Masked, MaskedJson, joined, masked_json
from orchestrator.conversations.usage import UsageLedger
from orchestrator.model.interface import Reasoning, Reply, Usage
from orchestrator.model.options import JsonFormat, ReplyOptions
from orchestrator.model.window import Window, estimated_tokens
from orchestrator.turn.client_tools import ScannedTool
from orchestrator.turn.context import TurnContext
from orchestrator.turn.demands import Verdict
from pii_gateway.masking.documents import unescaped
from pii_gateway.masking.masker import ConversationMasker
from pii_gateway.masking.model_json import masked_json_text

_NOT_RECORDED = {
    *Reasoning.model_fields,
    *("subjects", "trace_id", "report", "model", "turn", "offered", "customers", "instructions"),
    "parts_read",
}


class _RequestFacts(Facts):
    system_prompt_hash: str
    tools: tuple[str, ...]
    earlier_messages: int
    oldest_left_out: int


@dataclass
class ModelRecords:
    _turn: TurnContext
    _ledger: UsageLedger
    _has_read_values: bool

    def __post_init__(self) -> None:
        self.usage = Usage()
        self._messages_audited = self._turn.history.first_unsaved
        self._from_the_client = masked_json()

    def note_from_the_client(self, options: ReplyOptions, tools: Sequence[ScannedTool]) -> None:
        """The model is sent these scanned texts with each request. The first record holds them."""
        noted = masked_json(replyOptions=texts) if (texts := _texts_of(options)) else masked_json()
        described = [
            masked_json(name=tool.name, description=tool.description, parameters=tool.parameters)
            for tool in tools
        ]
        self._from_the_client = masked_json(noted, clientTools=described) if tools else noted

    def request(
        self, model: str, window: Window, tools: Sequence[str], sent_whole: tuple[str, ...]
    ) -> AuditEvent:
        """The record that must be on disk before the request is sent."""
        turn, messages = self._turn, self._turn.history.messages
        # Earlier messages are in earlier records, so a record's size does not grow with the chat.
        new = [said.to_masked(exclude=_NOT_RECORDED) for said in messages[self._messages_audited :]]
        sent = _RequestFacts(
            system_prompt_hash=canonical_hash(window.request.system_prompt),
            tools=tuple(tools),
            earlier_messages=self._messages_audited,
            oldest_left_out=window.skipped,
        )
        data = masked_json(sent.to_masked(), newMessages=new)
        data.update(self._from_the_client)
        self._messages_audited, self._from_the_client = len(messages), masked_json()
        return AuditEvent(
            action=Action.MODEL_REQUEST,
            model=model,
            subjects=turn.history.subjects or None,
            tokens=sent_whole or None,
            text=turn.instructions or None,
            data=data,
        )

    async def count(self, window: Window | None, reply: Reply) -> Usage:
        """Without a window no LLM has worked on the request, so there is no usage to estimate."""
        usage, ledger = reply.usage, self._ledger
        if window and not usage.total_tokens:
            # The provider reports no usage for a stopped reply, so estimate it; otherwise stopping
            # would evade the budget.
            written = estimated_tokens(reply.text + "".join(map(str, reply.calls)))
            usage = Usage(
                prompt_tokens=window.tokens,
                completion_tokens=written,
                total_tokens=window.tokens + written,
                cost=usage.cost or await ledger.usual_cost(window.tokens + written),
            )
        self.usage += usage
        return usage

    async def charge(self, usage: Usage) -> None:
        """For a reply that gets no record."""
        if usage.total_tokens:
            await self._ledger.add(self._turn.caller.principal.id, usage)

    async def masked(self, verdict: Verdict, wanted: JsonFormat | None) -> Masked:
        """The reply's text as the history and the audit log keep it."""
        turn, text, was_shown = self._turn, verdict.reply.text, self._turn.history.has_shown

        def mask(masker: ConversationMasker) -> Masked:
            if wanted and verdict.document is not None:
                return masked_json_text(
                    masker,
                    verdict.document,
                    wanted.schema,
                    was_shown,
                    has_read_values=self._has_read_values,
                )
            return masker.prose(unescaped(text) if wanted else text, was_shown)

        said = await turn.mask(mask, size=len(text))
        if verdict.document is not None:
            turn.send_masks(said.held)
        return said.output

    def reply(self, model: str, reply: Reply, text: Masked, code: str | None) -> AuditEvent:
        return AuditEvent(
            action=Action.MODEL_REPLY,
            code=code,
            model=model,
            provider=reply.provider,
            generation_id=reply.generation_id,
            text=text,
        )

    async def commit(self, record: AuditEvent, usage: Usage, *, ends_turn: bool) -> None:
        """A reply's record and its charge go together, and with the turn's end if that is next."""
        turn, payer = self._turn, self._turn.caller.principal.id
        charge = self._ledger.adding(payer, usage) if usage.total_tokens else None
        turn.record_with_the_next(record, charge)
        if not ends_turn:
            await turn.record()


def _texts_of(options: ReplyOptions) -> MaskedJson:
    wanted, texts = options.json or JsonFormat(), masked_json()
    if isinstance(wanted.schema, MaskedJson):
        texts = masked_json(texts, responseSchema=wanted.schema)
    if isinstance(wanted.description, Masked):
        texts = masked_json(texts, responseDescription=wanted.description)
    stops = [stop for stop in options.stop if isinstance(stop, Masked)]
    return masked_json(texts, stop=joined("\n", stops)) if stops else texts
