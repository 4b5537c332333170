"""A `ModelRequest` in the OpenAI chat format, held to the rules of the strictest providers."""

import hashlib
import re
from collections.abc import Collection
from dataclasses import replace

from pydantic_core import to_json

from hub_core.customers import FOR_THE_MODEL
from hub_core.wire import JsonObject, compact
from orchestrator.model.config import BEDROCK, Endpoint
from orchestrator.model.documents import framed
from orchestrator.model.interface import (
    AssistantMessage,
    CallRecord,
    Message,
    ModelRequest,
    OfferedTool,
    Reply,
    RequestedCall,
    UserMessage,
)
from orchestrator.model.option_fields import OptionFields
from orchestrator.model.reply import THINKING_BLOCK_TYPES
from orchestrator.model.tool_schemas import ToolSchema

# Google documents this value for a call that its model did not make.
_NO_SIGNATURE = {
    "extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}
}
_GEMINI_FORMAT = "google-gemini"


class RequestBody:
    def __init__(
        self,
        request: ModelRequest,
        endpoint: Endpoint,
        *,
        with_thinking: bool,
        refused: Collection[str] = (),
    ) -> None:
        self.options = OptionFields(request, endpoint, refused)
        self.has_thinking = False
        self._endpoint = endpoint
        self._with_thinking = with_thinking
        self._schemas = {tool.alias: tool.schema for tool in request.tools}
        self.tool_fields = self._tool_fields(request)
        self.messages: list[JsonObject] = [{"role": "system", "content": request.system_prompt}]
        self._prefix = hashlib.sha256(to_json([self.tool_fields, self.messages]))
        for message in request.messages:
            self.messages.append(self._message(message))
            self._prefix.update(to_json(self.messages[-1]))
        if endpoint.needs_cache_marks:
            # The first cache mark serves every conversation with these tools, and the last serves
            # this conversation.
            for at in {0, len(self.messages) - 1}:
                self.messages[at] = _marked_for_caching(self.messages[at])

    def answered(self, reply: Reply) -> Reply:
        """The reply with the tools' own property names, and its reasoning tied to this request."""
        prefix = {"reasoning_prefix": self._prefix.hexdigest()}
        return replace(
            reply,
            calls=tuple(map(self._for_the_tool, reply.calls)),
            ignored=self.options.ignored,
            reasoning=reply.reasoning.model_copy(
                update=prefix if reply.reasoning.reasoning_details else {}
            ),
        )

    def _for_the_tool(self, call: RequestedCall) -> RequestedCall:
        if call.arguments and (schema := self._schemas.get(call.alias)):
            return replace(call, arguments=schema.to_tool(call.arguments))
        return call

    def _tool_fields(self, request: ModelRequest) -> JsonObject:
        if request.tools:
            return {"tools": [self._tool(tool) for tool in request.tools]}
        # Claude and Bedrock refuse a history with calls in a request that has no tools.
        replies = (said for said in request.messages if isinstance(said, AssistantMessage))
        called = sorted({_name(call) for said in replies for call in said.calls})
        if not called:
            return {}
        note = "Not available now. Do not call it."
        tools = {"tools": [_function(name, note, ToolSchema({}).legal) for name in called]}
        # Bedrock has no `tool_choice: none`. The gateway blocks a call that is made anyway.
        return tools if self._endpoint.prefix == BEDROCK else tools | {"tool_choice": "none"}

    def _tool(self, tool: OfferedTool) -> JsonObject:
        description = "\n".join(filter(None, (tool.title, tool.description))) or tool.alias
        sent = _function(tool.alias, description, self._schemas[tool.alias].legal)
        if tool.strict and self.options.is_strict:
            sent["function"]["strict"] = True
        return sent

    def _message(self, message: Message) -> JsonObject:
        if isinstance(message, UserMessage):
            return {"role": "user", "content": framed(message)}
        if isinstance(message, AssistantMessage):
            # A client's `stop` or `max_tokens` can leave a reply empty, which providers refuse.
            stand_in = None if message.calls else "(no text)"
            content = message.content if message.content.strip() else stand_in
            sent: JsonObject = {"role": "assistant", "content": content}
            if message.calls:
                sent["tool_calls"] = self._calls(message)
            return sent | self._reasoning(message)
        outcome: JsonObject = (
            {"error": message.error.to_json()} if message.error else message.result or {}
        )
        if message.customers and not message.error:
            outcome = outcome | {FOR_THE_MODEL: [one.for_the_model for one in message.customers]}
        return {"role": "tool", "tool_call_id": message.call_id, "content": compact(outcome)}

    def _calls(self, message: AssistantMessage) -> list[JsonObject]:
        calls = []
        for call in message.calls:
            schema = self._schemas.get(call.alias)
            arguments = schema.to_model(call.arguments) if schema else call.arguments
            function = {"name": _name(call), "arguments": compact(arguments)}
            signature = message.call_signatures.get(call.id, {})
            calls.append({"id": call.id, "type": "function", "function": function} | signature)
        if self._endpoint.needs_call_signatures and not message.call_signatures:
            calls[0] |= _NO_SIGNATURE
        return calls

    def _reasoning(self, message: AssistantMessage) -> JsonObject:
        """Claude refuses a thinking block once anything before it has changed. Gemini needs its
        blocks back in any case."""
        is_valid = self._with_thinking and message.reasoning_prefix == self._prefix.hexdigest()
        fields: JsonObject = {}
        for block in message.reasoning_details:
            if not isinstance(block, dict):
                continue
            if is_valid or str(block.get("format")).startswith(_GEMINI_FORMAT):
                self.has_thinking |= is_valid
                is_native = block.get("type") in THINKING_BLOCK_TYPES
                name = "thinking_blocks" if is_native else "reasoning_details"
                fields.setdefault(name, []).append(block)
        if message.reasoning_content:
            fields["reasoning_content"] = message.reasoning_content
        return fields


def _function(name: str, description: str, parameters: JsonObject) -> JsonObject:
    function = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


def _name(call: CallRecord) -> str:
    # A name from a client's history, with a dot in it say, would fail every later request.
    name = re.sub("[^A-Za-z0-9_-]", "_", call.alias)
    return (name if name[:1].isalpha() else f"t_{name}")[:64]


def _marked_for_caching(message: JsonObject) -> JsonObject:
    if not message["content"]:
        return message
    part = {"type": "text", "text": message["content"], "cache_control": {"type": "ephemeral"}}
    return message | {"content": [part]}
