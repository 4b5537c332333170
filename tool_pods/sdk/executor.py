"""Runs or checks one call of a tool, whichever transport brought it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import TypeVar

from hub_core.logs import get_logger
from hub_core.pod_protocol import (
    Acceptance,
    CheckReply,
    PodCall,
    PodFailure,
    PodReply,
    Purpose,
    Redemption,
)
from hub_core.trace import Trace
from hub_core.wire import JsonObject
from tool_pods.sdk.call import Call, Targets
from tool_pods.sdk.declare import Tool
from tool_pods.sdk.dto import Dto
from tool_pods.sdk.errors import DeclarationError, ToolError, tool_failed
from tool_pods.sdk.hub_client import HubClient
from tool_pods.sdk.outbound import Footprint, Outbound, Release
from tool_pods.sdk.personal import Stage, unseal
from tool_pods.sdk.pod import Pod

log = get_logger("pod")

T = TypeVar("T")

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
    resources: Sequence[object] = ()

    async def execute(self, name: str, call: PodCall, trace: Trace) -> PodReply:
        if (tool := self._served(name, call)) is None:
            return PodReply(error=_ALTERED)
        footprint = Footprint()
        outbound = Outbound(trace, self._release(tool, call, trace, Purpose.CALL), footprint)
        answer = await _caught(name, self._run(tool, call, outbound))
        touched = dict(footprint.touched())
        if not isinstance(answer, PodFailure):
            return PodReply(result=answer, **touched)
        if footprint.possible_writes and not tool.manifest.hints.read_only:
            answer = PodFailure(code=answer.code, message=_UNKNOWN_OUTCOME, outcome_unknown=True)
        return PodReply(error=answer, **touched)

    async def check(self, name: str, call: PodCall, trace: Trace) -> CheckReply:
        """Says whether the call could run, and what it would change, without running it."""
        if (tool := self._served(name, call)) is None:
            return CheckReply(error=_ALTERED)
        release, footprint = self._release(tool, call, trace, Purpose.CHECK), Footprint()
        outbound = Outbound(trace, release, footprint, may_write=False)
        answer = await _caught(name, self._describe(tool, call, outbound))
        if isinstance(answer, PodFailure):
            return CheckReply(error=answer, **dict(footprint.touched()))
        return CheckReply(accepted=answer, **dict(footprint.touched()))

    def _served(self, name: str, call: PodCall) -> Tool | None:
        tool = self.pod.tools.get(name)
        return tool if tool and tool.manifest_hash == call.manifest_hash else None

    async def _describe(self, tool: Tool, call: PodCall, outbound: Outbound) -> Acceptance:
        query = await self._admit(tool, call, outbound)
        await outbound.release.restore(call.arguments)
        if tool.describe is None:
            return Acceptance()
        context = self._context(tool, call, outbound)
        now = unseal(await tool.describe(query, context)).document
        changed = (name for name in now if call.arguments.get(name) is not None)
        return Acceptance(current={name: now[name] for name in changed})

    async def _admit(self, tool: Tool, call: PodCall, outbound: Outbound) -> Dto | JsonObject:
        """Checks the arguments, and gives them in the form that the tool takes."""
        query = tool.input.parse(call.arguments, Stage.TOKENS)
        if tool.takes_real_values:
            query = await outbound.release.restore(query)
        elif not outbound.release.has_tokens:
            tool.input.check_restored(call.arguments)
        if tool.check:
            await tool.check(query, self._context(tool, call, outbound, may_send=False))
        return query

    async def _run(self, tool: Tool, call: PodCall, outbound: Outbound) -> JsonObject:
        query, routing = await self._admit(tool, call, outbound), tool.manifest.routing_type
        context = self._context(tool, call, outbound)
        try:
            output = await tool.use_case(query, context)
        except (ToolError, DeclarationError):
            raise
        except Exception:
            # A DIRECT tool may write by means of its own, which no client of ours has counted.
            outbound.footprint.possible_writes += routing == "DIRECT"
            raise
        # It has done its work, whatever becomes of its result.
        outbound.footprint.possible_writes += 1
        result = output
        if isinstance(result, Dto):
            result = outbound.release.restore_echoes(unseal(result).document)
        if faults := tool.output.faults(result):
            log.error("result does not fit its schema", tool=tool.manifest.name, fields=faults)
            raise ToolError("INVALID_RESULT", f"The tool's result is not valid: {faults}.")
        return result

    def _context(
        self, tool: Tool, call: PodCall, outbound: Outbound, *, may_send: bool = True
    ) -> Call:
        now, routing = self.clock(), tool.manifest.routing_type
        return Call(
            call.actor, now, routing, self.targets, outbound, self.resources, may_send=may_send
        )

    def _release(self, tool: Tool, call: PodCall, trace: Trace, purpose: Purpose) -> Release:
        redeem = None
        if call.grant:
            redemption = Redemption(
                grant=call.grant, tool=tool.manifest.name, call_id=call.call_id, purpose=purpose
            )
            redeem = partial(self.hub.redeem, redemption, trace)
        return Release(call.arguments, tool.grammar, redeem, tool.input.check_restored)


async def _caught(name: str, work: Awaitable[T]) -> T | PodFailure:
    try:
        return await work
    except ToolError as error:
        log.info("tool call failed", tool=name, code=error.failure.code)
        return error.failure
    except DeclarationError as error:
        log.error("tool is declared wrongly", tool=name, cause=str(error))
    except Exception:
        log.exception("tool crashed", tool=name)
    return tool_failed().failure
