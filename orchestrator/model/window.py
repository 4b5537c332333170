"""Keeps a request within the model's context, without parting a call from its result."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from pydantic_core import to_json

from orchestrator.model.interface import Message, ModelRequest, ToolMessage, UserMessage
from pii_gateway.own_words import problem

# No tokeniser is at hand for every model. Korean and JSON take about three bytes a token.
_BYTES_PER_TOKEN = 2
_SHARE_FOR_THE_REPLY = 1 / 8
_STEPS = 4
_READ_BY_MODELS = {"content", "calls", "reasoning_details", "call_id", "result", "error"}
_LEFT_OUT = "The oldest messages of this conversation have been left out. Ask if you need them."
_TOO_LARGE = problem(
    "RESULT_LEFT_OUT",
    "The call succeeded, but its result does not fit in your context. Do not repeat a call that "
    "changes anything; for a look-up, ask for less.",
)


@dataclass(frozen=True, slots=True)
class Window:
    request: ModelRequest
    skipped: int
    """How many of the oldest messages it leaves out."""
    tokens: int
    """An estimate, on the high side."""


def estimated_tokens(text: str) -> int:
    return len(text.encode()) // _BYTES_PER_TOKEN


def fit(request: ModelRequest, context_tokens: int) -> Window:
    tools = [(tool.alias, tool.title, tool.description, tool.parameters) for tool in request.tools]
    fixed = len(to_json([request.system_prompt, _LEFT_OUT, tools]))
    room = round(context_tokens * (1 - _SHARE_FOR_THE_REPLY)) * _BYTES_PER_TOKEN - fixed
    sizes = [_size(message) for message in request.messages]
    if sum(sizes) <= room:
        return Window(request, 0, (fixed + sum(sizes)) // _BYTES_PER_TOKEN)
    start = _first_kept(request.messages, sizes, max(room, 1))
    messages, sizes = list(request.messages[start:]), sizes[start:]
    for at in sorted(range(len(messages)), key=lambda at: -sizes[at]):
        if sum(sizes) > room and isinstance(said := messages[at], ToolMessage) and said.result:
            stand_in = ToolMessage(call_id=said.call_id, error=_TOO_LARGE)
            if _size(stand_in) < sizes[at]:
                messages[at], sizes[at] = stand_in, _size(stand_in)
    prompt = f"{request.system_prompt}\n\n{_LEFT_OUT}" if start else request.system_prompt
    fitted = replace(request, system_prompt=prompt, messages=messages)
    return Window(fitted, start, (fixed + sum(sizes)) // _BYTES_PER_TOKEN)


def _size(message: Message) -> int:
    return len(to_json(message, include=_READ_BY_MODELS))


def _first_kept(messages: Sequence[Message], sizes: list[int], room: int) -> int:
    """Always the start of a turn, and at the latest that of the newest."""
    # In large steps, so that a provider's prompt cache holds for many turns between them.
    step = room / _STEPS
    to_drop = math.ceil((sum(sizes) - room) / step) * step
    before = [0, *accumulate(sizes)]
    starts = [
        at for at, m in enumerate(messages) if isinstance(m, UserMessage) and not m.about_calls
    ]
    return next((at for at in starts if before[at] >= to_drop), starts[-1] if starts else 0)
