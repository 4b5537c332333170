"""The gateway's tables."""

import sqlalchemy as sa

from hub_core.stores.database import UtcTime, metadata

trust_records = sa.Table(
    "trust_records",
    metadata,
    sa.Column("publisher", sa.String(64), primary_key=True),
    sa.Column("name", sa.String(200), primary_key=True),
    sa.Column("version", sa.String(32), nullable=False),
    sa.Column("manifest_hash", sa.String(64), nullable=False),
    sa.Column("permissions_hash", sa.String(64), nullable=False),
    sa.Column("approved", sa.Boolean, nullable=False),
    sa.Column("revoked", sa.Boolean, nullable=False),
    sa.Column("revision", sa.Integer, nullable=False),
)

approved_manifests = sa.Table(
    "approved_manifests",
    metadata,
    sa.Column("publisher", sa.String(64), primary_key=True),
    sa.Column("name", sa.String(200), primary_key=True),
    sa.Column("body", sa.JSON, nullable=False),
    sa.Column("is_bundled", sa.Boolean, nullable=False),
)

kill_switches = sa.Table(
    "kill_switches",
    metadata,
    sa.Column("kind", sa.String(16), primary_key=True),
    sa.Column("name", sa.String(200), primary_key=True),
)

_IS_OPEN = sa.text("status IN ('pending', 'running')")

approvals = sa.Table(
    "approvals",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("conversation_id", sa.String(32), nullable=False, index=True),
    sa.Column("status", sa.String(16), nullable=False, index=True),
    sa.Column("created_at", UtcTime, nullable=False, index=True),
    sa.Column("body", sa.JSON, nullable=False),
    sa.Column("call_digest", sa.String(64)),
    sa.Column("target", sa.String(64), index=True),
    # One call has one open approval, however many requests race for it.
    sa.Index(None, "call_digest", unique=True, sqlite_where=_IS_OPEN, postgresql_where=_IS_OPEN),
)

call_keys = sa.Table(
    "call_keys",
    metadata,
    sa.Column("digest", sa.String(64), primary_key=True),
    sa.Column("fingerprint", sa.String(64), nullable=False),
    sa.Column("conversation_id", sa.String(32), nullable=False),
    sa.Column("trace_id", sa.String(32), nullable=False),
    sa.Column("call_id", sa.String(32), nullable=False),
    sa.Column("created_at", UtcTime, nullable=False, index=True),
)

open_writes = sa.Table(
    "open_writes",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("body", sa.Text, nullable=False),
    sa.Column("digest", sa.String(32), nullable=False),
)

conversation_customers = sa.Table(
    "conversation_customers",
    metadata,
    sa.Column("conversation_id", sa.String(32), primary_key=True),
    sa.Column("subject", sa.String(32), primary_key=True),
    sa.Column("body", sa.Text, nullable=False),
    # Counts up with each change of customer. It is 0 for one who was never looked at.
    sa.Column("visit", sa.Integer, nullable=False),
    sa.Column("created_at", UtcTime, nullable=False, index=True),
)

conversation_owners = sa.Table(
    "conversation_owners",
    metadata,
    sa.Column("conversation_id", sa.String(32), primary_key=True),
    # A token, or the keyed reference to a record number.
    sa.Column("key", sa.String(100), primary_key=True),
    # Empty for a record number that a result gave without saying whose it is.
    sa.Column("subject", sa.String(32), primary_key=True),
    # False for a value that only free text in the customer's record, such as a memo, held.
    sa.Column("is_declared", sa.Boolean, primary_key=True),
    sa.Column("created_at", UtcTime, nullable=False, index=True),
)

recorded_rights = sa.Table(
    "recorded_rights",
    metadata,
    sa.Column("id", sa.String(64), primary_key=True),
    sa.Column("source", sa.String(16), nullable=False),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("body", sa.JSON, nullable=False),
    sa.Column("subject", sa.String(64), unique=True),
    sa.Column("basis", sa.String(64)),
    sa.Column("seen_at", UtcTime, nullable=False),
)
