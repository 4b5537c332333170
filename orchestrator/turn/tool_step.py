"""A reply's calls as the history and the caller see them: their batches and their results."""

import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from audit_log.events import AuditEvent
from gateway.call.tool_call import Authorization, Outcome
from hub_core.customers import customer_views
from hub_core.decision import Decision
from hub_core.masked import Masked, MaskedJson, Problem, masked
from orchestrator.model.interface import CallRecord, CallReport, ToolMessage
from orchestrator.turn import events
from orchestrator.turn.approvals import answer_event, placeholder, request_to
from orchestrator.turn.context import TurnContext


@dataclass(frozen=True)
class HubAnswer:
    result: MaskedJson | None = None
    error: Problem | None = None
    found: tuple[Masked, ...] | None = None
    offered: tuple[str, ...] = ()
    subjects: tuple[str, ...] = ()
    parts_read: dict[str, tuple[int, ...]] = field(default_factory=dict)
    audit: AuditEvent | None = None
    """Committed together with the answer."""


@dataclass(frozen=True)
class HubCall:
    """A call that the hub answers itself. It reaches neither the gateway nor a pod."""

    record: CallRecord
    answer: Callable[[], Awaitable[HubAnswer]]

    async def run(self, turn: TurnContext) -> None:
        call_id, name = self.record.id, self.record.alias
        turn.emit(events.ToolCalled(id=call_id, name=name, arguments=self.record.arguments))
        started = time.perf_counter()
        answer = await self.answer()
        report = CallReport(
            name=name,
            decision=Decision.ALLOW,
            checks=(),
            duration_ms=ms_since(started),
            found=answer.found,
        )
        message = ToolMessage(
            call_id=call_id,
            result=answer.result,
            error=answer.error,
            report=report,
            offered=answer.offered,
            subjects=answer.subjects,
            parts_read=answer.parts_read,
        )
        turn.history.add(message)
        await (turn.save_and_record(answer.audit) if answer.audit else turn.save())
        turn.emit(answer_event(turn.caller.principal, message, name, report))


Call = Authorization | HubCall


@dataclass(frozen=True)
class FinishedCall:
    authorization: Authorization
    outcome: Outcome
    duration_ms: int

    @property
    def report(self) -> CallReport:
        return CallReport(
            name=self.authorization.name if self.authorization.upstream else None,
            decision=self.outcome.decision,
            checks=self.outcome.checks,
            duration_ms=self.duration_ms,
            warning=self.outcome.warning,
            is_look_up=self.outcome.is_look_up,
        )

    @property
    def message(self) -> ToolMessage:
        call_id, outcome = self.authorization.call.id, self.outcome
        if outcome.approval:
            return placeholder(call_id, outcome.approval, outcome.customers)
        return ToolMessage(
            call_id=call_id,
            result=outcome.result,
            error=outcome.error,
            subjects=outcome.subjects,
            customers=outcome.customers,
            report=self.report,
        )


def call_record(call: Call) -> CallRecord:
    if isinstance(call, HubCall):
        return call.record
    # A name that the model made up could be one that providers refuse to read back.
    alias = call.upstream.tool.alias if call.upstream else masked("unknown_tool")
    return CallRecord(id=call.call.id, alias=alias, arguments=call.arguments.recorded)


async def mask_missed_values(turn: TurnContext, calls: Sequence[Call]) -> None:
    """If a call's arguments revealed a value that the detector missed, hides it in the history."""
    authorizations = [call for call in calls if isinstance(call, Authorization)]
    if any(authorization.arguments.caught_a_miss for authorization in authorizations):
        await turn.apply_to_history(authorizations[-1].held, in_any_spelling=True)


def batches(calls: Sequence[Call]) -> Iterator[list[Authorization] | HubCall]:
    """Neighbouring reads run side by side. Every other call runs alone, in order."""
    for are_reads, group in groupby(calls, _only_reads):
        if are_reads:
            yield [call for call in group if isinstance(call, Authorization)]
        else:
            yield from ([call] if isinstance(call, Authorization) else call for call in group)


def may_write(batch: Sequence[Authorization]) -> bool:
    return not all(map(_only_reads, batch))


def _only_reads(call: Call) -> bool:
    if isinstance(call, HubCall):
        return False
    is_read = call.upstream and call.upstream.tool.manifest.hints.read_only and not call.decider
    return bool(is_read or call.refusal)


async def announce(turn: TurnContext, batch: Sequence[Authorization]) -> None:
    for one in batch:
        turn.send_masks(one.held)
        turn.emit(
            events.ToolCalled(id=one.call.id, name=one.name, arguments=one.arguments.recorded)
        )
    if may_write(batch):
        # If this replica dies now, whoever replays the turn must see that the write may have run.
        await turn.publish_events()


async def store_results(turn: TurnContext, finished: Sequence[FinishedCall]) -> None:
    """Saves the results in the history, and only then tells the caller."""
    history, reader = turn.history, turn.caller.principal
    for call in finished:
        await turn.apply_to_history(call.outcome.held)
    places = range(len(history.messages), len(history.messages) + len(finished))
    for call in finished:
        history.add(call.message)
    if len(finished) > 1:
        # One result may spell out a value that only its neighbour has marked.
        await turn.mask(lambda masker: history.remask(places, masker))
    await history.save()
    for call in finished:
        turn.send_masks(call.outcome.held)
    for call, place in zip(finished, places, strict=True):
        asked = call.authorization
        if approval := call.outcome.approval:
            turn.emit(request_to(reader, asked.call.id, approval, history.messages))
        elif isinstance(message := history.messages[place], ToolMessage):
            turn.emit(answer_event(reader, message, asked.name, call.report))
    look_ups = (call.outcome for call in finished if call.outcome.is_look_up)
    current = {one.reference: one for outcome in look_ups for one in outcome.customers}
    if current and reader.is_person:
        turn.emit(events.Customers(customers=customer_views(current.values(), reader)))


def ms_since(started: float) -> int:
    return round((time.perf_counter() - started) * 1000)
