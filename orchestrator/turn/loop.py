"""One turn: mask the message, store and audit it, ask the model, run its calls, repeat, end."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial

from audit_log.log import AuditLog
from gateway.approvals.service import ApprovalService
from gateway.call.idempotency import Repeatable
from gateway.call.pipeline import Gateway
from gateway.call.tool_call import Authorization
from gateway.registry.tools import ToolGroup
from hub_core.caller import Caller
from hub_core.errors import BadRequestError, HubError, TooLargeError
from hub_core.limits import Limits
from hub_core.logs import get_logger
from hub_core.tasks import uninterrupted
from orchestrator.attachments.inline import File
from orchestrator.attachments.service import AttachmentService
from orchestrator.conversations.history import History
from orchestrator.conversations.store import ConversationStore
from orchestrator.model.documents import unread_in, with_documents
from orchestrator.model.interface import HUB_ALIASES
from orchestrator.model.options import ReplyOptions
from orchestrator.turn import events, tool_step
from orchestrator.turn.approvals import catch_up, prepare_to_resume
from orchestrator.turn.client_tools import (
    ClientTool,
    HandBack,
    ToolScanner,
    require_own_names,
    require_valid,
)
from orchestrator.turn.context import TurnContext
from orchestrator.turn.ending import CRASHED, end_turn
from orchestrator.turn.journal import TurnStream
from orchestrator.turn.live import LiveTurn, Unread, shutting_down
from orchestrator.turn.model_step import ModelStep
from orchestrator.turn.offers import Offers
from orchestrator.turn.opening import Opening
from orchestrator.turn.service import TurnService
from orchestrator.turn.tool_ranking import ToolRanker
from orchestrator.turn.tool_step import Call, HubCall, call_record
from orchestrator.turn.toolbox import Toolbox
from pii_gateway.masking.service import MaskingService
from pii_gateway.vault.keys import CustomerReferences

log = get_logger("chat")


@dataclass(frozen=True)
class TurnRequest:
    caller: Caller
    group: ToolGroup
    message: str | None = field(repr=False)
    """The user's raw text, or None to go on after an approval or a client's results."""
    conversation: str | None = None
    repeatable: Repeatable | None = field(default=None, repr=False)
    prepare: Callable[[TurnContext], Awaitable[None]] | None = field(default=None, repr=False)
    """A protocol's own set-up. It runs first, once no other turn can hold the conversation."""
    when_unread: Unread = Unread.STOPS_AFTER_GRACE
    client_tools: Sequence[ClientTool] = ()
    options: ReplyOptions = field(default_factory=ReplyOptions, repr=False)
    has_results: bool = False
    """Whether `prepare` brings a client's results, which the model reads whatever still waits."""
    attachments: Sequence[str | File] = ()
    """The message's, each as its id or as the file."""

    @property
    def needs_a_typed_reply(self) -> bool:
        """Such a client can do nothing with a turn that just stops at an approval."""
        must_call = self.options.tool_choice == "required" and self.client_tools
        return bool(self.options.json or must_call)


class StepOutcome(Enum):
    CONTINUE = auto()
    FINISH = auto()
    WAIT_FOR_APPROVAL = auto()


