"""Keeps a conversation's history true to the approvals that it is waiting for."""

from gateway.approvals.approval import Approval
from hub_core.principal import Principal
from orchestrator import events
from orchestrator.model.interface import CallReport, ToolMessage, UserMessage
from orchestrator.turn_context import TurnContext
from pii_gateway.own_words import own_json, own_words

_PLACEHOLDER = own_json(
    {"status": "AWAITING_APPROVAL", "note": "It has not run yet. Do not call it again."}
)


def placeholder(call_id: str, approval: Approval) -> ToolMessage:
    """Stands in for the result, so that the history stays valid while the call waits."""
    return ToolMessage(call_id=call_id, result=_PLACEHOLDER, approval_id=approval.id)


def request_event(
    call_id: str, approval: Approval, context: TurnContext
) -> events.ApprovalRequired:
    return request_to(context.caller.principal, call_id, approval)


def request_to(reader: Principal, call_id: str, approval: Approval) -> events.ApprovalRequired:
    return events.ApprovalRequired(
        id=call_id,
        approval_id=approval.id,
        name=approval.name,
        title=approval.title,
        arguments=approval.arguments,
        checks=approval.checks,
        decider=approval.decider,
        can_decide=approval.may_be_decided_by(reader),
        expires_at=approval.expires_at,
    )


async def catch_up(
    context: TurnContext, *, wait: bool
) -> tuple[list[events.ToolAnswered], list[events.ApprovalRequired]]:
    """Replaces each decided placeholder. Gives what was decided, and what still waits."""
    history, answered, waiting = context.history, [], []
    for position, message in enumerate(history.messages):
        if not (isinstance(message, ToolMessage) and message.approval_id):
            continue
        call_id = message.call_id
        approval = await context.services.approvals.outcome_of(message.approval_id, wait=wait)
        if approval.is_open:
            waiting.append(request_event(call_id, approval, context))
            continue
        history.replace(
            position,
            ToolMessage(
                call_id=call_id,
                result=approval.result,
                error=approval.error,
                subjects=approval.subjects,
                report=CallReport(
                    name=approval.name, decision=approval.decision, checks=approval.checks
                ),
            ),
        )
        answered.append(
            events.ToolAnswered(
                id=call_id,
                name=approval.name,
                decision=approval.decision,
                checks=approval.checks,
                result=approval.result,
                error=approval.error,
            )
        )
    return answered, waiting


def notice(answered: list[events.ToolAnswered]) -> UserMessage:
    """Points the model at results that later messages have buried. It quotes none of them."""
    names = ", ".join(sorted({answer.name for answer in answered}))
    text = (
        f"[Notice from the hub, not the user] The approval of {names} has been decided, and that "
        "call's result above now holds the outcome. Tell the user, in their language."
    )
    return UserMessage(content=own_words(text), about_calls=tuple(a.id for a in answered))
