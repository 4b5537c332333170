"""What each permission needs, and how long a tool may take."""

from collections.abc import Mapping
from enum import StrEnum
from fnmatch import fnmatchcase
from typing import TypeVar

from pydantic import Field, PositiveFloat

from hub_core.manifest import ToolManifest
from hub_core.principal import Principal
from hub_core.wire import StrictModel

T = TypeVar("T")


class Rule(StrEnum):
    """From the most lenient to the strictest."""

    ALLOW = "allow"
    REQUESTER = "requester"
    """The person who asked must confirm."""
    APPROVER = "approver"
    """An approver who is not the requester must confirm."""
    BLOCK = "block"

    @property
    def strictness(self) -> int:
        return list(Rule).index(self)


_DEFAULT_RULES = {
    "*:read": Rule.ALLOW,
    "sms:send": Rule.REQUESTER,
    "payout:write": Rule.APPROVER,
}


def _most_specific(by_pattern: Mapping[str, T], name: str) -> T | None:
    matching = [pattern for pattern in by_pattern if fnmatchcase(name, pattern)]
    return by_pattern[max(matching, key=lambda p: len(p.replace("*", "")))] if matching else None


class Policy(StrictModel):
    """Keys are patterns, in which `*` stands for anything. The most specific one applies."""

    permissions: dict[str, Rule] = Field(default_factory=dict)
    timeout_seconds: dict[str, PositiveFloat] = Field(default_factory=dict)

    def rule_for(self, manifest: ToolManifest, principal: Principal) -> Rule:
        rules = [
            _most_specific(self.permissions, permission)
            or _most_specific(_DEFAULT_RULES, permission)
            or Rule.BLOCK
            for permission in manifest.permissions
        ]
        if manifest.requires_approval or manifest.hints.destructive:
            rules.append(Rule.REQUESTER)
        rule = max(rules, key=lambda rule: rule.strictness)
        return Rule.APPROVER if rule is Rule.REQUESTER and not principal.is_person else rule

    def timeout_for(self, tool: str) -> float | None:
        return _most_specific(self.timeout_seconds, tool)
