"""Checks that a model completes a turn with a tool call, and accepts every trusted tool."""

import asyncio
from collections.abc import Collection, Iterator, Sequence
from contextlib import aclosing, contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from zoneinfo import ZoneInfo

from axhub.ops.doctor.stores import Finding, TrustedTools, ok, warn
from axhub.pins import pinned_manifests
from axhub.settings import Settings
from gateway.registry.tools import Tool
from hub_core.errors import StartupError
from hub_core.masked import masked, masked_json, read_back
from orchestrator.model.config import OLLAMA_PREFIXES, ModelConfig
from orchestrator.model.interface import (
    AssistantMessage,
    ChatModel,
    Message,
    ModelError,
    ModelRequest,
    Reply,
    ToolMessage,
    UserMessage,
)
from orchestrator.model.llm import Llm
from orchestrator.model.window import fit
from orchestrator.turn.offers import offered
from prompts import Prompts, read_own_prompts

TOKEN = masked("RRN_k3x7a2bd")
_ASKED_TOOL = "customer.info.profile.search"
_RESULT = masked_json(name=masked("PERSON_m4q2w6ze"), phone=None, age=35, insuranceAge=36)
_GREETING = (UserMessage(content=masked("Hello.")),)


@dataclass(frozen=True)
class TrialRequest:
    request: ModelRequest
    tools: list[Tool]
    """Those in the request: as many of the first ones as the hub would offer at once."""


class Trial:
    def __init__(self, model: ChatModel, settings: Settings, tools: Sequence[Tool]) -> None:
        self.asked_tool = Tool(next(m for m in pinned_manifests() if m.name == _ASKED_TOOL))
        """Offered even where it is not trusted: the question and the result are made for it."""
        words = masked("{} 도구로 {} 고객의 보험나이를 조회해줘.", self.asked_tool.alias, TOKEN)
        self._question = (UserMessage(content=words),)
        self.requests_sent = 0
        self._model, self._settings = model, settings
        categories = {tool.manifest.category_key for tool in tools}
        today = datetime.now(ZoneInfo("Asia/Seoul")).date()
        prompts = Prompts(read_own_prompts(settings.prompts_dir))
        self._prompt = prompts.system(categories, "staff", today)

    def question(self, tools: Sequence[Tool]) -> TrialRequest:
        return self._offer(self._prompt, self._question, tools)

    def result(self, reply: Reply, tools: Sequence[Tool]) -> TrialRequest:
        """The model has seen only made-up data, so its words go back without masking."""
        calls = [
            {"id": c.id, "alias": c.alias, "arguments": c.arguments or {}} for c in reply.calls
        ]
        written = {"content": reply.text, "calls": calls, "model": self._model.label}
        said = read_back(AssistantMessage, written | dict(reply.reasoning))
        results = [ToolMessage(call_id=call.id, result=_RESULT) for call in said.calls]
        return self._offer(self._prompt, [*self._question, said, *results], tools)

    def greeting(self, tools: Sequence[Tool]) -> TrialRequest:
        """The cheapest request that puts these schemas before the provider."""
        return self._offer("Answer in one word, and call no tool.", _GREETING, tools)

    async def send(self, offer: TrialRequest) -> Reply:
        self.requests_sent += 1
        async with aclosing(self._model.stream(offer.request)) as stream:
            replies = [item async for item in stream if isinstance(item, Reply)]
        return replies[-1]

    def _offer(
        self, prompt: str, messages: Sequence[Message], tools: Sequence[Tool]
    ) -> TrialRequest:
        by_alias: dict[str, Tool] = {}
        for tool in tools[: self._settings.max_tools_offered]:
            by_alias.setdefault(tool.alias, tool)
        whole = ModelRequest(prompt, messages, [offered(tool) for tool in by_alias.values()])
        fitted = fit(whole, self._settings.model_input_tokens).request
        aliases = {tool.alias for tool in fitted.tools}
        return TrialRequest(fitted, [tool for alias, tool in by_alias.items() if alias in aliases])


