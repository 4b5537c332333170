"""Asks the model within the turn's limits, until its reply is one that the client can use."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from functools import partial

from audit_log.events import AuditEvent
from gateway.policy.switches import KillSwitches, Target
from hub_core.bounded_json import is_deeper
from hub_core.errors import HubError, TooLargeError
from hub_core.limits import Limits
from hub_core.masked import Masked, masked
from hub_core.tasks import uninterrupted
from hub_core.wire import JsonObject
from orchestrator.conversations.redaction import storable
from orchestrator.conversations.usage import UsageLedger
from orchestrator.model.documents import newly_read
from orchestrator.model.failures import another_model_may_help
from orchestrator.model.interface import (
    AssistantMessage,
    CallRecord,
    ChatModel,
    Message,
    ModelError,
    ModelRequest,
    Reply,
    TextDelta,
    Usage,
)
from orchestrator.model.options import ReplyOptions
from orchestrator.model.window import Window
from orchestrator.turn import demands, events
from orchestrator.turn.client_choices import chosen
from orchestrator.turn.context import TurnContext
from orchestrator.turn.demands import Demands, Verdict
from orchestrator.turn.model_records import ModelRecords
from orchestrator.turn.model_requests import ModelRequests, Prepared
from orchestrator.turn.readable_values import ReadableValues
from orchestrator.turn.reply_text import ReplyText
from orchestrator.turn.toolbox import Toolbox
from pii_gateway.masking.service import MaskingService
from pii_gateway.masking.stops import StopCut
from pii_gateway.masking.streamed import StreamMasker
from prompts import Prompts


@dataclass
class ModelStep:
    """Serves one turn. It keeps which model now answers."""

    _models: Sequence[ChatModel]
    """The model, and then its fallback if it has one."""
    _input_tokens: int
    _ledger: UsageLedger
    _switches: KillSwitches
    _masking: MaskingService
    _limits: Limits
    _may_read: Sequence[str]
    """The kinds of health detail that an LLM gets whole."""
    _prompts: Prompts
    _turn: TurnContext
    _tools: Toolbox

    def __post_init__(self) -> None:
        self.unstored_text = masked("")
        """What the caller has been streamed, and the history does not hold yet."""
        self.is_cut = False
        """Whether the last reply ended at the client's own `max_tokens`."""
        self.ignored: tuple[str, ...] = ()
        """The client's hints that the model was not sent, by OpenAI's names."""
        self._demands = Demands(ReplyOptions())
        self._given_schema: JsonObject | None = None
        self._model, *self._fallbacks = self._models
        self._history, self._principal = self._turn.history, self._turn.caller.principal
        self._first: Prepared | None = None
        self._last_sent: Sequence[Message] = ()
        self._steps_left = self._limits.max_model_steps
        self._readable = ReadableValues(self._may_read if self._model.is_llm else (), self._turn)
        self._records = ModelRecords(self._turn, self._ledger, bool(self._readable.kinds))
        self._requests = ModelRequests(
            self._input_tokens,
            self._masking.grammar,
            self._prompts,
            self._turn,
            self._tools,
            self._readable,
            self._records,
        )

    @property
    def label(self) -> str:
        return self._model.label

    @property
    def usage(self) -> Usage:
        return self._records.usage

    async def use(self, options: ReplyOptions) -> None:
        """Takes the client's options for the turn. Raises if they cannot be honoured."""
        demands.require_small_enough(options, self._limits)
        self._given_schema = options.json.schema if options.json else None
        if not self._model.is_llm:
            demands.require_no_llm_needed(options)
            self._ignore(*options.hints, *(["max_tokens"] if options.max_tokens else []))
        if options.json and options.stop:
            # Stopping early would break the JSON.
            options = replace(options, stop=())
            self._ignore("stop")
        if options.json or options.stop:
            scanned = await self._turn.mask(partial(demands.scanned, options))
            await self._turn.apply_to_history(scanned.held)
            options = scanned.output
        self._demands = Demands(options)
        if options.json:
            validator = await asyncio.to_thread(demands.validator_of, options.json)
            self._demands = Demands(options, validator)
        self._records.note_from_the_client(options, self._tools.of_the_client)

    async def first_window(self) -> Window:
        """Raises if the turn's first request does not fit, or lacks a tool that it must call."""
        # The scans may have taken long, and this request gets no later check.
        await self.require_allowed()
        try:
            window = await self._requests.window(self._model, self._demands)
        except ModelError as error:
            raise TooLargeError(error.code, error.message) from None
        demands.require_usable(self._demands.options, window.request.tools)
        return window

    async def prepare_first(self, window: Window) -> AuditEvent:
        """The first request's record. The caller must commit it before it calls `ask`."""
        self._first = await self._requests.prepare(self._model, self._demands, window)
        return self._first.record

    async def ask(self) -> tuple[Reply, Masked]:
        """The reply, and its text as the history keeps it. A fallback may take over."""
        self._steps_left -= 1
        asked = self._demands
        verdict, text = await self._ask_any_model(asked)
        if verdict.failure:
            verdict, text = await self._ask_any_model(asked.insisting())
        if verdict.failure:
            raise verdict.failure.error()
        reply = verdict.reply
        if verdict.document is not None:
            self.unstored_text = text
            self._turn.emit(events.JsonAnswer(text=text, choices=await self._choices_in(text)))
        elif asked.withholds_text:
            text = masked("")
        self.is_cut = reply.is_cut
        self._ignore(*reply.ignored)
        self._check_bounds(reply)
        reply = await self._with_storable_reasoning(reply)
        return await self._readable.take_out_of(reply, self._tools.schema_of), text

    def add_to_history(self, reply: Reply, text: Masked, calls: tuple[CallRecord, ...]) -> None:
        self._history.add(
            AssistantMessage(
                content=text,
                calls=calls,
                **dict(reply.reasoning),
                model=self.label,
                turn=self._turn.id,
                instructions=self._turn.instructions_to_keep,
                trace_id=self._turn.trace_id,
                parts_read=newly_read(self._last_sent, self._history.messages),
            )
        )
        self.unstored_text, self._turn.instructions_to_keep = masked(""), None

    async def require_allowed(self) -> None:
        """Raises if the caller or every model is switched off, or the caller's budget is spent."""
        await self._switches.require_principal(self._principal)
        while self._fallbacks and (Target.MODEL, self.label) in await self._switches.off():
            self._model = self._fallbacks.pop(0)
        await self._switches.require_model(self.label)
        if self._model.is_llm:
            await self._ledger.require_within_budget(self._principal.id)

    def _ignore(self, *names: str) -> None:
        self.ignored = tuple(sorted({*self.ignored, *names}))

    async def _choices_in(self, answer: Masked) -> dict[int, int]:
        wanted, given = self._demands.options.json, self._given_schema
        if not (wanted and wanted.schema and given) or wanted.schema == given:
            return {}
        find = partial(chosen, document=json.loads(answer), scanned=wanted.schema, given=given)
        return (await self._turn.mask(find)).output

    async def _ask_any_model(self, asked: Demands) -> tuple[Verdict, Masked]:
        while True:
            try:
                return await self._ask(asked, await self._recorded_request(asked))
            except ModelError as error:
                if not (self._fallbacks and another_model_may_help(error)):
                    raise
                self._model = self._fallbacks.pop(0)

    async def _recorded_request(self, asked: Demands) -> Prepared:
        prepared, self._first = self._first, None
        if not prepared:
            await self.require_allowed()
            window = await self._requests.window(self._model, asked)
            prepared = await self._requests.prepare(self._model, asked, window)
            await self._turn.record(prepared.record)
        return prepared

    async def _ask(self, asked: Demands, prepared: Prepared) -> tuple[Verdict, Masked]:
        turn, window = self._turn, prepared.window
        if not demands.holds_after_a_call(asked.options, window.request.tools):
            self._demands = self._demands.without_a_forced_call()
        self._last_sent = window.request.messages
        masking = self._masking
        masker = StreamMasker(
            masking, turn.scope, self._history.has_shown, turn.send_masks, self._readable.in_stream
        )
        stop = StopCut(asked.options.stop, masking.grammar)
        text = ReplyText(turn, masker, stop, asked.withholds_text)
        try:
            with turn.caller.trace.span(f"chat {self.label}") as trace:
                written = await self._stream(prepared.request, text)
                reply = await text.finish(written)
                verdict = asked.judge(reply, self._limits.max_json_depth)
                trace.note(
                    {
                        "gen_ai.operation.name": "chat",
                        "gen_ai.request.model": self.label,
                        "gen_ai.usage.input_tokens": reply.usage.prompt_tokens,
                        "gen_ai.usage.output_tokens": reply.usage.completion_tokens,
                    }
                )
        except BaseException as error:
            text.break_off()
            failure = error if isinstance(error, ModelError) and not text.released else None
            # The caller has read this part of the reply, so the audit log must hold it too.
            part, code = Reply(text.released), failure.code if failure else "INCOMPLETE"
            has_worked = not failure or failure.is_after_first_token
            with suppress(HubError):
                await uninterrupted(
                    self._charge_and_record(
                        window if has_worked else None, part, Verdict(part), code
                    )
                )
            raise
        fault = verdict.failure and verdict.failure.error().code
        said = await uninterrupted(self._charge_and_record(window, written, verdict, fault))
        if asked.withholds_text:
            self.unstored_text = masked("")
        return verdict, said

    async def _charge_and_record(
        self, window: Window | None, reply: Reply, verdict: Verdict, code: str | None
    ) -> Masked:
        records = self._records
        usage = await records.count(window if self._model.is_llm else None, reply)
        try:
            self.unstored_text = await records.masked(verdict, self._demands.options.json)
        except HubError:
            # Otherwise ending the conversation in mid-reply would evade the budget.
            await records.charge(usage)
            raise
        record = records.reply(self.label, verdict.reply, self.unstored_text, code)
        goes_on = code or reply.calls or self._demands.withholds_text or self._turn.withdrawn
        await records.commit(record, usage, ends_turn=not goes_on)
        return self.unstored_text

    async def _stream(self, request: ModelRequest, text: ReplyText) -> Reply:
        async with aclosing(self._model.stream(request)) as stream:
            async for item in stream:
                if isinstance(item, Reply):
                    return item
                if isinstance(item, TextDelta):
                    await text.add(item.text)
                else:
                    self._turn.emit(events.Thinking())
        raise ModelError("MODEL_FAILED", "The model's reply broke off.", retryable=True)

    async def _with_storable_reasoning(self, reply: Reply) -> Reply:
        turn, reasoning = self._turn, reply.reasoning
        if not (reasoning.reasoning_details or reasoning.reasoning_content):
            return reply
        kept = await turn.mask(partial(storable, reasoning))
        return replace(reply, reasoning=kept.output)

    def _check_bounds(self, reply: Reply) -> None:
        limits = self._limits
        if len(reply.calls) > limits.max_calls_per_step:
            reason = f"The model made more than {limits.max_calls_per_step} calls at once."
            raise ModelError("TOO_MANY_CALLS", reason, retryable=False)
        kept = (*reply.reasoning.reasoning_details, *reply.reasoning.call_signatures.values())
        if is_deeper(kept, limits.max_json_depth):
            raise ModelError("MODEL_FAILED", "The model's reply nests too deep.", retryable=False)
        if not (self._steps_left or all(self._tools.is_clients(c.alias) for c in reply.calls)):
            # No step is left in which the model could read the results, so the calls do not run.
            reason = f"The model did not finish within {limits.max_model_steps} steps."
            raise ModelError("STEP_LIMIT", reason, retryable=False)
