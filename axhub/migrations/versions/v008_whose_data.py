"""Links audit records to customers who become known later, and keeps a conversation's owners."""

import sqlalchemy as sa
from alembic import op

revision = "008"
down_revision = "007"


def upgrade() -> None:
    op.create_table(
        "audit_items",
        sa.Column("seq", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("item", sa.String(32), primary_key=True),
        sa.Index("ix_audit_items_item_seq", "item", "seq"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "audit_links",
        sa.Column("seq", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("item", sa.String(32), primary_key=True),
        sa.Column("subject", sa.String(32), primary_key=True),
        sa.Index("ix_audit_links_subject_item", "subject", "item"),
        sa.Index("ix_audit_links_item_subject", "item", "subject"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "conversation_customers",
        sa.Column("conversation_id", sa.String(32), primary_key=True),
        sa.Column("subject", sa.String(32), primary_key=True),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("visit", sa.Integer, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Index("ix_conversation_customers_created_at", "created_at"),
    )
    op.create_table(
        "conversation_owners",
        sa.Column("conversation_id", sa.String(32), primary_key=True),
        sa.Column("key", sa.String(100), primary_key=True),
        sa.Column("subject", sa.String(32), primary_key=True),
        sa.Column("is_declared", sa.Boolean, primary_key=True),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Index("ix_conversation_owners_created_at", "created_at"),
    )
