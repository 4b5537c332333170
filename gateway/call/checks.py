"""The checks of a tool call. Each returns None to pass it, or the `Problem` that blocks it."""

import json
from collections.abc import Collection

from gateway.policy.approval import Approval
from gateway.policy.rules import Rule
from gateway.policy.switches import SwitchedOff, Target, is_switched_off
from gateway.registry.catalogue import Upstream
from gateway.registry.tools import Tool, ToolGroup
from gateway.trust.registry import TrustState
from hub_core.bounded_json import is_deeper
from hub_core.limits import Limits
from hub_core.masked import Problem, masked, problem
from hub_core.pod_protocol import PodFailure
from hub_core.principal import Principal
from hub_core.wire import JsonObject
from pii_gateway.masking.arguments import Arguments
from pii_gateway.masking.masker import DROPPED

_DISTRUST = {
    TrustState.NOT_REGISTERED: ("TOOL_NOT_REGISTERED", masked("is not in the trust registry")),
    TrustState.NOT_APPROVED: ("TOOL_NOT_APPROVED", masked("has not been approved by an admin")),
    TrustState.REVOKED: ("TOOL_REVOKED", masked("has been revoked")),
    TrustState.WRONG_VERSION: (
        "TOOL_VERSION_MISMATCH",
        masked("is not the version that was approved"),
    ),
    TrustState.ALTERED: ("MANIFEST_ALTERED", masked("has changed since it was approved")),
}

UNKNOWN_TOOL = problem("TOOL_NOT_REGISTERED", "There is no tool of that name.")
CALLER_REMOVED = problem("PRINCIPAL_REMOVED", "This caller, or their key, has been removed.")
NOT_OWN_RECORD = problem("NOT_OWN_RECORD", "There is no such record among this customer's own.")
NO_IDENTITY = problem(
    "IDENTITY_UNAVAILABLE",
    "The hub could not look up who the signed-in customer is. Ask them for their RRN.",
)
ANOTHERS_FILE_SINCE = problem(
    "ANOTHER_RRN_IN_FILE",
    "Since the request was made, a value has turned out to be from a file that names another RRN, "
    "not this customer's, so it did not run. Check with the user. If it is right, ask again.",
)
MIXED_SINCE = problem(
    "CUSTOMERS_MIXED",
    "Since the request was made, its values have turned out to be two customers', so it did not "
    "run. Check them with the user. If they are right, ask again.",
)


def in_tool_group(group: ToolGroup, tool: Tool) -> Problem | None:
    if group.includes(tool):
        return None
    return problem("TOOL_NOT_ALLOWED", "This caller may not use that tool.")


def trusted(tool: Tool, state: TrustState) -> Problem | None:
    if state is TrustState.TRUSTED:
        return None
    code, reason = _DISTRUST[state]
    return problem(code, "{} {}.", tool.name, reason)


def switched_on(off: SwitchedOff, principal: Principal, tool: Tool) -> Problem | None:
    if is_switched_off(principal, off):
        return problem("PRINCIPAL_DISABLED", "An admin has switched this caller off.")
    if (Target.TOOL, tool.name) in off:
        return problem("TOOL_DISABLED", "An admin has switched {} off.", tool.name)
    return None


def permitted(tool: Tool, rule: Rule) -> Problem | None:
    if rule is not Rule.BLOCK:
        return None
    return problem(
        "PERMISSION_DENIED",
        "Policy does not grant all that {} needs: {}.",
        tool.name,
        tool.permissions,
    )


def available(upstream: Upstream, *, is_breaker_open: bool) -> Problem | None:
    name = upstream.tool.name
    if not upstream.origins:
        host = masked("server") if upstream.tool.server else masked("pod")
        return problem("TOOL_UNAVAILABLE", "{} is unavailable: its {} is down.", name, host)
    if is_breaker_open:
        return problem("CIRCUIT_OPEN", "{} is unavailable for a moment: it keeps failing.", name)
    return None


def well_formed(arguments: JsonObject | None, limits: Limits) -> Problem | None:
    if arguments is None:
        return problem(
            "MALFORMED_ARGUMENTS",
            "The arguments were cut off or are not a JSON object, so nothing ran. "
            "Send the whole call again.",
        )
    depth, size = limits.max_json_depth, limits.max_argument_chars
    if is_deeper(arguments, depth) or len(json.dumps(arguments, ensure_ascii=False)) > size:
        return problem(
            "ARGUMENTS_TOO_LARGE",
            "Arguments may be at most {} characters long and {} levels deep.",
            size,
            depth,
        )
    return None


def fits_schema(tool: Tool, arguments: JsonObject) -> Problem | None:
    violation = tool.argument_violation(arguments)
    if violation is None:
        return None
    return problem("INVALID_ARGUMENTS", "The arguments do not fit: {}.", violation)


def own_records(principal: Principal, subjects: Collection[str]) -> Problem | None:
    if principal.customer is None or set(subjects) <= {principal.customer.reference}:
        return None
    return NOT_OWN_RECORD


def belongs_to_caller(
    principal: Principal, tool: Tool, error: PodFailure | None, subjects: Collection[str]
) -> bool:
    """A customer gets a pod's answer only if the pod reports that it is about that customer.

    A missing record is refused like another customer's, so that guessing numbers reveals nothing.
    """
    if principal.customer is None or subjects:
        return own_records(principal, subjects) is None
    is_about_the_call = error and (
        error.retryable or error.outcome_unknown or error.code == "INVALID_ARGUMENTS"
    )
    return bool(is_about_the_call) or not tool.manifest.customer_records


def reviewable(arguments: Arguments) -> Problem | None:
    """Refuses arguments with a secret: the approver must see them whole, and never a secret."""
    if str(arguments.recorded).count(DROPPED) <= str(arguments.sent).count(DROPPED):
        return None
    return problem(
        "SECRET_IN_ARGUMENTS",
        "The text holds something like a password or a one-time code. Leave it out.",
    )


def still_covers(approval: Approval, tool: Tool, rule: Rule) -> Problem | None:
    if approval.manifest_hash == tool.digest and rule.strictness <= approval.decider.strictness:
        return None
    return problem("APPROVAL_STALE", "The tool or its policy has changed since the request.")
