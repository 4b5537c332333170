"""The tools that one request may use."""

from collections.abc import Collection
from dataclasses import dataclass

from hub_core.errors import ForbiddenError
from hub_core.manifest import ToolManifest
from hub_core.principal import Principal


@dataclass(frozen=True)
class ToolGroup:
    category_keys: frozenset[str]

    @classmethod
    def of(cls, principal: Principal, category_keys: Collection[str] | None = None) -> "ToolGroup":
        """A request may narrow the principal's own group, and never widen it."""
        if category_keys is None:
            return cls(principal.category_keys)
        if not principal.category_keys.issuperset(category_keys):
            own = ", ".join(sorted(principal.category_keys)) or "none"
            raise ForbiddenError(
                "CATEGORY_FORBIDDEN", f"You may use only these categoryKeys: {own}."
            )
        return cls(frozenset(category_keys))

    def includes(self, manifest: ToolManifest) -> bool:
        return manifest.category_key in self.category_keys
