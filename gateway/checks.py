"""The checks on a tool call. Each says nothing, or why the call is blocked."""

import json

from gateway.calls import ToolCall
from gateway.catalogue import Offer
from hub_core.bounded_json import is_deeper
from hub_core.decision import Check, Decision
from hub_core.limits import Limits
from hub_core.masked import Problem
from hub_core.wire import JsonObject
from pii_gateway.arguments import Arguments
from pii_gateway.own_words import problem


class Checklist:
    """Keeps each verdict, up to the first that blocks."""

    def __init__(self) -> None:
        self.checks: list[Check] = []
        self.refusal: Problem | None = None

    def passes(self, name: str, refusal: Problem | None) -> bool:
        decision = Decision.BLOCK if refusal else Decision.ALLOW
        self.checks.append(Check(name=name, decision=decision, code=refusal and refusal.code))
        self.refusal = refusal
        return refusal is None


def registered(offer: Offer | None) -> Problem | None:
    return None if offer else problem("TOOL_NOT_REGISTERED", "There is no tool of that name.")


def in_tool_group(call: ToolCall, offer: Offer) -> Problem | None:
    if call.group.includes(offer.tool.manifest):
        return None
    return problem("TOOL_NOT_ALLOWED", "This caller may not use that tool.")


def available(offer: Offer) -> Problem | None:
    if offer.origins:
        return None
    return problem("TOOL_UNAVAILABLE", f"{offer.tool.name} is unavailable: its pod is down.")


def well_formed(arguments: JsonObject | None, limits: Limits) -> Problem | None:
    if arguments is None:
        return problem(
            "MALFORMED_ARGUMENTS",
            "The arguments were cut off or are not a JSON object, so nothing ran. "
            "Send the whole call again.",
        )
    depth, size = limits.max_json_depth, limits.max_argument_chars
    if is_deeper(arguments, depth) or len(json.dumps(arguments, ensure_ascii=False)) > size:
        reason = f"Arguments may be at most {size} characters long and {depth} levels deep."
        return problem("ARGUMENTS_TOO_LARGE", reason)
    return None


def fits_schema(offer: Offer, arguments: Arguments) -> Problem | None:
    violation = offer.tool.argument_violation(arguments.sent)
    return (
        problem("INVALID_ARGUMENTS", f"The arguments do not fit: {violation}.")
        if violation
        else None
    )
