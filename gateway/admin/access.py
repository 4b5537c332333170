"""Explains to an admin every reason why a principal cannot use a tool."""

from collections.abc import Sequence
from dataclasses import dataclass

from gateway.call.authorizer import Authorizer
from gateway.call.checks import UNKNOWN_TOOL, trusted
from gateway.policy.switches import KillSwitches, SwitchedOff, Target, is_switched_off
from gateway.registry.catalogue import Upstream
from gateway.registry.server_spec import ServerSpec
from gateway.registry.tools import ToolGroup
from gateway.trust.registry import TrustReader, state_of
from gateway.upstream.outside.servers import OutsideServers
from gateway.upstream.routing import Breakers, Routing, best_upstream
from hub_core.decision import Check, Decision
from hub_core.principal import Principal
from hub_core.trace import Trace


class ExplainedCheck(Check):
    causes: tuple[str, ...] = ()
    """Every reason why it blocks or waits. `code` is what a call would be told."""


@dataclass(frozen=True)
class Explanation:
    checks: tuple[ExplainedCheck, ...]
    category_key: str | None = None
    server: str | None = None


@dataclass(frozen=True)
class AccessExplainer:
    authorizer: Authorizer
    routing: Routing
    outside: OutsideServers
    trust: TrustReader
    switches: KillSwitches
    breakers: Breakers

    async def explain(self, principal: Principal, name: str, trace: Trace) -> Explanation:
        found = await self.authorizer.explain(ToolGroup.of(principal), name, trace)
        upstreams = await self.routing.find(name, trace) if found[0].code is None else ()
        off = await self.switches.off(afresh=True)
        if not upstreams:
            return await self._unserved(principal, name, off)
        tool = upstreams[0].tool
        causes: dict[str, Sequence[str]] = {
            "tool-group": principal.obstacles(tool.name, tool.manifest.category_key, tool.server),
            "kill-switch": _switches(off, principal, tool.name),
            "available": self._outages(upstreams),
        }
        if any(check.code == "TOOL_REVOKED" for check in found):
            causes["trust"] = ["TOOL_REVOKED", *await self._distrust_if_restored(upstreams)]
        explained = tuple(_explained(check, causes.get(check.name, ())) for check in found)
        return Explanation(explained, tool.manifest.category_key, tool.server)

    async def _unserved(self, principal: Principal, name: str, off: SwitchedOff) -> Explanation:
        """A server that is off lists no tools, but its prefix and category are still known."""
        unknown = UNKNOWN_TOOL.code
        switches = _switches(off, principal, name)
        switched = _check("kill-switch", next(iter(switches), None), switches)
        if (named := self.outside.server_of(name)) is None:
            return Explanation((_check("catalogue", unknown, ["NO_SUCH_TOOL"]), switched))
        server, spec = named
        _, served = await self.routing.catalogues()
        is_ready = any(one.name == server and one.status.ready for one in served.servers)
        absent = _absences(spec, name, is_ready=is_ready)
        obstacles = principal.obstacles(name, spec.category, server)
        found = (
            _check("server", unknown, absent),
            _check("tool-group", "TOOL_NOT_ALLOWED", obstacles),
            switched,
        )
        return Explanation(found, spec.category, server)

    def _outages(self, upstreams: Sequence[Upstream]) -> list[str]:
        tool = upstreams[0].tool
        is_out = {
            "SERVER_NOT_READY" if tool.server else "TOOL_UNAVAILABLE": not upstreams[0].origins,
            "CIRCUIT_OPEN": self.breakers.is_open(tool.name),
        }
        return [cause for cause, holds in is_out.items() if holds]

    async def _distrust_if_restored(self, upstreams: Sequence[Upstream]) -> list[str]:
        record = await self.trust.get(upstreams[0].pod.publisher, upstreams[0].tool.name)
        restored = record and record.model_copy(update={"revoked": False})
        tool = best_upstream(upstreams, record).tool
        distrust = trusted(tool, state_of(tool.pin, restored))
        return [distrust.code] if distrust else []


def _explained(check: Check, causes: Sequence[str]) -> ExplainedCheck:
    return ExplainedCheck(**dict(check), causes=tuple(causes or [check.code]) if check.code else ())


def _absences(spec: ServerSpec, name: str, *, is_ready: bool) -> list[str]:
    causes = []
    if not is_ready:
        causes.append("SERVER_SUSPENDED" if spec.is_switched_off else "SERVER_NOT_READY")
    if not spec.exposes(name.removeprefix(f"{spec.tools_prefix}_")):
        causes.append("SERVER_FILTER")
    return causes or ["NOT_OFFERED"]


def _check(name: str, code: str | None, causes: Sequence[str]) -> ExplainedCheck:
    if not causes:
        return ExplainedCheck(name=name, decision=Decision.ALLOW)
    return ExplainedCheck(name=name, decision=Decision.BLOCK, code=code, causes=tuple(causes))


def _switches(off: SwitchedOff, principal: Principal, tool: str) -> list[str]:
    is_off = {
        "PRINCIPAL_DISABLED": is_switched_off(principal, off),
        "TOOL_DISABLED": (Target.TOOL, tool) in off,
    }
    return [cause for cause, holds in is_off.items() if holds]
