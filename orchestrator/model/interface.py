"""What the turn loop needs from a model. Whatever goes in is masked; what comes out is not yet."""

from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import not_
from typing import Annotated, Any, Literal, Protocol

from pydantic import Field

from gateway.registry.schemas import plain_schema
from hub_core.customers import Customer, CustomerWarning
from hub_core.decision import Check, Decision
from hub_core.errors import HubError
from hub_core.masked import Facts, Masked, MaskedJson, MaskedModel, Problem, masked
from hub_core.wire import JsonObject, WireModel
from orchestrator.model.options import ReplyOptions
from orchestrator.model.tool_schemas import ToolSchema


class AttachmentFacts(Facts):
    attachment_id: str
    format: str
    pages: int
    """Pages or sheets. A text that has neither counts as one."""
    ocr: bool
    chars: int
    parts: int


class Attached(AttachmentFacts, MaskedModel):
    """An attachment as a message holds it. The rest of a long one is read through a tool."""

    parts_given: int
    text: Masked
    """Its first `parts_given` parts."""


class UserMessage(MaskedModel):
    role: Literal["user"] = "user"
    content: Masked
    """What the user typed. A document's text is never part of it."""
    attachments: tuple[Attached, ...] = Field(default=(), exclude_if=not_)
    about_calls: tuple[str, ...] = ()
    """Set on a notice from the hub: the earlier calls whose results have just arrived."""
    subjects: tuple[str, ...] = ()
    """Keyed references to the customers whom it names. They are for the audit log alone."""
    turn: str | None = None
    trace_id: str | None = None
    offered: tuple[str, ...] = ()
    """The aliases of the tools that its turn began with, the most useful first. It is empty if
    none had to be left out."""


class CallRecord(MaskedModel):
    """A tool call as the history keeps it."""

    id: str
    alias: Masked
    arguments: MaskedJson


class Reasoning(WireModel):
    """What a provider wants back with its own reply. It is never shown."""

    reasoning_details: tuple[Any, ...] = Field(default=(), repr=False)
    """Blocks of thinking, most of them signed or encrypted."""
    reasoning_prefix: str | None = None
    """A digest of the request that the blocks answered."""
    reasoning_content: str | None = Field(default=None, repr=False)
    call_signatures: dict[str, JsonObject] = Field(default_factory=dict, repr=False)
    """By a call's id, the provider's own fields on that call."""


class AssistantMessage(Reasoning, MaskedModel):
    role: Literal["assistant"] = "assistant"
    content: Masked
    calls: tuple[CallRecord, ...] = ()
    model: str | None = None
    """Which model wrote it. No other can read its reasoning."""
    turn: str | None = None
    instructions: Masked | None = Field(default=None, exclude_if=lambda text: text is None)
    """A client's system messages, which hold from here on for whoever goes on from a response."""
    trace_id: str | None = None
    unfinished: Problem | None = None
    """Why the turn ended here without an answer. `content` is what had been streamed by then."""
    parts_read: dict[str, tuple[int, ...]] = Field(default_factory=dict, exclude_if=not_)
    """By attachment, the parts that the model was first sent in the request that this answers."""

    def without_reasoning(self) -> "AssistantMessage":
        return self.model_copy(update=dict(Reasoning()))


class CallReport(MaskedModel):
    """How a call went, for the person who reads the conversation later. No model is sent it."""

    name: Masked | None
    """None if no tool has the name that was asked for."""
    decision: Decision
    checks: tuple[Check, ...]
    duration_ms: int | None = None
    approval_id: Masked | None = None
    """The approval that it waited for."""
    warning: CustomerWarning | None = None
    is_look_up: bool = False
    """Whether it made its customers the current ones."""
    found: tuple[Masked, ...] | None = None
    """For a search: the real names of the tools that it found."""


class ToolMessage(MaskedModel):
    """The answer to one call: `result` or `error`."""

    role: Literal["tool"] = "tool"
    call_id: str
    result: MaskedJson | None = None
    error: Problem | None = None
    approval_id: Masked | None = None
    """Set while this message is a placeholder for a call that waits for approval."""
    client_call_id: str | None = None
    """Set if the client runs the call: the id that it was given. Until it answers, `error` is."""
    report: CallReport | None = None
    subjects: tuple[str, ...] = ()
    customers: tuple[Customer, ...] = ()
    """Whose result, or whose refused call, it is."""
    offered: tuple[str, ...] = ()
    """For a search: the aliases of the turn's tools after it, the most useful first."""
    parts_read: dict[str, tuple[int, ...]] = Field(default_factory=dict, exclude_if=not_)
    """For a reading: by attachment, the parts that `result` holds."""

    @property
    def request_id(self) -> Masked | None:
        """The call's approval, whether or not it has been decided."""
        return self.approval_id or (self.report.approval_id if self.report else None)


Message = Annotated[UserMessage | AssistantMessage | ToolMessage, Field(discriminator="role")]