@dataclass(frozen=True)
class TurnLoop:
    turns: TurnService
    store: ConversationStore
    masking: MaskingService
    references: CustomerReferences
    new_model_step: Callable[[TurnContext, Toolbox], ModelStep]
    gateway: Gateway
    approvals: ApprovalService
    audit: AuditLog
    limits: Limits
    ranker: ToolRanker
    attachments: AttachmentService
    offers: Offers = field(default_factory=Offers)
    scanner: ToolScanner = field(default_factory=ToolScanner)

    async def start(self, request: TurnRequest) -> TurnStream:
        """Raises if the turn cannot begin. Otherwise it runs on in a task of its own."""
        self.turns.require_accepting()
        require_short_enough(request.message or "", self.limits)
        await self.require_usable_tools(request)
        self.attachments.require_few_enough(request.attachments)
        if request.message is not None and not (request.message.strip() or request.attachments):
            raise BadRequestError("INVALID_REQUEST", "message: it is empty")
        run = partial(self._run_turn, request)
        return await self.turns.start(request.caller, request.conversation, request.repeatable, run)

    async def require_usable_tools(self, request: TurnRequest) -> None:
        if not request.client_tools:
            return
        require_valid(request.client_tools, self.limits)
        # A name outside the caller's own tools hides nothing from them, and a refusal would tell
        # them that it exists.
        own, known = ToolGroup(request.caller.principal), await self.gateway.authorizer.reviewed()
        aliases = {tool.alias for tool in known if own.includes(tool)}
        require_own_names(request.client_tools, aliases | HUB_ALIASES)

    async def _run_turn(self, request: TurnRequest, live: LiveTurn) -> None:
        turn, is_resuming = await self._load(request, live), request.message is None
        outcome = StepOutcome.CONTINUE

        # A failure in this block refuses the request, since no event has reached the caller yet.
        async with live.starting(request.when_unread):
            if request.prepare:
                await request.prepare(turn)
            tools = Toolbox(
                self.gateway,
                self.approvals,
                self.ranker,
                self.offers,
                self.scanner,
                self.limits,
                turn,
            )
            model = self.new_model_step(turn, tools)
            await model.require_allowed()
            is_after_approval = is_resuming and not request.has_results
            decided, waiting = await catch_up(turn, self.approvals, wait=is_after_approval)
            message = await Opening.of(turn, request.message or "", request.attachments)
            if not is_resuming:
                message.add_to(turn)
            elif not prepare_to_resume(turn.history, decided, waiting if is_after_approval else []):
                outcome = StepOutcome.WAIT_FOR_APPROVAL
            await model.use(await tools.take(request.client_tools, request.options))
            await tools.choose(is_resuming=is_resuming)
            await self._store_and_audit(turn, tools, model, message, outcome)
            for event in (*decided, *(() if outcome is StepOutcome.CONTINUE else waiting)):
                turn.emit(event)

        # From here on, a failure becomes the turn's last event.
        ending: events.Ending
        try:
            if outcome is StepOutcome.CONTINUE:
                outcome = await self._run_steps(request, turn, tools, model)
            ending = await self._finish(turn, model, outcome)
        except HubError as error:
            ending = events.Failed.of(error)
        except asyncio.CancelledError:
            ending = live.stopped_by or events.Failed.of(shutting_down())
        except Exception:
            log.exception("the turn failed")
            ending = CRASHED
        await uninterrupted(end_turn(turn, model, live, ending))

    async def _run_steps(
        self, request: TurnRequest, turn: TurnContext, tools: Toolbox, model: ModelStep
    ) -> StepOutcome:
        is_waiting = False
        while True:
            reply, text = await model.ask()
            routed = await tools.route(reply.calls)
            records = (c.record if isinstance(c, HandBack) else call_record(c) for c in routed)
            model.add_to_history(reply, text, tuple(records))
            if not routed:
                # The answer is stored with the record of the turn's end.
                return StepOutcome.WAIT_FOR_APPROVAL if is_waiting else StepOutcome.FINISH
            calls = [call for call in routed if not isinstance(call, HandBack)]
            await tool_step.mask_missed_values(turn, calls)
            await turn.save()
            is_waiting |= await self._run_calls(turn, calls)
            # The client's calls come last, so a step that fails hands nothing back.
            hand_backs = [call for call in routed if isinstance(call, HandBack)]
            for call in hand_backs:
                await call.run(turn)
            if hand_backs or (is_waiting and not request.needs_a_typed_reply):
                return StepOutcome.WAIT_FOR_APPROVAL if is_waiting else StepOutcome.FINISH

    async def _load(self, request: TurnRequest, live: LiveTurn) -> TurnContext:
        scope = live.ref.scope
        earlier = await self.store.load(scope) if request.conversation else []
        history = History(self.store, scope, earlier, live.require_lease)
        return TurnContext(
            request.caller,
            request.group,
            history,
            live,
            self.masking,
            self.references,
            self.audit,
            self.attachments,
        )

    async def _store_and_audit(
        self,
        turn: TurnContext,
        tools: Toolbox,
        model: ModelStep,
        message: Opening,
        outcome: StepOutcome,
    ) -> None:
        # This raises if the message does not fit the model's context. It comes before the message
        # is stored, so that the page can give the message back to be shortened.
        window = await model.first_window()
        omitted = tools.begin_with(window)
        asking = [await model.prepare_first(window)] if outcome is StepOutcome.CONTINUE else []
        await message.save_and_record(turn, *asking)
        turn.emit(
            events.Start(
                conversation_id=turn.scope.conversation,
                trace_id=turn.trace_id,
                model=model.label,
                masked_message=message.text,
                tools=tuple(tools.names_in(window)),
                tools_omitted=omitted,
                attachments=message.attached or None,
            )
        )
        turn.send_masks(message.held, with_documents(message.text, message.attached))

    async def _run_calls(self, turn: TurnContext, calls: Sequence[Call]) -> bool:
        """True if one of them now waits for approval."""
        is_waiting = False
        for place, batch in enumerate(tool_step.batches(calls)):
            if isinstance(batch, HubCall):
                await uninterrupted(batch.run(turn))
                continue
            if place:
                # The caller may have lost a permission while the earlier calls ran.
                batch = [a if a.refusal else await self.gateway.authorize(a.call) for a in batch]
            work = self._run_batch(turn, batch)
            # A stopped turn must still store the answer to a write that it has sent.
            is_waiting |= await (uninterrupted(work) if tool_step.may_write(batch) else work)
        return is_waiting

    async def _run_batch(self, turn: TurnContext, batch: list[Authorization]) -> bool:
        """Runs the calls side by side. True if one of them now waits for approval."""

        async def run(authorization: Authorization) -> tool_step.FinishedCall:
            started = time.perf_counter()
            outcome = await self.gateway.run(authorization)
            return tool_step.FinishedCall(authorization, outcome, tool_step.ms_since(started))

        await tool_step.announce(turn, batch)
        finished = await asyncio.gather(*map(run, batch))
        await tool_step.store_results(turn, finished)
        return any(call.outcome.approval for call in finished)

    async def _finish(
        self, turn: TurnContext, model: ModelStep, outcome: StepOutcome
    ) -> events.Done:
        # Withdrawn calls get their results only now, because providers refuse a turn's signed
        # thinking once an earlier message has changed.
        withdrawn, _ = await catch_up(turn, self.approvals, wait=False, only=turn.withdrawn)
        if withdrawn:
            await turn.save()
        for event in withdrawn:
            turn.emit(event)
        return events.Done(
            status="completed" if outcome is StepOutcome.FINISH else "awaiting_approval",
            usage=model.usage,
            model=model.label,
            is_cut=model.is_cut or None,
            ignored=model.ignored or None,
            unread=unread_in(turn.history.messages) or None,
        )


def require_short_enough(message: str, limits: Limits) -> None:
    if len(message) > (limit := limits.max_message_chars):
        raise TooLargeError("MESSAGE_TOO_LONG", f"A message may be at most {limit} characters.")
