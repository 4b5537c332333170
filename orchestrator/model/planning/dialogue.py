"""Replays a conversation to find what its newest message asks for. Nothing is kept in between."""

import datetime
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from hub_core.tokens import TokenGrammar, kind_of
from orchestrator.model.interface import (
    AssistantMessage,
    Message,
    OfferedTool,
    ToolMessage,
    UserMessage,
)
from orchestrator.model.planning.fields import input_fields
from orchestrator.model.planning.fit import fit
from orchestrator.model.planning.memory import Memory
from orchestrator.model.planning.task import Task
from orchestrator.model.planning.words import (
    PATTERNS,
    is_only_values,
    meant_tokens,
    split_dictation,
)
from orchestrator.model.relevance import CHANGES, LOOK_UP, VERBS, likeness, relevance, terms

_TIE = 0.97
_CLOSE_TO_AN_EXAMPLE = 0.6
_ALMOST_AN_EXAMPLE = 0.8


@dataclass(frozen=True, slots=True)
class Remark:
    """An answer that needs no tool: a phrase, and the tools to list under it."""

    phrase: Literal["abilities", "no_tools", "noted", "which_tool", "cancelled"]
    tools: Sequence[OfferedTool] = ()


class Dialogue:
    def __init__(
        self, tools: Sequence[OfferedTool], grammar: TokenGrammar, today: datetime.date
    ) -> None:
        self._tools = tools
        self._grammar = grammar
        self._today = today
        self._memory = Memory()
        self._open: Task | None = None
        self._finished: OfferedTool | None = None

    def replay(self, messages: Sequence[Message]) -> Task | Remark:
        step: Task | Remark = Remark("abilities", self._tools)
        by_alias = {tool.alias: tool for tool in self._tools}
        called: dict[str, OfferedTool | None] = {}
        for message in messages:
            if isinstance(message, UserMessage):
                step = self._hear(unicodedata.normalize("NFC", message.content))
                self._open = step if isinstance(step, Task) and step.missing else None
            elif isinstance(message, AssistantMessage):
                called |= {call.id: by_alias.get(call.alias) for call in message.calls}
            else:
                self._see(message, called.get(message.call_id))
        return step if self._tools else Remark("no_tools")

    def _see(self, message: ToolMessage, tool: OfferedTool | None) -> None:
        self._open, self._finished = None, tool
        if tool and message.result:
            self._memory.see(message.result, tool.output_schema)

    def _hear(self, text: str) -> Task | Remark:
        tokens = meant_tokens(text, self._grammar)
        self._memory.hear(text, tokens)
        request = split_dictation(text)[0]
        if PATTERNS["call_off"].search(request[-200:]) and not self._is_dictated(text):
            self._finished = None
            return Remark("cancelled")
        only_values = is_only_values(text, self._grammar)
        best = [] if only_values else self._best(request, tokens) or self._best(text, tokens)
        task = self._continued(text, best)
        if task is None:
            if len(best) > 1:
                return Remark("which_tool", best)
            tool = best[0] if best else self._repeated(tokens) if only_values else None
            if tool is None:
                return Remark("noted" if only_values else "abilities", self._tools)
            task = Task(tool, self._grammar, self._today)
            task.begin(text)
        task.recall(self._memory)
        return task

    def _is_dictated(self, text: str) -> bool:
        """A sentence like "걱정하지 마세요" may be the very text that was asked for."""
        awaited = self._open.awaited_text if self._open else None
        found = terms(text)
        return bool(awaited and found and not found & VERBS and len(text.split()) > 2)

    def _continued(self, text: str, best: list[OfferedTool]) -> Task | None:
        """The open task, unless the message turns to something else."""
        if (task := self._open) is None:
            return None
        elsewhere = bool(best) and task.tool not in best
        if field := task.awaited_text:
            foreign = set(map(kind_of, self._grammar.find(text))) - set(field.embeds)
            is_close = elsewhere and _is_like_an_example(text, best[0], _ALMOST_AN_EXAMPLE)
            is_order = PATTERNS["order"].search(text[-200:]) and not split_dictation(text)[1]
            if foreign or is_close or (best and is_order):
                return None
        elif elsewhere and (terms(text) & VERBS or _is_like_an_example(text, best[0])):
            return None
        return task if task.answer(text) or task.tool in best else None

    def _repeated(self, tokens: list[str]) -> OfferedTool | None:
        """After a look-up, a value alone means the same look-up for, or narrowed by, that value."""
        tool = self._finished
        if tool is None or _changes(tool):
            return None
        fields, given = input_fields(tool.parameters), set(map(kind_of, tokens))
        needed = {field.kind for field in fields if field.required}
        narrows = given <= {field.kind for field in fields}
        return tool if narrows or (needed and needed <= given) else None

    def _best(self, text: str, tokens: list[str]) -> list[OfferedTool]:
        scored = [
            (score * fit(tool, self._grammar.regex.sub(" ", text), tokens, self._memory), tool)
            for tool, score in zip(self._tools, relevance(text, self._tools), strict=True)
            if score and _is_meant(text, tool)
        ]
        top = max((score for score, _ in scored), default=0)
        return [tool for score, tool in scored if score >= top * _TIE]


def _changes(tool: OfferedTool) -> frozenset[str]:
    """The verbs by which a tool says that it sends or changes something."""
    named = terms(f"{tool.title} {tool.alias.replace('_', ' ')}")
    return frozenset() if LOOK_UP in named else named & CHANGES


def _is_meant(text: str, tool: OfferedTool) -> bool:
    """A change needs its verb: asking to see an account must not change it."""
    verbs, asked = _changes(tool), terms(text)
    if not verbs or (verbs | (terms(" . ".join(tool.examples)) & CHANGES)) & asked:
        return True
    return LOOK_UP not in asked and _is_like_an_example(text, tool)


def _is_like_an_example(text: str, tool: OfferedTool, least: float = _CLOSE_TO_AN_EXAMPLE) -> bool:
    return likeness(text, (tool.title, *tool.examples)) >= least