@dataclass(frozen=True)
class OfferedTool:
    """A tool as the model sees it. The schemas have no `$ref`, and keep their `x-pii` marks."""

    alias: str
    title: str
    description: str
    examples: tuple[str, ...]
    parameters: JsonObject
    output_schema: JsonObject
    is_clients: bool = False
    """Whether the client runs it, so that a call to it ends the turn."""
    strict: bool = False
    """Whether the client asks that a call's arguments fit the schema exactly."""

    @cached_property
    def schema(self) -> ToolSchema:
        """As providers take it. A client's `parameters` may still hold references."""
        return ToolSchema(plain_schema(self.parameters) if self.is_clients else self.parameters)


@dataclass(frozen=True, slots=True)
class ModelRequest:
    system_prompt: str
    messages: Sequence[Message]
    tools: Sequence[OfferedTool]
    options: ReplyOptions = field(default_factory=ReplyOptions)


class Usage(Facts):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    total_tokens: int = 0
    cached_tokens: int = 0
    """Those of the prompt tokens that the provider read from its cache."""
    cost: float | None = None
    """As the provider reports it: for OpenRouter, in credits."""

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Usage(
            cost=sum(costs) if costs else None,
            prompt_tokens=self.prompt_tokens + other.prompt_tokens,
            completion_tokens=self.completion_tokens + other.completion_tokens,
            total_tokens=self.total_tokens + other.total_tokens,
            cached_tokens=self.cached_tokens + other.cached_tokens,
        )


@dataclass(frozen=True, slots=True)
class TextDelta:
    text: str


@dataclass(frozen=True, slots=True)
class Thinking:
    """The model is at work, and has nothing to show yet."""


@dataclass(frozen=True, slots=True)
class RequestedCall:
    id: str
    """Unique in the conversation, and made of at most 40 letters, digits, `_` and `-`."""
    alias: str
    arguments: JsonObject | None
    """None when they were cut off or malformed. Such a call never runs."""


@dataclass(frozen=True, slots=True)
class Reply:
    """The last item of a stream that ended properly."""

    text: str
    calls: tuple[RequestedCall, ...] = ()
    reasoning: Reasoning = field(default_factory=Reasoning)
    usage: Usage = field(default_factory=Usage)
    provider: str | None = None
    generation_id: str | None = None
    is_cut: bool = False
    """Whether it ended at the client's own `max_tokens`."""
    ignored: tuple[str, ...] = ()
    """The client's hints that the model was not sent."""


StreamItem = TextDelta | Thinking | Reply


class ModelError(HubError):
    """The model gave no usable reply. The message is ours: a provider's may quote the request."""

    status = 502
    is_after_first_token = False

    def __init__(self, code: str, message: str, *, retryable: bool) -> None:
        super().__init__(code, message)
        self.retryable = retryable


class ChatModel(Protocol):
    @property
    def label(self) -> str:
        """Which model answers, for `start` events, pages and the audit log."""

    @property
    def is_llm(self) -> bool: ...

    def stream(self, request: ModelRequest) -> AsyncGenerator[StreamItem, None]:
        """Yields text as it arrives and then one `Reply`, or raises `ModelError`."""

    async def aclose(self) -> None: ...


REQUEST_ID = masked("requestId")
WITHDRAW_ALIAS = masked("axhub_withdraw_request")

WITHDRAW = OfferedTool(
    alias=WITHDRAW_ALIAS,
    title="요청 철회",
    description=(
        "Withdraws a call of this conversation that still waits for approval, so that it can never "
        "run. Call it when the user takes a request back, and before you send a corrected one."
    ),
    examples=(),
    parameters={
        "type": "object",
        "properties": {
            REQUEST_ID: {
                "type": "string",
                "description": "From the waiting call's result. Needed if several calls wait.",
            }
        },
    },
    output_schema={},
)

QUERY = masked("query")
FIND_TOOLS_ALIAS = masked("find_tools")

FIND_TOOLS = OfferedTool(
    alias=FIND_TOOLS_ALIAS,
    title="도구 찾기",
    description="Searches the tools left out of your list. You can then call what it finds.",
    examples=(),
    parameters={
        "type": "object",
        "properties": {
            QUERY: {
                "type": "string",
                "description": "One task, in formal Korean business terms. No personal data.",
            }
        },
        "required": [QUERY],
    },
    output_schema={},
)

READ_ATTACHMENT_ALIAS = masked("axhub_read_attachment")

READ_ATTACHMENT = OfferedTool(
    alias=READ_ATTACHMENT_ALIAS,
    title="첨부 읽기",
    description="Reads as many parts of an attachment as fit. Go on from the result's `nextPart`.",
    examples=(),
    parameters={
        "type": "object",
        "properties": {
            "attachmentId": {"type": "string"},
            "part": {"type": "integer", "description": "The part to begin at."},
            "find": {"type": "string", "description": "Only parts with this word or token."},
        },
        "required": ["attachmentId"],
    },
    output_schema={},
)

HUB_ALIASES = frozenset({WITHDRAW_ALIAS, FIND_TOOLS_ALIAS, READ_ATTACHMENT_ALIAS})
"""The tools that the hub runs itself. No other tool is offered under one of these names."""
