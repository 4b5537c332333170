"""A reviewer's searches and exports. Each is on the record before anything is handed over."""

import re
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from pydantic import Field, StringConstraints

from audit_log.events import Action, AuditEvent
from audit_log.export import Export, Format
from audit_log.log import AuditLog
from audit_log.search import Filter, has_name
from hub_core.caller import Attribution
from hub_core.errors import BadRequestError
from hub_core.tokens import Kind
from hub_core.wire import JsonObject
from pii_gateway.keys import CustomerReferences
from pii_gateway.own_words import own_json
from pii_gateway.scrubber import Scrubber
from pii_gateway.values import canonical

Reason = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]


class TypedFilter(Filter):
    customer: str | None = Field(default=None, max_length=100, exclude=True, repr=False)
    """An RRN, in any spelling."""


@dataclass(frozen=True)
class Inquiries:
    audit: AuditLog
    scrubber: Scrubber
    references: CustomerReferences | None
    """None for an auditor who has only the audit key."""

    async def search(self, who: Attribution, typed: TypedFilter) -> Filter:
        """Records the search, and gives the filter to run."""
        wanted = self._resolved(typed)
        await self.audit.record(who, await self._event(Action.AUDIT_SEARCHED, wanted))
        return wanted

    async def export(
        self, who: Attribution, typed: TypedFilter, file_format: Format, reason: str
    ) -> Export:
        export = await Export.plan(self.audit, self._resolved(typed), file_format)
        size = {"format": file_format, "records": export.records, "throughSeq": export.through_seq}
        event = await self._event(Action.AUDIT_EXPORTED, export.wanted, size)
        known = [(Kind.RRN, typed.customer)] if typed.customer else []
        text = await self.scrubber.scrub(reason, *known)
        await self.audit.record(who, event.model_copy(update={"text": text}))
        return export

    def _resolved(self, typed: TypedFilter) -> Filter:
        wanted = Filter.model_validate(typed.model_dump())
        if typed.customer is None:
            return wanted
        if typed.subject is not None:
            raise BadRequestError("INVALID_REQUEST", "Give a customer or a subject, not both.")
        if not re.fullmatch("[0-9]{13}", canonical(Kind.RRN, typed.customer)):
            raise BadRequestError("INVALID_RRN", "customer: an RRN has 13 digits")
        if self.references is None:
            raise BadRequestError("INVALID_REQUEST", "An RRN needs AXHUB_REFERENCE_KEY.")
        return wanted.model_copy(update={"subject": self.references.of(typed.customer)})

    async def _event(
        self, action: Action, wanted: Filter, more_facts: JsonObject | None = None
    ) -> AuditEvent:
        facts, unknown = wanted.to_json() | (more_facts or {}), {}
        for column in ("principal", "tool"):
            name = facts.get(column)
            # A name that the log does not have could be anything, typed into the wrong box.
            if name and not await self.audit.database.read(
                partial(has_name, column=column, name=name)
            ):
                unknown[column] = await self.scrubber.scrub(facts.pop(column))
        subject = facts.pop("subject", None)
        return AuditEvent(
            action=action,
            subjects=(subject,) if subject else None,
            facts=own_json(facts),
            data=own_json(unknown) if unknown else None,
        )
