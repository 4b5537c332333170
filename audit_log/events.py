"""What the audit log records. Free text can enter only in its masked type."""

from datetime import datetime
from enum import StrEnum

from hub_core.caller import Attribution
from hub_core.decision import Check, Decision
from hub_core.masked import Masked, MaskedJson
from hub_core.wire import WireModel


class Action(StrEnum):
    TURN_STARTED = "turn.started"
    TURN_ENDED = "turn.ended"
    MODEL_REQUEST = "model.request"
    MODEL_REPLY = "model.reply"
    TOOL_DECISION = "tool.decision"
    TOOL_RESULT = "tool.result"
    VALUES_RESTORED = "values.restored"
    APPROVAL_DECIDED = "approval.decided"
    APPROVAL_CLOSED = "approval.closed"
    TRUST_REQUESTED = "trust.requested"
    TRUST_CHANGED = "trust.changed"
    SWITCH_CHANGED = "switch.changed"
    CONVERSATION_ENDED = "conversation.ended"
    AUDIT_SEARCHED = "audit.searched"


class AuditEvent(WireModel):
    action: Action
    conversation_id: str | None = None
    tool: Masked | None = None
    call_id: str | None = None
    approval_id: str | None = None
    decision: Decision | None = None
    checks: tuple[Check, ...] | None = None
    code: str | None = None
    """How it ended: a status, or an error's code."""
    pod: str | None = None
    tokens: tuple[str, ...] | None = None
    subjects: tuple[str, ...] | None = None
    """Keyed references to the customers whose data this concerns."""
    model: str | None = None
    provider: str | None = None
    generation_id: str | None = None
    text: Masked | None = None
    data: MaskedJson | None = None


class AuditRecord(AuditEvent, Attribution):
    seq: int
    at: datetime
