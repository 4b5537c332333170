"""The audit log's tables."""

import sqlalchemy as sa

from hub_core.database import Serial, UtcTime, metadata

records = sa.Table(
    "audit_records",
    metadata,
    sa.Column("seq", Serial, primary_key=True),
    sa.Column("at", UtcTime, nullable=False),
    sa.Column("trace_id", sa.String(32), nullable=False, index=True),
    sa.Column("principal", sa.String(200), nullable=False),
    sa.Column("action", sa.String(40), nullable=False),
    sa.Column("detail", sa.JSON, nullable=False),
    sqlite_autoincrement=True,
)
