"""Which waiting request the user takes back. With several, the planner asks instead of guessing."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from orchestrator.model.interface import (
    AssistantMessage,
    CallRecord,
    Message,
    ToolMessage,
    UserMessage,
)
from orchestrator.planner.message import split_dictation
from orchestrator.planner.words import PATTERNS
from prompts.planner_data import PHRASES

_QUESTIONS = tuple(PHRASES[language]["which_request"] for language in ("ko", "en"))


class Waiting(NamedTuple):
    number: int
    """Decided requests count too, so a number keeps its meaning while the user answers."""
    approval_id: str
    call: CallRecord


class TakenBack(NamedTuple):
    requests: Sequence[Waiting]
    is_clear: bool
    """If False, the user has to choose among the waiting requests."""


def request_to_withdraw(
    messages: Sequence[Message], *, calls_off: bool, had_a_draft: bool
) -> TakenBack | None:
    """`had_a_draft`: an unfinished request was called off, which may be all that was meant."""
    waiting, newest = _waiting(messages), messages[-1]
    if not (waiting and isinstance(newest, UserMessage)) or newest.about_calls:
        return None
    text = split_dictation(unicodedata.normalize("NFKC", newest.content))[0][-200:]
    before = (said for said in messages[-2:-1] if isinstance(said, AssistantMessage))
    was_asked = any(said.content.startswith(_QUESTIONS) for said in before)
    is_a_choice = was_asked and PATTERNS["request_choice"].fullmatch(text)
    if not (calls_off or is_a_choice or PATTERNS["withdraw"].search(text)):
        return None
    if PATTERNS["keep_request"].search(text):
        return TakenBack(waiting, is_clear=False)
    if PATTERNS["all_requests"].search(text):
        return TakenBack(waiting, is_clear=True)
    if was_asked and (numbers := set(map(int, re.findall(r"(?<!\w)\d{1,3}(?!\d)", text)))):
        chosen = [one for one in waiting if one.number in numbers]
        is_clear = len(chosen) == len(numbers)
        return TakenBack(chosen if is_clear else waiting, is_clear)
    return TakenBack(waiting, is_clear=len(waiting) == 1 and not had_a_draft)


def _waiting(messages: Sequence[Message]) -> list[Waiting]:
    replies = (said for said in messages if isinstance(said, AssistantMessage))
    calls = {call.id: call for said in replies for call in said.calls}
    numbers: dict[str, int] = {}
    waiting = {}
    for said in messages:
        if isinstance(said, ToolMessage) and (request := said.request_id):
            number = numbers.setdefault(request, len(numbers) + 1)
            if said.approval_id and said.call_id in calls:
                waiting[request] = Waiting(number, request, calls[said.call_id])
    return list(waiting.values())
