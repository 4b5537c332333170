"""Audit records and conversations."""

import sqlalchemy as sa
from alembic import op

revision = "001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "audit_records",
        sa.Column(
            "seq",
            sa.BigInteger().with_variant(sa.Integer(), "sqlite"),
            primary_key=True,
            autoincrement=False,
        ),
        sa.Column("at", sa.BigInteger, nullable=False),
        sa.Column("trace_id", sa.String(32), nullable=False),
        sa.Column("principal", sa.String(200), nullable=False),
        sa.Column("action", sa.String(40), nullable=False),
        sa.Column("tool", sa.String(200)),
        sa.Column("decision", sa.String(8)),
        sa.Column("detail", sa.Text, nullable=False),
        sa.Column("text_digest", sa.String(32)),
        sa.Column("hash", sa.String(64), nullable=False),
        sa.Column("text", sa.Text),
        sa.Index("ix_audit_records_at", "at"),
        sa.Index("ix_audit_records_trace_id", "trace_id"),
        sa.Index("ix_audit_records_principal", "principal", "seq", "action", "tool", "decision"),
        sa.Index("ix_audit_records_action", "action", "seq", "principal", "tool", "decision", "at"),
        sa.Index("ix_audit_records_tool", "tool", "seq", "principal", "action", "decision"),
        sa.Index(
            "ix_audit_records_decision", "decision", "seq", "principal", "action", "tool", "at"
        ),
    )
    op.create_table(
        "audit_subjects",
        sa.Column("seq", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("subject", sa.String(32), primary_key=True),
        sa.Index("ix_audit_subjects_subject_seq", "subject", "seq"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "conversations",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("principal", sa.String(200), nullable=False),
        sa.Column("started_at", sa.DateTime, nullable=False),
        sa.Column("updated_at", sa.DateTime, nullable=False),
        sa.Column("ended_at", sa.DateTime),
        sa.Index("ix_conversations_principal_updated_at", "principal", "updated_at"),
    )
    op.create_table(
        "messages",
        sa.Column("conversation_id", sa.String(32), sa.ForeignKey("conversations.id")),
        sa.Column("position", sa.Integer, autoincrement=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("conversation_id", "position"),
    )
    op.create_table(
        "idempotency_keys",
        sa.Column("digest", sa.String(64), primary_key=True),
        sa.Column("fingerprint", sa.String(64), nullable=False),
        sa.Column("conversation_id", sa.String(32), nullable=False),
        sa.Column("turn", sa.String(12), nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Index("ix_idempotency_keys_created_at", "created_at"),
    )
    op.create_table(
        "model_usage",
        sa.Column("principal", sa.String(200), primary_key=True),
        sa.Column("day", sa.Date, primary_key=True),
        sa.Column("prompt_tokens", sa.BigInteger, nullable=False),
        sa.Column("completion_tokens", sa.BigInteger, nullable=False),
        sa.Column("total_tokens", sa.BigInteger, nullable=False),
        sa.Column("cost", sa.Double, nullable=False),
    )
