"""One turn: ask the model, run its calls, and repeat until it answers."""

import time
from collections.abc import Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from datetime import datetime
from zoneinfo import ZoneInfo

from audit_log.events import Action, AuditEvent
from audit_log.log import AuditLog
from gateway.calls import Ruling, ToolCall
from gateway.pipeline import Gateway
from gateway.tool_group import ToolGroup
from gateway.tools import Tool
from hub_core.caller import Caller
from hub_core.limits import Limits
from hub_core.manifest import canonical_hash
from orchestrator import events
from orchestrator.history import History
from orchestrator.model.interface import (
    AssistantMessage,
    CallRecord,
    ChatModel,
    ModelError,
    ModelRequest,
    OfferedTool,
    Reply,
    ToolMessage,
    Usage,
    UserMessage,
)
from pii_gateway.entries import Entries, Scope
from pii_gateway.own_words import own_json, own_words
from pii_gateway.tokeniser import Tokeniser, display_masks
from prompts import system_prompt


@dataclass(frozen=True)
class Services:
    model: ChatModel
    gateway: Gateway
    tokeniser: Tokeniser
    audit: AuditLog
    limits: Limits


@dataclass
class Turn:
    services: Services
    caller: Caller
    scope: Scope
    group: ToolGroup
    history: History
    emit: Callable[[events.Event], None]
    usage: Usage = field(default_factory=Usage)
    _tools: Sequence[Tool] = ()
    _masks_sent: set[str] = field(default_factory=set)
    _messages_audited: int = 0

    async def begin(self, message: str) -> None:
        """Whatever fails here fails before the stream has started."""
        services, history = self.services, self.history
        question, earlier = history.last(AssistantMessage), history.last(UserMessage)
        masked = await services.tokeniser.run(
            self.scope, lambda masker: masker.typed(message, question, earlier)
        )
        tools = await services.gateway.tools(self.group, with_unavailable=True)
        self._tools = tools[: services.limits.max_tools_offered]
        await self._record(AuditEvent(action=Action.TURN_STARTED, text=masked.output))
        self._messages_audited = len(history.messages)
        history.add(UserMessage(content=masked.output))
        await history.save()
        self.emit(
            events.Start(
                conversation_id=self.scope.conversation,
                trace_id=self.caller.trace.trace_id,
                model=services.model.label,
                masked_message=masked.output,
                tools=tuple(tool.name for tool in self._tools),
            )
        )
        self._send_masks(masked.held)

    async def run(self) -> events.Done:
        limit = self.services.limits.max_model_steps
        for step in range(1, limit + 1):
            reply = await self._ask_model()
            if reply.calls and step == limit:
                # No step is left in which the model could read their results.
                break
            rulings = await self._take_in(reply)
            if not rulings:
                return events.Done(status="completed", usage=self.usage)
            for ruling in rulings:
                await self._carry_out(ruling)
        reason = f"The model did not finish within {limit} steps."
        raise ModelError("STEP_LIMIT", reason, retryable=False)

    async def end(self, code: str) -> None:
        data = own_json(self.usage.to_json())
        await self._record(AuditEvent(action=Action.TURN_ENDED, code=code, data=data))

    async def _ask_model(self) -> Reply:
        model, messages = self.services.model, self.history.messages
        today = datetime.now(ZoneInfo("Asia/Seoul")).date()
        prompt = system_prompt(sorted(self.group.category_keys), self.caller.principal.kind, today)
        # Earlier messages are in earlier records, so a record's size does not grow with the chat.
        sent = {
            "systemPromptHash": canonical_hash(prompt),
            "tools": [tool.name for tool in self._tools],
            "earlierMessages": self._messages_audited,
            "newMessages": [
                message.model_dump(mode="json", exclude={"reasoning_details"}, exclude_none=True)
                for message in messages[self._messages_audited :]
            ],
        }
        await self._record(
            AuditEvent(action=Action.MODEL_REQUEST, model=model.label, data=own_json(sent))
        )
        self._messages_audited = len(messages)
        request = ModelRequest(prompt, messages, [_offered(tool) for tool in self._tools])
        async with aclosing(model.stream(request)) as stream:
            async for item in stream:
                if isinstance(item, Reply):
                    self.usage += item.usage
                    return item
                self.emit(events.Delta(text=item.text))
        raise ModelError("MODEL_FAILED", "The model's reply broke off.", retryable=True)

    async def _take_in(self, reply: Reply) -> list[Ruling]:
        """Masks and stores the reply, and has the gateway rule on its calls."""
        services, history = self.services, self.history
        if len(reply.calls) > services.limits.max_calls_per_step:
            reason = f"The model made more than {services.limits.max_calls_per_step} calls at once."
            raise ModelError("TOO_MANY_CALLS", reason, retryable=False)
        rulings = [
            await services.gateway.rule_on(
                ToolCall(
                    c.id, self.caller, self.scope, self.group, c.alias, c.arguments, history.typed
                )
            )
            for c in reply.calls
        ]
        if any(ruling.arguments.caught_a_miss for ruling in rulings):
            await services.tokeniser.run(self.scope, lambda m: history.remask(m.known_only))
        said = await services.tokeniser.run(
            self.scope, lambda masker: masker.prose(reply.text, history.has_shown)
        )
        await self._record(
            AuditEvent(
                action=Action.MODEL_REPLY,
                model=services.model.label,
                provider=reply.provider,
                generation_id=reply.generation_id,
                text=said.output,
            )
        )
        history.add(
            AssistantMessage(
                content=said.output,
                calls=tuple(map(_call_record, rulings)),
                reasoning_details=reply.reasoning_details,
            )
        )
        await history.save()
        return rulings

    async def _carry_out(self, ruling: Ruling) -> None:
        call_id, started = ruling.call.id, time.perf_counter()
        self._send_masks(ruling.held)
        self.emit(
            events.ToolCalled(id=call_id, name=ruling.name, arguments=ruling.arguments.recorded)
        )
        outcome = await self.services.gateway.carry_out(ruling)
        self.history.add(ToolMessage(call_id=call_id, result=outcome.result, error=outcome.error))
        await self.history.save()
        self._send_masks(outcome.held)
        self.emit(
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

    def _send_masks(self, held: Entries) -> None:
        unsent = {token: entry for token, entry in held.items() if token not in self._masks_sent}
        if unsent and self.caller.principal.is_person:
            self._masks_sent.update(unsent)
            self.emit(events.Masks(display_masks(unsent)))

    async def _record(self, event: AuditEvent) -> None:
        placed = event.model_copy(update={"conversation_id": self.scope.conversation})
        await self.services.audit.record(self.caller.attribution, placed)


def _offered(tool: Tool) -> OfferedTool:
    manifest = tool.manifest
    return OfferedTool(
        alias=tool.alias,
        title=manifest.title,
        description=manifest.description,
        examples=manifest.examples,
        parameters=tool.plain_input_schema,
        output_schema=tool.plain_output_schema,
    )


def _call_record(ruling: Ruling) -> CallRecord:
    # A name that the model made up could be one that providers refuse to read back.
    alias = ruling.offer.tool.alias if ruling.offer else "unknown_tool"
    return CallRecord(
        id=ruling.call.id, alias=own_words(alias), arguments=ruling.arguments.recorded
    )
