"""What a reviewer does with the log. Each action is on the record before it has any effect."""

import asyncio
import threading
from collections import Counter
from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Annotated, Protocol

import sqlalchemy as sa
from pydantic import Field, StringConstraints

from audit_log.charts import oldest_time
from audit_log.checkpoints import Checkpoints
from audit_log.conditions import KST, Period
from audit_log.events import Action, AuditEvent
from audit_log.export import Export, Format
from audit_log.flags import flags
from audit_log.log import AuditLog, Clock
from audit_log.review.retention import Redactor, Retention
from audit_log.search import Filter, Selection, Subject, unknown_names
from audit_log.status import LastVerification, LogStatus, last_verification, log_status
from audit_log.summary import Summary, summarise, untied_accesses
from audit_log.verification import Progress, Verdict, verify
from hub_core.caller import Attribution
from hub_core.errors import BadRequestError, ConflictError
from hub_core.masked import Facts, Masked, MaskedJson, masked, masked_json
from hub_core.stores.database import Database
from hub_core.tasks import Tasks
from hub_core.tokens import Kind
from hub_core.wire import JsonObject, WireModel

Reason = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]


class Masker(Protocol):
    """What reviewers' input needs from the PII gateway, which this package may not import."""

    async def mask(self, text: str, *known: tuple[str, str]) -> Masked: ...

    def is_rrn(self, text: str) -> bool: ...

    def redactor(self, kind: str, value: str) -> Redactor: ...


class CustomerReferences(Protocol):
    def of(self, rrn: str) -> str: ...


class _FilterFacts(Filter, Facts):
    """A filter as audit facts. `Filter` is not `Facts`, because `TypedFilter` may hold an RRN."""


class _PeriodSummary(Facts):
    records: int
    flags: dict[str, int]
    verification: LastVerification | None


class TypedFilter(Filter):
    customer: str | None = Field(default=None, max_length=100, exclude=True, repr=False)
    """An RRN, in any spelling."""


class ReportRequest(Period):
    """It takes no other filter, so that no customer is handed a part as if it were the whole."""

    customer: str | None = Field(default=None, max_length=100, exclude=True, repr=False)
    subject: Subject | None = None


class CustomerReport(WireModel):
    """The answer to "who saw my data?", with what limits it."""

    subject: str
    since: datetime | None
    until: datetime
    """No later than `made_at`."""
    made_at: datetime
    made_by: str
    summary: Summary
    log_begins: datetime | None
    untied: int
    """The period's calls and reveals that are tied to no customer. Any could be this one's."""
    verification: LastVerification | None


@dataclass(frozen=True)
class AuditQueries:
    audit: AuditLog
    database: Database
    masker: Masker
    references: CustomerReferences | None
    """None for an auditor who has only the audit key."""

    async def search(self, who: Attribution, typed: TypedFilter) -> Filter:
        """Records the search, and gives the filter to run."""
        wanted = self._resolved(typed)
        await self.audit.record(who, await self._event(Action.AUDIT_SEARCHED, wanted))
        return wanted

    async def report(self, who: Attribution, asked: ReportRequest) -> CustomerReport:
        wanted = self._resolved(TypedFilter(**dict(asked)))
        if (subject := wanted.subject) is None:
            raise BadRequestError("INVALID_REQUEST", "Give a customer or a subject.")
        _require_begun(wanted, self.audit.clock)
        await self.audit.record(who, await self._event(Action.AUDIT_REPORTED, wanted))
        now = datetime.fromtimestamp(self.audit.clock.time(), KST)
        return await self.database.read(
            lambda db: CustomerReport(
                subject=subject,
                since=wanted.since,
                until=min(wanted.until or now, now),
                made_at=now,
                made_by=who.principal,
                summary=summarise(db, self.audit.chain, wanted),
                log_begins=oldest_time(db),
                untied=untied_accesses(db, wanted),
                verification=last_verification(db, self.audit.chain, wanted),
            )
        )

    async def export(
        self, who: Attribution, typed: TypedFilter, file_format: Format, reason: str
    ) -> Export:
        """Records the request. The file then comes from `send`."""
        wanted = self._resolved(typed)
        export = await Export.plan(self.audit, wanted, file_format)
        size = masked_json(
            format=file_format, records=export.records, throughSeq=export.through_seq
        )
        event = await self._event(Action.AUDIT_EXPORTED, wanted, size)
        known = [(Kind.RRN, typed.customer)] if typed.customer else []
        text = await self.masker.mask(reason, *known)
        await self.audit.record(who, event.model_copy(update={"code": "requested", "text": text}))
        return export

    async def send(
        self, who: Attribution, export: Export, progress: Progress = lambda done, total: None
    ) -> AsyncGenerator[bytes, None]:
        """However the file ends, the log then says how much of it was handed over."""
        try:
            async for chunk in export.chunks(progress):
                yield chunk
        finally:
            sent, subject = export.sent, export.selection.wanted.subject
            ended = AuditEvent(
                action=Action.AUDIT_EXPORT_ENDED,
                code="completed" if sent.is_whole else "interrupted",
                subjects=(subject,) if subject else None,
                facts=masked_json(records=sent.records, damaged=sent.damaged),
            )
            # The record is queued before this waits, so cancelling the task does not stop it.
            await self.audit.record(who, ended)

    def _resolved(self, typed: TypedFilter) -> Filter:
        wanted = Filter.model_validate(typed.model_dump() | {"words": typed.words})
        if typed.customer is None:
            return wanted
        if typed.subject is not None:
            raise BadRequestError("INVALID_REQUEST", "Give a customer or a subject, not both.")
        if not self.masker.is_rrn(typed.customer):
            raise BadRequestError("INVALID_RRN", "customer: an RRN has 13 digits")
        if self.references is None:
            raise BadRequestError("INVALID_REQUEST", "An RRN needs AXHUB_REFERENCE_KEY.")
        return wanted.model_copy(update={"subject": self.references.of(typed.customer)})

    async def _event(
        self, action: Action, wanted: Filter, more_facts: MaskedJson | None = None
    ) -> AuditEvent:
        facts, unknown = _FilterFacts(**wanted.model_dump()).to_masked(), {}
        facts.update(more_facts or {})
        if wanted.words:
            # Reviewers search for what the detector missed, so masking the words would not do.
            facts.update(masked_json(words=len(wanted.words.split())))
        if wanted.principal or wanted.flagged or wanted.tool:
            lacking = await self.database.read(partial(unknown_names, wanted=wanted))
            # A name that the log lacks may be personal data typed into the wrong box, so mask it.
            for name in (masked("principal"), masked("flagged"), masked("tool")):
                if name in lacking:
                    unknown[name] = await self.masker.mask(facts.pop(name))
        subject = facts.pop("subject", None)
        return AuditEvent(
            action=action,
            subjects=(subject,) if subject else None,
            facts=facts,
            data=masked_json(unknown) if unknown else None,
        )


