"""The last recorded rights of each principal."""

import sqlalchemy as sa
from alembic import op

revision = "003"
down_revision = "002"


def upgrade() -> None:
    op.create_table(
        "recorded_rights",
        sa.Column("id", sa.String(64), primary_key=True),
        sa.Column("source", sa.String(16), nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("body", sa.JSON, nullable=False),
        sa.Column("subject", sa.String(64)),
        sa.Column("basis", sa.String(64)),
        sa.Column("seen_at", sa.DateTime, nullable=False),
        sa.UniqueConstraint("subject", name="uq_recorded_rights_subject"),
    )
