"""One turn: ask the model, run its calls, and repeat until it answers."""

import time
from collections.abc import Sequence

from audit_log.events import Action, AuditEvent
from gateway.calls import Ruling, ToolCall
from gateway.tools import Tool
from hub_core.masked import Masked
from hub_core.tasks import uninterrupted
from orchestrator import events
from orchestrator.model.interface import (
    AssistantMessage,
    CallRecord,
    ModelError,
    Reply,
    ToolMessage,
    UserMessage,
)
from orchestrator.model_steps import ModelSteps
from orchestrator.turn_context import TurnContext
from pii_gateway.masker import Masker
from pii_gateway.own_words import own_json, own_words


class Turn:
    def __init__(self, context: TurnContext) -> None:
        self._context = context
        self._services = context.services
        self._history = context.history
        self._steps = ModelSteps(context)
        self._tools: Sequence[Tool] = ()

    async def begin(self, message: str) -> None:
        """Whatever fails here fails before the stream has started."""
        context, history = self._context, self._history

        def mask(masker: Masker) -> Masked:
            context.applied.update(masker.held)
            return masker.typed(message, history.last(AssistantMessage), history.last(UserMessage))

        masked = await self._services.tokeniser.run(context.scope, mask)
        await context.apply_to_history(masked.held)
        tools = await self._services.gateway.tools(context.group, with_unavailable=True)
        self._tools = tools[: self._services.limits.max_tools_offered]
        await context.record(AuditEvent(action=Action.TURN_STARTED, text=masked.output))
        history.add(UserMessage(content=masked.output))
        await history.save()
        context.emit(
            events.Start(
                conversation_id=context.scope.conversation,
                trace_id=context.caller.trace.trace_id,
                model=self._services.model.label,
                masked_message=masked.output,
                tools=tuple(tool.name for tool in self._tools),
            )
        )
        context.send_masks(masked.held)

    async def run(self) -> events.Done:
        limit = self._services.limits.max_model_steps
        for step in range(1, limit + 1):
            reply, said = await self._steps.ask(self._tools)
            if reply.calls and step == limit:
                # No step is left in which the model could read their results.
                break
            rulings = await self._take_in(reply, said)
            if not rulings:
                return events.Done(status="completed", usage=self._steps.usage)
            for ruling in rulings:
                # A stopped turn still keeps the answer to a call that it has sent.
                await uninterrupted(self._carry_out(ruling))
        reason = f"The model did not finish within {limit} steps."
        raise ModelError("STEP_LIMIT", reason, retryable=False)

    async def end(self, code: str) -> None:
        usage = own_json(self._steps.usage.to_json())
        await self._context.record(AuditEvent(action=Action.TURN_ENDED, code=code, data=usage))

    async def _take_in(self, reply: Reply, said: Masked) -> list[Ruling]:
        """Has the gateway rule on the reply's calls, and stores the reply."""
        context, typed = self._context, self._history.typed
        rulings = [
            await self._services.gateway.rule_on(
                ToolCall(
                    c.id, context.caller, context.scope, context.group, c.alias, c.arguments, typed
                )
            )
            for c in reply.calls
        ]
        calls = tuple(map(_call_record, rulings))
        self._history.add(
            AssistantMessage(content=said, calls=calls, reasoning_details=reply.reasoning_details)
        )
        if any(ruling.arguments.caught_a_miss for ruling in rulings):
            await context.apply_to_history(rulings[-1].held, in_any_spelling=True)
        await self._history.save()
        return rulings

    async def _carry_out(self, ruling: Ruling) -> None:
        context, call_id, started = self._context, ruling.call.id, time.perf_counter()
        context.send_masks(ruling.held)
        context.emit(
            events.ToolCalled(id=call_id, name=ruling.name, arguments=ruling.arguments.recorded)
        )
        outcome = await self._services.gateway.carry_out(ruling)
        await context.apply_to_history(outcome.held)
        self._history.add(ToolMessage(call_id=call_id, result=outcome.result, error=outcome.error))
        await self._history.save()
        context.send_masks(outcome.held)
        context.emit(
            events.ToolAnswered(
                id=call_id,
                name=ruling.name,
                decision=outcome.decision,
                checks=outcome.checks,
                duration_ms=round((time.perf_counter() - started) * 1000),
                result=outcome.result,
                error=outcome.error,
            )
        )


def _call_record(ruling: Ruling) -> CallRecord:
    # A name that the model made up could be one that providers refuse to read back.
    alias = ruling.offer.tool.alias if ruling.offer else "unknown_tool"
    return CallRecord(
        id=ruling.call.id, alias=own_words(alias), arguments=ruling.arguments.recorded
    )
