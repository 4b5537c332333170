"""What a client demands of a reply: a call, or JSON. The model is told, and the hub checks.

No provider enforces all of it beside tools and thinking, so nothing here relies on one.
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import jsonschema_rs

from gateway.registry.schemas import plain_schema
from hub_core.bounded_json import parse_json
from hub_core.errors import BadRequestError
from hub_core.limits import Limits
from hub_core.wire import JsonObject
from orchestrator.model.failures import Failure
from orchestrator.model.interface import OfferedTool, Reply
from orchestrator.model.options import JsonFormat, ReplyOptions, unsupported
from pii_gateway.masking.documents import unescaped
from pii_gateway.masking.masker import ConversationMasker
from pii_gateway.masking.model_json import masked_schema, twice_if_it_learns

_FENCED = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)
_BACKTRACKING = jsonschema_rs.FancyRegexOptions(backtrack_limit=10_000)
# A schema that has not been checked can break its reader in any of these ways.
_MALFORMED = (LookupError, TypeError, ValueError, AttributeError, RecursionError)


def require_small_enough(options: ReplyOptions, limits: Limits) -> None:
    if options.json:
        size = len(json.dumps([options.json.schema, options.json.description], ensure_ascii=False))
        if size > limits.max_message_chars:
            reason = f"the schema may be at most {limits.max_message_chars} characters"
            raise unsupported("response_format", reason)


def require_no_llm_needed(options: ReplyOptions) -> None:
    reason = "this hub has no model, and its keyword planner cannot {}. Set AXHUB_MODEL"
    if options.json:
        raise unsupported("response_format", reason.format("give structured output"))
    if options.tool_choice == "required":
        raise unsupported("tool_choice", reason.format("be made to call a tool"))


def scanned(options: ReplyOptions, masker: ConversationMasker) -> ReplyOptions:
    """The options with tokens for any personal data in the client's texts."""
    return twice_if_it_learns(masker, partial(_scanned_once, options, masker))


def _scanned_once(options: ReplyOptions, masker: ConversationMasker) -> ReplyOptions:
    wanted = options.json
    if wanted:
        name = masked_schema(masker, {"required": [wanted.name]})["required"][0]
        wanted = replace(
            wanted,
            name=wanted.name if name == wanted.name else JsonFormat().name,
            description=wanted.description and masker.prose(unescaped(wanted.description)),
            schema=wanted.schema and masked_schema(masker, wanted.schema),
        )
    return replace(options, json=wanted, stop=tuple(map(masker.prose, options.stop)))


def require_usable(options: ReplyOptions, tools: Sequence[OfferedTool]) -> None:
    if options.forced_tool and options.forced_tool not in {tool.alias for tool in tools}:
        raise BadRequestError("INVALID_REQUEST", "tool_choice: it names no tool that is offered")
    if options.tool_choice == "required" and not tools:
        raise BadRequestError("INVALID_REQUEST", "tool_choice: there is no tool to call")
    try:
        for tool in tools:
            if tool.is_clients:
                _ = tool.schema
    except _MALFORMED:
        raise _not_a_schema("tools") from None


def holds_after_a_call(options: ReplyOptions, tools: Sequence[OfferedTool]) -> bool:
    """A client never sees the hub's calls, so its demand stands until one of its own is made."""
    theirs = {tool.alias for tool in tools if tool.is_clients}
    return options.forced_tool in theirs if options.forced_tool else bool(theirs)


def validator_of(wanted: JsonFormat) -> jsonschema_rs.Validator | None:
    """Only a strict format promises that the reply fits. Raises for a schema that is none."""
    if not wanted.schema:
        return None
    if wanted.schema.get("type", "object") != "object":
        if wanted.strict:
            raise unsupported("response_format", "a strict schema must be that of an object")
        return None
    try:
        # Written out to a bounded size, so that no nest of references makes the check endless.
        schema: JsonObject = plain_schema(wanted.schema)
        if not wanted.strict:
            return None
        # The validator takes no subclass of `str`, such as the text that has a token in it.
        plain = json.loads(json.dumps(schema))
        return jsonschema_rs.Draft202012Validator(
            plain, validate_formats=False, offline=True, pattern_options=_BACKTRACKING
        )
    except _MALFORMED:
        raise _not_a_schema("response_format") from None


def _not_a_schema(parameter: str) -> BadRequestError:
    reason = "a schema is not valid JSON Schema, or has a $ref that points outside it"
    return BadRequestError("INVALID_REQUEST", f"{parameter}: {reason}")


@dataclass(frozen=True)
class Verdict:
    reply: Reply
    """Without the calls that the client ruled out."""
    document: Any = None
    """The reply's JSON, not yet masked, if that is the answer."""
    failure: Failure | None = None


@dataclass(frozen=True)
class Demands:
    """For one request to the model."""

    options: ReplyOptions
    validator: jsonschema_rs.Validator | None = None
    is_second_try: bool = False

    @property
    def withholds_text(self) -> bool:
        """Until the reply has ended, nobody knows whether its text is the answer."""
        return bool(self.options.json) or self.options.tool_choice == "required"

    @property
    def note(self) -> str:
        """For the end of the system prompt."""
        options, parts = self.options, []
        if options.tool_choice == "required":
            tool = f"`{options.forced_tool}`" if options.forced_tool else "a tool"
            parts.append(f"A program reads this reply. Call {tool}: text alone is discarded.")
        elif options.json:
            parts.append(
                "A program reads your final answer. Call any tools that you need first. Then "
                "answer with one JSON value and nothing else, with tokens as they are, in strings."
            )
            schema = json.dumps(options.json.schema, ensure_ascii=False, separators=(",", ":"))
            shape = f"It fits this JSON Schema: {schema}" if options.json.schema else None
            parts += [shape or "It is an object.", options.json.description]
        if self.is_second_try:
            parts.append("Your last reply did not do this, and was discarded.")
        return "\n\n".join(["", "## The form of your reply", *filter(None, parts)]) if parts else ""

    def without_a_forced_call(self) -> "Demands":
        if self.options.tool_choice != "required":
            return self
        return replace(self, options=replace(self.options, tool_choice="auto", forced_tool=None))

    def insisting(self) -> "Demands":
        """An answer that was not JSON is asked for again with no tools, so that every server can
        hold the model to the format."""
        is_call = self.options.tool_choice == "required"
        options = self.options if is_call else replace(self.options, tool_choice="none")
        return replace(self, options=options, is_second_try=True)

    def judge(self, reply: Reply, max_depth: int) -> Verdict:
        options = self.options
        calls = [call for call in reply.calls if options.forced_tool in (None, call.alias)]
        reply = replace(reply, calls=tuple(calls if options.parallel_calls else calls[:1]))
        if reply.calls or reply.is_cut:
            return Verdict(reply)
        if options.tool_choice == "required":
            return Verdict(reply, failure=Failure.NO_CALL)
        if not options.json:
            return Verdict(reply)
        document = _json_in(reply.text, max_depth)
        is_object = (options.json.schema or {"type": "object"}).get("type") == "object"
        if document is None or (is_object and not isinstance(document, dict)):
            return Verdict(reply, failure=Failure.BAD_JSON)
        if self.validator and not self.validator.is_valid(document):
            return Verdict(reply, failure=Failure.BAD_JSON)
        return Verdict(reply, document)


def _json_in(text: str, max_depth: int) -> Any:
    fenced = _FENCED.search(text)
    for candidate in (text, fenced[1]) if fenced else (text,):
        with suppress(BadRequestError):
            return parse_json(candidate, max_depth)
    return None
