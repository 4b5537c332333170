"""A `ModelRequest` in the OpenAI chat format."""

import json
import re
from typing import Any

from hub_core.manifest import PII_MARK
from hub_core.wire import JsonObject
from orchestrator.model.interface import (
    AssistantMessage,
    CallRecord,
    Message,
    ModelRequest,
    OfferedTool,
    UserMessage,
)

# Under these keywords the keys are field names, and under the next ones the values are data.
_NAMED_SCHEMAS = frozenset({"properties", "patternProperties", "dependentSchemas", "$defs"})
_LITERALS = frozenset({"const", "default", "enum", "examples"})


def request_body(request: ModelRequest) -> JsonObject:
    system = {"role": "system", "content": request.system_prompt}
    body: JsonObject = {"messages": [system, *map(_message, request.messages)]}
    if request.tools:
        body["tools"] = [_tool(tool) for tool in request.tools]
    return body


def _message(message: Message) -> JsonObject:
    if isinstance(message, UserMessage):
        return {"role": "user", "content": message.content}
    if isinstance(message, AssistantMessage):
        sent: JsonObject = {"role": "assistant", "content": message.content}
        if message.calls:
            sent["content"] = message.content if message.content.strip() else None
            sent["tool_calls"] = [_call(call) for call in message.calls]
        if message.reasoning_details:
            sent["reasoning_details"] = list(message.reasoning_details)
        return sent
    outcome = {"error": message.error.to_json()} if message.error else message.result or {}
    return {"role": "tool", "tool_call_id": message.call_id, "content": _compact(outcome)}


def _call(call: CallRecord) -> JsonObject:
    # A name that the model made up, with a dot in it say, would fail every later request.
    name = re.sub("[^A-Za-z0-9_-]", "_", call.alias)[:64] or "_"
    function = {"name": name, "arguments": _compact(call.arguments)}
    return {"id": call.id, "type": "function", "function": function}


def _tool(tool: OfferedTool) -> JsonObject:
    function = {
        "name": tool.alias,
        "description": "\n".join(filter(None, (tool.title, tool.description))),
        "parameters": {"type": "object", "properties": {}} | _without_marks(tool.parameters),
    }
    return {"type": "function", "function": function}


def _without_marks(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_without_marks(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    kept = {}
    for keyword, value in schema.items():
        if keyword in _NAMED_SCHEMAS and isinstance(value, dict):
            kept[keyword] = {name: _without_marks(inner) for name, inner in value.items()}
        elif not keyword.startswith(PII_MARK):
            kept[keyword] = value if keyword in _LITERALS else _without_marks(value)
    return kept


def _compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
