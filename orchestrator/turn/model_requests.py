"""Builds a turn's requests to the model, each with the audit record that must precede it."""

from dataclasses import dataclass, replace
from datetime import datetime
from zoneinfo import ZoneInfo

from audit_log.events import AuditEvent
from hub_core.tokens import TokenGrammar
from orchestrator.model.interface import AssistantMessage, ChatModel, Message, ModelRequest
from orchestrator.model.window import Window
from orchestrator.turn.context import TurnContext
from orchestrator.turn.demands import Demands
from orchestrator.turn.model_records import ModelRecords
from orchestrator.turn.readable_values import ReadableValues
from orchestrator.turn.toolbox import Toolbox
from pii_gateway.masking.stops import may_cut_a_value
from prompts import Prompts

_FROM_THE_CLIENT = (
    "## From the client application\n\nWhere this differs from the above, that holds."
)


@dataclass(frozen=True)
class Prepared:
    window: Window
    request: ModelRequest
    """The window's request, with the values that the model may read."""
    record: AuditEvent


@dataclass
class ModelRequests:
    _input_tokens: int
    _grammar: TokenGrammar
    _prompts: Prompts
    _turn: TurnContext
    _tools: Toolbox
    _readable: ReadableValues
    _records: ModelRecords

    async def window(self, model: ChatModel, asked: Demands) -> Window:
        """As much of the conversation and its tools as fits the model's context."""
        turn, kind = self._turn, self._turn.caller.principal.kind
        today = datetime.now(ZoneInfo("Asia/Seoul")).date()
        categories = sorted(turn.group.category_keys)
        prompt = self._prompts.system(categories, kind, today, self._readable.kinds)
        if turn.instructions.strip():
            prompt += f"\n\n{_FROM_THE_CLIENT}\n\n{turn.instructions}"
        messages = [_readable_by(model, message) for message in turn.history.for_the_model]
        options = replace(asked.options, stop=self._stops_for_the_model(asked))
        request = ModelRequest(prompt + asked.note, messages, (), options)
        return await self._tools.window(request, self._input_tokens)

    async def prepare(self, model: ChatModel, asked: Demands, window: Window) -> Prepared:
        if asked.options.tool_choice == "none":
            window = replace(window, request=replace(window.request, tools=()))
        request, sent_whole = await self._readable.put_into(window.request)
        names = self._tools.names_in(window)
        record = self._records.request(model.label, window, names, sent_whole)
        return Prepared(window, request, record)

    def _stops_for_the_model(self, asked: Demands) -> tuple[str, ...]:
        """The hub applies them all. A model that reads values would stop inside one, and so tell
        the client what it holds."""
        if asked.withholds_text or self._readable.kinds:
            return ()
        grammar = self._grammar
        return tuple(stop for stop in asked.options.stop if not may_cut_a_value(stop, grammar))


def _readable_by(model: ChatModel, message: Message) -> Message:
    if isinstance(message, AssistantMessage) and message.model != model.label:
        return message.without_reasoning()
    return message
