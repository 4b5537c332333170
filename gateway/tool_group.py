"""The tools that one request may use."""

from collections.abc import Collection
from dataclasses import dataclass

from gateway.tools import Tool
from hub_core.errors import ForbiddenError
from hub_core.principal import Principal


@dataclass(frozen=True)
class ToolGroup:
    principal: Principal
    only_categories: frozenset[str] | None = None
    only_tools: frozenset[str] | None = None

    @classmethod
    def of(
        cls,
        principal: Principal,
        category_keys: Collection[str] | None = None,
        tools: Collection[str] | None = None,
    ) -> "ToolGroup":
        """A request may narrow the principal's own group, and never widen it."""
        if not principal.category_keys.issuperset(category_keys or ()):
            own = ", ".join(sorted(principal.category_keys)) or "none"
            raise ForbiddenError(
                "CATEGORY_FORBIDDEN", f"You may use only these categoryKeys: {own}."
            )
        return cls(
            principal,
            None if category_keys is None else frozenset(category_keys),
            None if tools is None else frozenset(tools),
        )

    @property
    def category_keys(self) -> frozenset[str]:
        own = self.principal.category_keys
        return own if self.only_categories is None else self.only_categories

    def includes(self, tool: Tool) -> bool:
        principal, name, category = self.principal, tool.name, tool.manifest.category_key
        return (
            principal.may_use(name, category, tool.server)
            and (self.only_categories is None or category in self.only_categories)
            and (self.only_tools is None or name in self.only_tools)
        )
