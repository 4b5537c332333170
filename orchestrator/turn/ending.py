"""Stores and audits how a turn ended, as far as the stores allow, and then tells the caller."""

from contextlib import suppress

from audit_log.events import Action, AuditEvent
from audit_log.log import UnconfirmedError
from hub_core.errors import HubError
from hub_core.logs import get_logger
from hub_core.masked import Problem, masked
from orchestrator.turn import events
from orchestrator.turn.context import TurnContext
from orchestrator.turn.live import LiveTurn
from orchestrator.turn.model_step import ModelStep

log = get_logger("chat")

CRASHED = events.Failed(code="INTERNAL_ERROR", message=masked("The turn failed."), retryable=False)


async def end_turn(
    turn: TurnContext, model: ModelStep, live: LiveTurn, ending: events.Ending
) -> None:
    def ended(code: str) -> AuditEvent:
        return AuditEvent(action=Action.TURN_ENDED, code=code, facts=model.usage.to_masked())

    def close_history(failed: events.Failed) -> None:
        reason = Problem(code=failed.code, message=failed.message)
        turn.history.close_unfinished(reason, model.unstored_text, turn.trace_id)

    try:
        if isinstance(ending, events.Failed):
            close_history(ending)
            if await _failure_to_save(turn, ended(ending.code)):
                await turn.save_and_record_apart(ended(ending.code))
        elif failure := await _failure_to_save(turn, ended(ending.status)):
            ending = failure
            close_history(ending)
            await turn.save_and_record_apart(ended(ending.code))
    finally:
        await live.end(ending)


async def _failure_to_save(turn: TurnContext, record: AuditEvent) -> events.Failed | None:
    try:
        await turn.save_and_record(record)
    except UnconfirmedError as error:
        with suppress(HubError):
            if await turn.is_committed(error):
                return None
        return events.Failed.of(error)
    except HubError as error:
        return events.Failed.of(error)
    except Exception:
        log.exception("the turn was not stored")
        return CRASHED
    return None
