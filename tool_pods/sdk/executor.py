"""Runs one call of a tool, whichever transport brought it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from hub_core.logs import get_logger
from hub_core.pod_protocol import PodCall, PodFailure, PodReply, Redemption
from hub_core.trace import Trace
from hub_core.wire import JsonObject
from tool_pods.sdk.call import Call, Targets
from tool_pods.sdk.declare import Tool
from tool_pods.sdk.errors import DeclarationError, ToolError, tool_failed
from tool_pods.sdk.hub_client import HubClient
from tool_pods.sdk.outbound import Footprint, Outbound
from tool_pods.sdk.personal import Stage, unseal
from tool_pods.sdk.pod import Pod
from tool_pods.sdk.release import Release

log = get_logger("pod")

_ALTERED = PodFailure(
    code="MANIFEST_ALTERED",
    message="The pod does not serve the version of this tool that was checked, so nothing ran.",
)
_UNKNOWN_OUTCOME = (
    "The change was sent, but whether it took effect is unknown. Do not send it again. "
    "Tell the user to check the record first."
)


@dataclass(frozen=True, slots=True)
class Executor:
    pod: Pod
    hub: HubClient
    targets: Targets
    clock: Callable[[], datetime]

    async def execute(self, name: str, call: PodCall, trace: Trace) -> PodReply:
        tool = self.pod.tools.get(name)
        if tool is None or call.manifest_hash != tool.manifest_hash:
            return PodReply(error=_ALTERED)
        footprint = Footprint()
        try:
            result = await self._run(tool, call, trace, footprint)
            return PodReply(result=result, subjects=tuple(sorted(footprint.subjects)))
        except ToolError as error:
            failure = error.failure
            log.info("tool call failed", tool=name, code=failure.code)
        except DeclarationError as error:
            failure = tool_failed().failure
            log.error("tool is declared wrongly", tool=name, cause=str(error))
        except Exception:
            failure = tool_failed().failure
            log.exception("tool crashed", tool=name)
        if footprint.possible_writes and not tool.manifest.hints.read_only:
            failure = PodFailure(code=failure.code, message=_UNKNOWN_OUTCOME, outcome_unknown=True)
        return PodReply(error=failure, subjects=tuple(sorted(footprint.subjects)))

    async def _run(
        self, tool: Tool, call: PodCall, trace: Trace, footprint: Footprint
    ) -> JsonObject:
        query = tool.input.parse(call.arguments, Stage.TOKENS)
        release = self._release(tool, call, trace)
        if not release.has_tokens:
            tool.input.check_restored(call.arguments)
        routing, outbound = tool.manifest.routing_type, Outbound(trace, release, footprint)
        context = Call(call.actor, self.clock(), routing, self.targets, outbound)
        output = await tool.use_case(query, context)
        result = release.restore_echoes(unseal(output).document)
        if faults := tool.output.faults(result):
            log.error("result does not fit its schema", tool=tool.manifest.name, fields=faults)
            raise ToolError("INVALID_RESULT", f"The tool's result is not valid: {faults}.")
        return result

    def _release(self, tool: Tool, call: PodCall, trace: Trace) -> Release:
        redeem = None
        if call.grant:
            redemption = Redemption(grant=call.grant, tool=tool.manifest.name, call_id=call.call_id)
            redeem = partial(self.hub.redeem, redemption, trace)
        return Release(call.arguments, tool.grammar.regex, redeem, tool.input.check_restored)
