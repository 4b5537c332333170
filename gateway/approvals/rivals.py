"""Orders changes to one thing, so that an older one never overwrites a newer."""

import sqlalchemy as sa

from gateway.policy.approval import OPEN, TOOK_EFFECT, Approval, Status
from gateway.tables import approvals as table
from hub_core.masked import read_back


def same_target(approval: Approval) -> tuple[sa.ColumnElement[bool], ...]:
    return table.c.target == approval.target, table.c.id != approval.id


def has_overtaken(approval: Approval) -> sa.ColumnElement[bool]:
    return table.c.status.in_(TOOK_EFFECT) & (table.c.created_at > approval.created_at)


def is_superseded(approval: Approval, db: sa.Connection) -> bool:
    if not approval.target:
        return False
    newer = sa.select(table.c.body).where(*same_target(approval), has_overtaken(approval))
    return any(approval.is_replaced_by(read_back(Approval, b)) for b in db.scalars(newer).all())


def may_run_now(approval: Approval, db: sa.Connection) -> bool:
    """Calls that overwrite one target run one at a time, and never an older after a newer."""
    if not (approval.overwrite and approval.target):
        return True
    rivals = sa.select(table.c.id).where(table.c.target == approval.target)
    db.execute(rivals.where(table.c.status.in_(OPEN)).order_by(table.c.id).with_for_update())
    running = rivals.where(table.c.status == Status.RUNNING)
    return db.scalar(running) is None and not is_superseded(approval, db)