_ADVICE = {
    "MODEL_AUTH": "Check its key: OPENROUTER_API_KEY, AXHUB_MODEL_API_KEY or the cloud's sign-in.",
    "MODEL_NO_CREDIT": "Add credit, or lower AXHUB_MODEL_MAX_OUTPUT_TOKENS.",
    "MODEL_REFUSED": "Check that the key may use this model, and the provider's content filter.",
    "MODEL_NOT_FOUND": "Check the model's name, AXHUB_MODEL_BASE_URL and AXHUB_MODEL_PROVIDERS.",
    "MODEL_REDIRECTED": "Set AXHUB_MODEL_BASE_URL to the final address.",
    "MODEL_RATE_LIMITED": "If it happens again, raise the account's quota.",
    "MODEL_UNAVAILABLE": "Check AXHUB_MODEL_BASE_URL, the network and the server's log.",
    "MODEL_TIMEOUT": "For a slow server, raise AXHUB_MODEL_TIMEOUT_SECONDS.",
    "MODEL_LENGTH_LIMIT": "Raise AXHUB_MODEL_MAX_OUTPUT_TOKENS, or the server's context.",
    "MODEL_CONTEXT_EXCEEDED": (
        "Raise the server's context if you can, and set AXHUB_MODEL_CONTEXT_TOKENS to it."
    ),
    "MODEL_BAD_TOOLS": "Turn tool calling on in its server, or choose another model.",
    "MODEL_BAD_PARAMETER": "Check AXHUB_MODEL_PARAMETERS and AXHUB_MODEL_MAX_OUTPUT_TOKENS.",
    "MODEL_BAD_HISTORY": (
        "Check that any proxy passes reasoning on unchanged, or choose another model."
    ),
}
_OTHERWISE = "Look for the request in the provider's log, and check AXHUB_MODEL_BASE_URL."
MAX_REQUESTS = 20
"""The most requests to one model, not counting those that find which tool it refuses."""
# Some providers refuse a schema in words that name no cause.
_MAY_BE_A_TOOL = {"MODEL_BAD_TOOLS", "MODEL_BAD_REQUEST"}
# The provider took the request, which is all that a greeting is sent to learn.
_ACCEPTED = {"MODEL_EMPTY_REPLY", "MODEL_LENGTH_LIMIT"}
_SMALLEST_WHOLE_COUNT = 1000


def check_model(config: ModelConfig, settings: Settings, trusted: TrustedTools) -> Finding:
    try:
        tried, doubts = asyncio.run(_examine(config, settings, trusted.tools))
    except StartupError as error:
        raise StartupError(f"{config.name}: {error}") from None
    if not trusted.is_complete:
        doubts.append("The database could not be read, so only the bundled tools were tried.")
    if _is_ollama(config) and not settings.model_context_tokens:
        doubts.append(
            "AXHUB_MODEL_CONTEXT_TOKENS is not set, so the hub assumes Ollama's 4,096 and offers "
            "few tools. Raise OLLAMA_CONTEXT_LENGTH on the server, and set both to the same."
        )
    said = (
        f"{config.name} completes a turn with a tool call, "
        f"and accepts {tried} of {len(trusted.tools)} tools"
    )
    return warn(" ".join([f"{said}.", *doubts])) if doubts else ok(said)


async def _examine(
    config: ModelConfig, settings: Settings, tools: Sequence[Tool]
) -> tuple[int, list[str]]:
    """How many of the tools were accepted, and what else the operator should know."""
    async with aclosing(Llm(replace(config, max_attempts=1))) as model:
        trial = Trial(model, settings, tools)
        first, sent = await _turn(trial, tools, may_cut=_is_ollama(config))
        doubts = []
        if not any(TOKEN in (call.arguments or {}).values() for call in first.calls):
            doubts.append("Its call did not hold the token as given. Score it with `axhub eval`.")
        too_large, untried = await _offer_each(trial, _without(tools, sent))
    if too_large:
        names = ", ".join(tool.name for tool in too_large)
        doubts.append(f"Too large for AXHUB_MODEL_CONTEXT_TOKENS, so never offered: {names}.")
    if untried:
        doubts.append(f"{len(untried)} were not tried: the check stops at {MAX_REQUESTS} requests.")
    return len(tools) - len(too_large) - len(untried), doubts


