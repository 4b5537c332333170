"""Keeps a request within the model's context, without parting a call from its result."""

import math
import string
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from pydantic_core import to_json

from hub_core.masked import problem
from orchestrator.model.documents import framed, holds_a_document, without_documents
from orchestrator.model.failures import Failure
from orchestrator.model.interface import (
    AssistantMessage,
    Message,
    ModelRequest,
    OfferedTool,
    ToolMessage,
    UserMessage,
)
from orchestrator.model.memo import Memo

_LETTERS, _DIGITS = f"{string.ascii_letters} ".encode(), string.digits.encode()
_STEPS = 4
_READ_BY_MODELS = {"content", "calls", "reasoning_content", "call_id", "result", "error"}
_READ_BY_MODELS |= {"customers"}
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
    results_left_out: int


def estimated_tokens(text: str | bytes) -> int:
    """No tokeniser is at hand for every model, so this goes by what the costlier ones do.

    They take a token for 3.5 letters, for one digit, and for two bytes of anything else. An
    underscore counts for more, as it mostly marks a PII token, whose random letters split finely.
    """
    data = text.encode() if isinstance(text, str) else text
    rest = data.translate(None, _LETTERS)
    others = len(rest.translate(None, _DIGITS))
    letters, digits = len(data) - len(rest), len(rest) - others
    return math.ceil(letters / 3.5 + digits + others / 2 + rest.count(b"_") * 2)


class Sizes:
    """Estimates each message and tool once, however many of a turn's requests hold it."""

    def __init__(self) -> None:
        self.of_message = Memo(_size)
        self.of_tool = Memo(_tool_size)


def fit(
    request: ModelRequest,
    input_tokens: int,
    always: Sequence[OfferedTool] = (),
    known: Sizes | None = None,
) -> Window:
    """Takes the tools with the most useful first, and gives them in the order of their names.

    What gives way, in order: the tools beyond a quarter of the room, earlier turns' documents, the
    oldest turns, the newest turn's documents that the model has read, every tool but the first, and
    the newest turn's largest results. The tools in `always` are added, and stay.
    """
    known = known or Sizes()
    fixed = estimated_tokens(request.system_prompt + _LEFT_OUT) + sum(map(known.of_tool, always))
    room, sizes = input_tokens - fixed, list(map(known.of_message, request.messages))
    costs = [0, *accumulate(map(known.of_tool, request.tools))]

    def tools_within(tokens: float) -> int:
        return max(min(len(request.tools), 1), sum(cost <= tokens for cost in costs) - 1)

    # Two fixed shares, so that the tools, and with them the provider's cache, seldom change.
    count = tools_within(room / 2)
    if costs[count] + sum(sizes) > room:
        count = tools_within(room / 4)
    messages, space = list(request.messages), max(room - costs[count], 1)
    _leave_out_documents(messages, sizes, space, before=UserMessage)
    start = _first_kept(messages, sizes, space)
    messages, sizes = messages[start:], sizes[start:]
    _leave_out_documents(messages, sizes, space, before=AssistantMessage)
    kept = list(messages)
    count = min(count, tools_within(room - sum(sizes)))
    _leave_out_results(messages, sizes, room - costs[count])
    left_out = sum(a is not b for a, b in zip(messages, kept, strict=True))
    tokens = fixed + costs[count] + sum(sizes)
    if tokens > input_tokens:
        # Some servers would cut the prompt without a word, and answer all the same.
        raise Failure.CONTEXT_EXCEEDED.error()
    prompt = f"{request.system_prompt}\n\n{_LEFT_OUT}" if start else request.system_prompt
    tools = sorted([*request.tools[:count], *always], key=lambda tool: tool.alias)
    fitted = replace(request, system_prompt=prompt, messages=messages, tools=tools)
    return Window(fitted, start, tokens, left_out)


def _tool_size(tool: OfferedTool) -> int:
    return estimated_tokens(to_json([tool.alias, tool.title, tool.description, tool.parameters]))


def _size(message: Message) -> int:
    if isinstance(message, UserMessage):
        return estimated_tokens(to_json({"content": framed(message)}))
    size = estimated_tokens(to_json(message, include=_READ_BY_MODELS, exclude_none=True))
    blocks = getattr(message, "reasoning_details", ())
    # Reasoning blocks are mostly signatures, which cost far fewer tokens than text of that length.
    return size + len(to_json(blocks)) // 4


def _first_kept(messages: Sequence[Message], sizes: list[int], room: int) -> int:
    """Always the start of a turn, and at the latest that of the newest."""
    if sum(sizes) <= room:
        return 0
    # Drop old turns in large steps, so that a provider's prompt cache stays valid in between.
    step = room / _STEPS
    to_drop = math.ceil((sum(sizes) - room) / step) * step
    before = [0, *accumulate(sizes)]
    starts = [
        at for at, m in enumerate(messages) if isinstance(m, UserMessage) and not m.about_calls
    ]
    return next((at for at in starts if before[at] >= to_drop), starts[-1] if starts else 0)


def _leave_out_documents(
    messages: list[Message], sizes: list[int], room: int, before: type[Message]
) -> None:
    """Oldest first, up to the last message of that type. The model can read them again."""
    over = sum(sizes) - room
    for at in range(max((n for n, m in enumerate(messages) if isinstance(m, before)), default=0)):
        if over > 0 and holds_a_document(messages[at]):
            messages[at] = without_documents(messages[at])
            size, sizes[at] = sizes[at], _size(messages[at])
            over -= size - sizes[at]


def _leave_out_results(messages: list[Message], sizes: list[int], room: int) -> None:
    for at in sorted(range(len(messages)), key=lambda at: -sizes[at]):
        if sum(sizes) <= room:
            return
        if isinstance(said := messages[at], ToolMessage) and said.result:
            stand_in = ToolMessage(call_id=said.call_id, error=_TOO_LARGE)
            if _size(stand_in) < sizes[at]:
                messages[at], sizes[at] = stand_in, _size(stand_in)
