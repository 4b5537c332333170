"""From what a server lists to the tools that it may offer, and its status."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from gateway.outside.manifest import PUBLISHER_PREFIX, OutsideManifest, Terms, manifest_of
from gateway.outside.spec import ServerSpec, ServerStatus
from gateway.tools import Tool
from hub_core.wire import JsonObject

TermsByTool = Mapping[tuple[str, str], Terms]
"""By publisher and name."""


@dataclass(frozen=True)
class Discovered:
    tools: tuple[Tool, ...]
    names: tuple[str, ...]
    """Without the prefix."""
    skipped: tuple[str, ...]
    collision: str | None

    def status(self, url: str | None, reason: str | None) -> ServerStatus:
        reason = self.collision or reason
        return ServerStatus(
            ready=reason is None,
            # A query can hold a key.
            url=url and url.partition("?")[0],
            tool_count=len(self.names),
            tools=self.names,
            reason=reason,
            skipped=self.skipped,
        )


def discover(
    server: str,
    spec: ServerSpec,
    listed: list[JsonObject],
    terms: TermsByTool,
    kinds: Collection[str],
) -> Discovered:
    manifests: list[OutsideManifest] = []
    tools, skipped = [], []
    for one in (one for one in listed if spec.exposes(one["name"])):
        own = terms.get((PUBLISHER_PREFIX + server, f"{spec.tools_prefix}_{one['name']}"), Terms())
        try:
            manifest = manifest_of(server, spec, one, own, kinds)
            tools.append(Tool(manifest))
            manifests.append(manifest)
        except ValueError as error:
            skipped.append(f"{one['name'][:80]!r}: {error}")
    twice = [alias for alias, count in Counter(t.alias for t in tools).items() if count > 1]
    return Discovered(
        tuple(tools),
        tuple(manifest.listed["name"] for manifest in manifests),
        tuple(skipped),
        f"it lists the tool {twice[0]} twice" if twice else None,
    )