async def _turn(trial: Trial, tools: Sequence[Tool], *, may_cut: bool) -> tuple[Reply, list[Tool]]:
    """Gives the reply that made the call, and the tools that were offered."""
    wanted = [trial.asked_tool, *_without(tools, [trial.asked_tool])]
    with _step("Step 1, the request with tools,"):
        question = trial.question(wanted)
        first = await _send_naming_a_refused_tool(trial, question)
    aliases = {tool.alias for tool in question.tools}
    if not any(call.alias in aliases and call.arguments is not None for call in first.calls):
        raise StartupError(
            "Step 1 got an answer, but no usable tool call. Turn tool calling on in its server, "
            "check that its context is AXHUB_MODEL_CONTEXT_TOKENS, or choose another model."
        )
    with _step("Step 2, the request with the call's result,"):
        result = trial.result(first, question.tools)
        second = await trial.send(result)
    if may_cut and result.tools == question.tools:
        _require_uncut(first, second)
    return first, question.tools


async def _offer_each(trial: Trial, waiting: list[Tool]) -> tuple[list[Tool], list[Tool]]:
    """Gives the tools that fit in no request, and those that no request was left for."""
    too_large = []
    while waiting and trial.requests_sent < MAX_REQUESTS:
        try:
            offer = trial.greeting(waiting)
        except ModelError:
            too_large.append(waiting.pop(0))
            continue
        with _step("The turn completes, but a request with further tools", passing=_ACCEPTED):
            await _send_naming_a_refused_tool(trial, offer)
        waiting = _without(waiting, offer.tools)
    return too_large, waiting


async def _send_naming_a_refused_tool(trial: Trial, offer: TrialRequest) -> Reply:
    try:
        return await trial.send(offer)
    except ModelError as error:
        if error.code in _MAY_BE_A_TOOL and (tool := await _refused_one(trial, offer.tools)):
            raise _ToolRefusedError(tool, error.code) from None
        raise


class _ToolRefusedError(Exception):
    def __init__(self, tool: Tool, code: str) -> None:
        super().__init__(
            f"The provider refuses the tool {tool.name}, even alone. ({code}) "
            "Mend its schema or revoke it, and run this again: there may be others."
        )


async def _refused_one(trial: Trial, suspects: list[Tool]) -> Tool | None:
    """Found by halving. None unless it is refused alone, while another tool is accepted."""

    async def is_refused(tools: list[Tool]) -> bool:
        try:
            await trial.send(trial.greeting(tools))
        except ModelError as error:
            if error.code not in _MAY_BE_A_TOOL | _ACCEPTED:
                raise
            return error.code in _MAY_BE_A_TOOL
        return False

    try:
        if await is_refused([trial.asked_tool]):
            return None
        while len(suspects) > 1:
            half = suspects[: len(suspects) // 2]
            suspects = half if await is_refused(half) else suspects[len(half) :]
        return suspects[0] if await is_refused(suspects) else None
    except ModelError:
        return None


def _require_uncut(first: Reply, second: Reply) -> None:
    """Ollama counts a prompt after cutting it, so a longer one then counts no more tokens."""
    before, after = first.usage.prompt_tokens, second.usage.prompt_tokens
    # A smaller count can be one that leaves out what the server had cached.
    if _SMALLEST_WHOLE_COUNT <= after <= before:
        raise StartupError(
            f"The server cuts the prompt: it counted {before:,} tokens at step 1, and {after:,} "
            "for the longer step 2. Raise OLLAMA_CONTEXT_LENGTH to AXHUB_MODEL_CONTEXT_TOKENS."
        )


@contextmanager
def _step(name: str, passing: Collection[str] = ()) -> Iterator[None]:
    try:
        yield
    except _ToolRefusedError as error:
        raise StartupError(f"{name} failed. {error}") from None
    except ModelError as error:
        if error.code not in passing:
            raise StartupError(f"{name} failed. {explained(error)}") from None


def _without(tools: Sequence[Tool], others: Sequence[Tool]) -> list[Tool]:
    digests = {tool.digest for tool in others}
    return [tool for tool in tools if tool.digest not in digests]


def _is_ollama(config: ModelConfig) -> bool:
    return config.name.partition("/")[0] in OLLAMA_PREFIXES


def explained(error: ModelError) -> str:
    return f"{error.message} ({error.code}) {_ADVICE.get(error.code, _OTHERWISE)}"
