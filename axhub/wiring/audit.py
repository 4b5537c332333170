"""Opens the audit log with the work that goes on beside it: checkpoints and retention."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from audit_log.chain import Chain
from audit_log.checkpoints import Checkpoints
from audit_log.clock import Timekeeper
from audit_log.config import RetentionConfig
from audit_log.log import AuditLog, Clock
from audit_log.review.retention import Retention
from gateway.approvals.upkeep import ApprovalRetention
from gateway.tables import call_keys, conversation_customers, conversation_owners
from hub_core.errors import HubError
from hub_core.logs import get_logger
from hub_core.stores.database import Database
from hub_core.tasks import repeating
from orchestrator.conversations.redaction import ConversationRetention
from orchestrator.conversations.store import idempotency_keys
from pii_gateway.masking.redactor import hide_known

log = get_logger("audit")

_PURGE_EVERY_SECONDS = 60 * 60
_FIRST_PURGE_SECONDS = 60


@dataclass(frozen=True)
class Auditing:
    log: AuditLog
    checkpoints: Checkpoints
    retention: Retention


@asynccontextmanager
async def open_auditing(
    database: Database,
    key: bytes,
    data_dir: Path,
    config: RetentionConfig,
    clock: Clock = time,
    shared_now: Callable[[], float] = time.time,
) -> AsyncIterator[Auditing]:
    chain = Chain(key)
    checkpoints = Checkpoints(data_dir, chain)
    audit = AuditLog(database, chain, checkpoints.latest(), clock)
    stores = (ConversationRetention(database), ApprovalRetention(database))
    key_tables = (idempotency_keys, call_keys)
    retention = Retention(
        audit,
        database,
        stores,
        config,
        Timekeeper(chain, clock),
        hide_known,
        key_tables,
        (conversation_customers, conversation_owners),
        shared_now,
    )

    async def purge() -> None:
        try:
            await retention.purge()
        except HubError as error:
            log.error("old records were not purged", code=error.code)

    async with (
        checkpoints.following(database),
        aclosing(audit),
        repeating(purge, _PURGE_EVERY_SECONDS, first_after=_FIRST_PURGE_SECONDS),
    ):
        yield Auditing(audit, checkpoints, retention)
