"""Which of a client's options one model is sent, and in which spelling.

The rules go by the model's name. What they let through and the provider refuses is left out of
the next attempt, which is safe because the hub checks formats, calls and stops itself.
"""

import re
from collections.abc import Collection

from hub_core.wire import JsonObject
from orchestrator.model.config import AZURE, BEDROCK, CAPS, OLLAMA_PREFIXES, OPENROUTER, Endpoint
from orchestrator.model.failures import Failure
from orchestrator.model.interface import ModelError, ModelRequest
from orchestrator.model.options import JsonFormat

STRICT = "tools.strict"

_CONSTRAINTS = frozenset({"response_format", "tool_choice", STRICT})
_USUAL_HINTS = frozenset({"temperature", "top_p"})
_SAMPLING = _USUAL_HINTS | {"top_k"}
_PENALTIES = frozenset({"frequency_penalty", "presence_penalty"})
_THINKING = frozenset({"reasoning", "reasoning_effort", "thinking"})
_REFUSALS = (
    *(Failure.BAD_REQUEST, Failure.BAD_PARAMETER, Failure.BAD_TOOLS, Failure.BAD_HISTORY),
    Failure.NOT_FOUND,
)
_MOST_STOPS = 4

_CLAUDE_THAT_SAMPLES = re.compile(r"claude-(?:3|[a-z]+-4(?![.-][7-9]\b))")
_CLAUDE_THAT_THINKS = re.compile(r"claude-[a-z]+-[5-9]")
_OLDER_GEMINI = re.compile(r"gemini-[12]\b")
_OWN_SERVERS = ("hosted_vllm", "lm_studio", *OLLAMA_PREFIXES)


class OptionFields:
    def __init__(self, request: ModelRequest, endpoint: Endpoint, refused: Collection[str]) -> None:
        self._request, self._endpoint = request, endpoint
        self._model = endpoint.name.lower()
        self._is_claude = endpoint.prefix == "anthropic" or "claude" in self._model
        self._is_translated = not (endpoint.speaks_openai or endpoint.prefix == AZURE)
        asked = self._asked()
        left_out = {*refused, *endpoint.decided, *self._not_taken()}
        self._sent = {name: value for name, value in asked.items() if name not in left_out}
        self._stops_thinking = "tool_choice" in self._sent and bool(
            _CLAUDE_THAT_THINKS.search(self._model)
        )
        if self._stops_thinking:
            self._sent.pop("reasoning_effort", None)

    @property
    def is_strict(self) -> bool:
        return STRICT in self._sent

    @property
    def ignored(self) -> tuple[str, ...]:
        """What neither the model is sent nor the hub makes up for."""
        asked, own = self._asked(), self._endpoint.parameters
        unsent = ({*self._request.options.hints, STRICT} & asked.keys()) - self._sent.keys()
        return tuple(sorted(name for name in unsent if own.get(name) != asked[name]))

    @property
    def parameters(self) -> JsonObject:
        """The operator's and the client's together."""
        endpoint = self._endpoint
        fields = endpoint.parameters | {k: v for k, v in self._sent.items() if k != STRICT}
        if wanted := self._request.options.max_tokens:
            cap = next(filter(fields.__contains__, CAPS), endpoint.cap_name)
            fields[cap] = min(wanted, fields.get(cap, wanted))
        if endpoint.prefix == OPENROUTER and "reasoning_effort" in self._sent:
            fields["reasoning"] = {"effort": fields.pop("reasoning_effort")}
        if self._stops_thinking and endpoint.prefix == OPENROUTER:
            fields["reasoning"] = {"enabled": False}
        elif self._stops_thinking:
            fields["thinking"] = {"type": "disabled"}
        return fields

    def suspects(self, error: ModelError) -> frozenset[str]:
        """The fields to leave out after this failure, the least missed first."""
        if not any(refusal.is_code_of(error) for refusal in _REFUSALS):
            return frozenset()
        sent = frozenset(self._sent)
        groups = [sent - _USUAL_HINTS - _CONSTRAINTS, sent & _USUAL_HINTS]
        groups.insert(0 if Failure.BAD_TOOLS.is_code_of(error) else 2, sent & _CONSTRAINTS)
        return next(filter(None, groups), frozenset())

    def _asked(self) -> JsonObject:
        options, tools = self._request.options, self._request.tools
        asked = dict(options.hints)
        # Claude refuses a stop that is only white space.
        if stops := [stop for stop in options.stop if stop.strip() or not self._is_claude]:
            asked["stop"] = stops[:_MOST_STOPS]
        if tools and not options.parallel_calls:
            asked["parallel_tool_calls"] = False
        if any(tool.strict for tool in tools):
            asked[STRICT] = True
        if tools and options.tool_choice == "required":
            named = {"type": "function", "function": {"name": options.forced_tool}}
            asked["tool_choice"] = named if options.forced_tool else "required"
        elif options.json:
            asked["response_format"] = _response_format(options.json)
        return asked

    def _not_taken(self) -> set[str]:
        endpoint, names = self._endpoint, set[str]()
        if endpoint.is_openai_reasoner:
            names |= _SAMPLING | _PENALTIES | {"stop"}
        else:
            names.add("verbosity")
        if self._is_claude:
            names |= _PENALTIES | {"seed", STRICT}
            if not _CLAUDE_THAT_SAMPLES.search(self._model):
                names |= _SAMPLING
        if endpoint.decided & _THINKING:
            # Claude takes neither of these while it thinks.
            names |= {"reasoning_effort", *(_SAMPLING | {"tool_choice"} if self._is_claude else ())}
        if self._is_translated:
            names |= {"parallel_tool_calls", STRICT}
        elif endpoint.prefix == OPENROUTER and (self._is_claude or endpoint.is_openai_reasoner):
            names.add("parallel_tool_calls")
        elif endpoint.prefix in OLLAMA_PREFIXES:
            names |= {"top_k", STRICT}
        return names if self._takes_a_format() else names | {"response_format"}

    def _takes_a_format(self) -> bool:
        """Where a format would keep the model from calling tools, the prompt alone gives it."""
        prefix = self._endpoint.prefix
        if self._is_translated and (self._is_claude or prefix == BEDROCK):
            # For the others LiteLLM forces a tool of its own, which shuts out the hub's.
            return prefix == "anthropic" and bool(_CLAUDE_THAT_THINKS.search(self._model))
        is_exclusive = prefix in _OWN_SERVERS or _OLDER_GEMINI.search(self._model)
        return not (is_exclusive and self._request.tools)


def _response_format(wanted: JsonFormat) -> JsonObject:
    if wanted.schema is None:
        return {"type": "json_object"}
    named: JsonObject = {"name": wanted.name, "schema": wanted.schema}
    if wanted.description:
        named["description"] = wanted.description
    if wanted.strict is not None:
        named["strict"] = wanted.strict
    return {"type": "json_schema", "json_schema": named}
