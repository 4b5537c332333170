"""Asks the model, and records both what it was sent and what it said."""

from collections.abc import Sequence
from contextlib import aclosing, suppress
from datetime import datetime
from zoneinfo import ZoneInfo

from audit_log.events import Action, AuditEvent
from gateway.tools import Tool
from hub_core.bounded_json import is_deeper
from hub_core.errors import HubError
from hub_core.manifest import canonical_hash
from hub_core.masked import Masked
from orchestrator import events
from orchestrator.model.interface import ModelError, ModelRequest, Reply, Usage
from orchestrator.offering import offered
from orchestrator.turn_context import TurnContext
from pii_gateway.own_words import own_json
from prompts import system_prompt

_NOT_RECORDED = {"reasoning_details", "subjects", "trace_id", "report"}


class ModelSteps:
    def __init__(self, turn: TurnContext) -> None:
        self.usage = Usage()
        self._turn = turn
        self._model = turn.services.model
        self._messages_audited = len(turn.history.messages)

    async def ask(self, tools: Sequence[Tool]) -> tuple[Reply, Masked]:
        """The reply, and its text as the history keeps it."""
        turn = self._turn
        await self.require_switched_on()
        today = datetime.now(ZoneInfo("Asia/Seoul")).date()
        prompt = system_prompt(sorted(turn.group.category_keys), turn.caller.principal.kind, today)
        await self._record_request(prompt, tools)
        request = ModelRequest(prompt, turn.history.messages, [offered(tool) for tool in tools])
        shown: list[str] = []
        try:
            reply = await self._stream(request, shown)
        except BaseException:
            if shown:
                # The caller has read this much, so a reviewer must be able to.
                with suppress(HubError):
                    await self._record_reply(Reply("".join(shown)), "INCOMPLETE")
            raise
        self.usage += reply.usage
        said = await self._record_reply(reply)
        self._check_bounds(reply)
        return reply, said

    async def require_switched_on(self) -> None:
        switches = self._turn.services.gateway.judge.switches
        await switches.require_principal(self._turn.caller.principal)
        await switches.require_model(self._model.label)

    async def _stream(self, request: ModelRequest, shown: list[str]) -> Reply:
        async with aclosing(self._model.stream(request)) as stream:
            async for item in stream:
                if isinstance(item, Reply):
                    return item
                shown.append(item.text)
                self._turn.emit(events.Delta(text=item.text))
        raise ModelError("MODEL_FAILED", "The model's reply broke off.", retryable=True)

    def _check_bounds(self, reply: Reply) -> None:
        limits = self._turn.services.limits
        if len(reply.calls) > limits.max_calls_per_step:
            reason = f"The model made more than {limits.max_calls_per_step} calls at once."
            raise ModelError("TOO_MANY_CALLS", reason, retryable=False)
        if is_deeper(reply.reasoning_details, limits.max_json_depth):
            raise ModelError("MODEL_FAILED", "The model's reply nests too deep.", retryable=False)

    async def _record_request(self, prompt: str, tools: Sequence[Tool]) -> None:
        messages = self._turn.history.messages
        # Earlier messages are in earlier records, so a record's size does not grow with the chat.
        sent = {
            "systemPromptHash": canonical_hash(prompt),
            "tools": [tool.name for tool in tools],
            "earlierMessages": self._messages_audited,
            "newMessages": [
                message.model_dump(mode="json", exclude=_NOT_RECORDED, exclude_none=True)
                for message in messages[self._messages_audited :]
            ],
        }
        await self._turn.record(
            AuditEvent(
                action=Action.MODEL_REQUEST,
                model=self._model.label,
                subjects=self._turn.history.subjects or None,
                data=own_json(sent),
            )
        )
        self._messages_audited = len(messages)

    async def _record_reply(self, reply: Reply, code: str | None = None) -> Masked:
        turn = self._turn
        said = await turn.services.tokeniser.run(
            turn.scope, lambda masker: masker.prose(reply.text, turn.history.has_shown)
        )
        await turn.record(
            AuditEvent(
                action=Action.MODEL_REPLY,
                code=code,
                model=self._model.label,
                provider=reply.provider,
                generation_id=reply.generation_id,
                text=said.output,
            )
        )
        return said.output