@dataclass(frozen=True)
class AuditMaintenance:
    audit: AuditLog
    database: Database
    clock: Clock
    checkpoints: Checkpoints
    retention: Retention
    masker: Masker
    forget_turn_events: Callable[[Redactor], Awaitable[None]]
    tasks: Tasks
    """Long work goes on here when the reviewer's connection is lost."""
    _verifying: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def log_status(self) -> LogStatus:
        return await self.database.read(
            lambda db: log_status(db, self.audit.chain, self.checkpoints)
        )

    async def verify(self, who: Attribution, progress: Progress) -> Verdict:
        """`progress` is called from another thread."""
        return await self.tasks.finish(self._verify(who, progress))

    async def redact(self, who: Attribution, redactor: Redactor, reason: str) -> dict[str, int]:
        masked = await self.masker.mask(reason)
        return await self.tasks.finish(self._redact(who, redactor, masked))

    async def _redact(self, who: Attribution, redactor: Redactor, reason: Masked) -> dict[str, int]:
        # Before, to stop turns that would store the value again; after, for any begun meanwhile.
        await self.forget_turn_events(redactor)
        counts = await self.retention.redact(who, redactor, reason)
        await self.forget_turn_events(redactor)
        return counts

    async def sign_off(
        self, who: Attribution, since: datetime, until: datetime, note: str
    ) -> JsonObject:
        """Records what the period held. It ends now at the latest: nobody has seen the rest."""
        now = _require_begun(Period(since=since), self.clock)
        period = _FilterFacts(since=since, until=min(until, now))

        def measure(db: sa.Connection) -> MaskedJson:
            summary = _PeriodSummary(
                records=Selection.of(db, period).count(db),
                flags=Counter(flag.kind for flag in flags(db, period)),
                verification=last_verification(db, self.audit.chain, period),
            )
            facts = period.to_masked()
            facts.update(summary.to_masked(keep_none=True))
            return facts

        facts, text = (
            await self.database.read(measure),
            await self.masker.mask(note),
        )
        signed = AuditEvent(action=Action.AUDIT_SIGNED_OFF, facts=facts, text=text)
        await self.audit.record(who, signed)
        return facts

    async def _verify(self, who: Attribution, progress: Progress) -> Verdict:
        if self._verifying.locked():
            raise ConflictError("ALREADY_VERIFYING", "The log is being verified already.")
        abandoned = threading.Event()

        def report(done: int, total: int) -> None:
            # A thread cannot be cancelled, and this one would hold up a shutdown.
            if abandoned.is_set():
                raise InterruptedError
            progress(done, total)

        async with self._verifying:
            try:
                verdict = await asyncio.to_thread(
                    verify,
                    self.database,
                    self.audit.chain,
                    self.checkpoints,
                    report,
                    self.clock,
                    self.audit.reached,
                )
            finally:
                abandoned.set()
        code, facts = "broken" if verdict.faults else "intact", verdict.to_masked()
        verified = AuditEvent(action=Action.AUDIT_VERIFIED, code=code, facts=facts)
        await self.audit.record(who, verified)
        return verdict


def _require_begun(period: Period, clock: Clock) -> datetime:
    """Gives the time now."""
    now = datetime.fromtimestamp(clock.time(), KST)
    if period.since and period.since >= now:
        raise BadRequestError("INVALID_REQUEST", "since: the period has not begun")
    return now
