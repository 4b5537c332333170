"""What the hub takes from an AG-UI request. State, tools and forwarded props are never read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ag_ui.core import ContentPart, ResumeEntry, RunAgentInput, TextPart
from pydantic import (
    Field,
    StrictBool,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
)

from hub_core.errors import BadRequestError
from hub_core.wire import StrictModel
from orchestrator.protocols.transcript import Told, said_to_the_user


# It forbids other fields, so that an approval with edited arguments is not taken for a plain one.
class Verdict(StrictModel):
    approved: StrictBool
    reason: str = Field("", max_length=1000, repr=False)


@dataclass(frozen=True)
class Answer:
    approval_id: str
    verdict: Verdict | None
    withdraws: bool

    @classmethod
    def of(cls, entry: ResumeEntry) -> "Answer":
        withdraws = entry.status == "cancelled"
        if withdraws or entry.payload in (None, {}):
            return cls(entry.interrupt_id, None, withdraws)
        try:
            return cls(entry.interrupt_id, Verdict.model_validate(entry.payload), withdraws)
        except ValidationError:
            raise _invalid(
                "resume: a payload has `approved`, true or false, and at most a short `reason`"
            ) from None


class RunInput(RunAgentInput):
    @field_validator("messages", mode="wrap")
    @classmethod
    def _quoting_nothing(cls, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        # Pydantic's own error quotes a role or a part's type that it does not know.
        try:
            return validate(given)
        except ValidationError:
            raise ValueError("each needs an `id`, an AG-UI `role` and its `content`") from None


@dataclass(frozen=True, repr=False)
class Run:
    """Nothing here has been scanned."""

    thread: str
    instructions: list[str]
    earlier: list[Told]
    latest: list[str]
    """The user's messages that the history ends with."""
    replies: str
    """What the client says it was shown, tool results included."""
    known_calls: set[str]
    answers: list[Answer]

    @classmethod
    def of(cls, given: RunInput) -> "Run":
        instructions, told, calls = [], [], set[str]()
        for one in given.messages:
            if one.role == "system" or one.role == "developer":
                instructions.append(one.content)
            elif one.role == "user" or one.role == "assistant" or one.role == "tool":
                told.append(Told(one.role, _text(one.content or "")))
            if one.role == "assistant":
                calls.update(call.id for call in one.tool_calls or ())
        instructions += (f"{one.description}: {one.value}" for one in given.context or ())
        latest: list[str] = []
        while told and told[-1].role == "user":
            latest.append(told.pop().text)
        answers = [Answer.of(entry) for entry in given.resume or ()]
        if not (latest or answers):
            raise _invalid("messages: the last one must be the user's, unless the run has `resume`")
        if len({answer.approval_id for answer in answers}) < len(answers):
            raise _invalid("resume: it answers one interrupt twice")
        earlier = [one for one in told if one.role != "tool"]
        replies = said_to_the_user(told)
        return cls(given.thread_id, instructions, earlier, latest[::-1], replies, calls, answers)


def _text(content: str | Sequence[ContentPart]) -> str:
    if isinstance(content, str):
        return content
    texts = [part.text for part in content if isinstance(part, TextPart)]
    if len(texts) < len(content):
        reason = "messages: images, audio and files cannot be scanned, so send only text"
        raise BadRequestError("UNSUPPORTED_CONTENT", reason)
    return "\n".join(texts)


def _invalid(reason: str) -> BadRequestError:
    return BadRequestError("INVALID_REQUEST", reason)
