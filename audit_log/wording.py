"""Tells what was said in a record's texts from the frame that the hub put around it."""

from collections.abc import Callable
from typing import Any

from audit_log.events import Action
from hub_core.wire import JsonObject

Rewrite = Callable[[Any], Any]
"""Is given a text, or a tool's arguments or result."""


def reworded(action: str, texts: JsonObject, rewrite: Rewrite) -> JsonObject:
    """The hub's own keys, roles, ids and tool names stay, whatever `rewrite` would do to them."""

    def of_field(name: str, value: Any) -> Any:
        if name == "data" and action == Action.MODEL_REQUEST and "newMessages" in value:
            return value | {"newMessages": [_message(m, rewrite) for m in value["newMessages"]]}
        return rewrite(value)

    return {name: of_field(name, value) for name, value in texts.items()}


def _message(message: JsonObject, rewrite: Rewrite) -> JsonObject:
    # A field that is not named here is taken for wording, so a new one cannot keep a value.
    def of_field(name: str, value: Any) -> Any:
        if name in ("role", "id", "callId", "aboutCalls", "approvalId", "code"):
            return value
        if name == "alias" and value.isascii():
            return value
        if name == "calls":
            return [_message(call, rewrite) for call in value]
        return _message(value, rewrite) if name == "error" else rewrite(value)

    return {name: of_field(name, value) for name, value in message.items()}
