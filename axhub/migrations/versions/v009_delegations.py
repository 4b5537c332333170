"""Indexes audit records by the person on whose behalf an agent acted, old records included."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "009"
down_revision = "008"

_LONGEST_ID = 200
_BATCH = 5000


def upgrade() -> None:
    delegations = op.create_table(
        "audit_delegations",
        sa.Column("seq", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("principal", sa.String(_LONGEST_ID), primary_key=True),
        sa.Index("ix_audit_delegations_principal_seq", "principal", "seq"),
        sqlite_with_rowid=False,
    )
    records = sa.table(
        "audit_records", sa.column("seq", sa.BigInteger), sa.column("detail", sa.Text)
    )
    page = sa.select(records).where(records.c.detail.contains('"onBehalfOf":'))
    page, db, after = page.order_by(records.c.seq).limit(_BATCH), op.get_bind(), 0
    while rows := db.execute(page.where(records.c.seq > after)).all():
        op.bulk_insert(delegations, [entry for row in rows for entry in _entry(*row)])
        after = rows[-1].seq


def _entry(seq: int, detail: str) -> Iterator[dict[str, Any]]:
    # A damaged record must not stop the upgrade. Verification names it.
    with suppress(ValueError, KeyError, TypeError):
        person = json.loads(detail)["onBehalfOf"]
        if isinstance(person, str) and len(person) <= _LONGEST_ID:
            yield {"seq": seq, "principal": person}
