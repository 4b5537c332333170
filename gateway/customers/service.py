"""Looks up whose values a call holds, and learns from the pod's report whose its result holds."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from audit_log.links import token_item
from gateway.customers.files import files_of
from gateway.customers.ledger import NOBODY, CustomerLedger, Known, Owner
from gateway.customers.ownership import Ownership
from gateway.customers.record_numbers import RecordNumber, RecordNumbers
from hub_core.customers import Customer
from hub_core.masked import Masked
from hub_core.pod_protocol import ReportedCustomer, Touched
from hub_core.tokens import Kind, TokenGrammar, kind_of
from hub_core.wire import JsonObject
from pii_gateway.masking.arguments import Arguments
from pii_gateway.masking.documents import Field, leaves
from pii_gateway.masking.masker import ConversationMasker
from pii_gateway.vault.entries import Entries, Origin, Scope
from pii_gateway.vault.keys import CustomerReferences

# A result about more customers than this is a list. It makes none of them the current customer.
_MOST_NAMED = 5
_LAST_STEP = re.compile(r"\.?[^.\[]+$|\[\d+]$")


@dataclass(frozen=True)
class Report:
    """What a pod's answer says of its customers."""

    customers: tuple[Customer, ...] = ()
    owners: frozenset[Owner] = frozenset()


@dataclass(frozen=True)
class Learnt:
    customers: tuple[Customer, ...] = ()
    """Those of the report, with any name and phone number that were known before."""
    links: tuple[tuple[str, str], ...] = ()
    """For the audit log: the owners of the report's tokens and record numbers."""
    current_before: frozenset[str] = frozenset()


@dataclass(frozen=True)
class CustomerService:
    ledger: CustomerLedger
    references: CustomerReferences
    records: RecordNumbers
    grammar: TokenGrammar
    attached: Callable[[Scope, Sequence[str]], Awaitable[Sequence[Masked]]]
    """The tokenised text of each of a conversation's files that holds one of some tokens."""

    async def of_call(
        self, scope: Scope, arguments: Arguments, schema: Field, held: Entries, *, is_first: bool
    ) -> Ownership:
        """`is_first` says that the conversation begins with this call, and so knows nothing."""
        entries = [held[t] for t in arguments.tokens if t not in arguments.false_alarms]
        records = self.records.find(arguments.sent, schema, held)
        if not (entries or records):
            return Ownership()
        keys = [*(entry.token for entry in entries), *(record.reference for record in records)]
        known = Known() if is_first else await self.ledger.read(scope.conversation, keys)
        alive = {subject: one.alive_in(held) for subject, one in known.customers.items()}
        ownership = Ownership.of(entries, records, replace(known, customers=alive), self.references)
        # A result that repeats a file's value may only echo a call, so typing alone clears it.
        untyped = [t for t in arguments.from_document if Origin.USER not in held[t].sightings]
        if not untyped:
            return ownership
        texts = await self.attached(scope, untyped)
        files = await asyncio.to_thread(files_of, untyped, texts, held, self.references)
        return replace(ownership, files=files)

    def ungiven(
        self, ownership: Ownership, typed: Sequence[str], held: Entries
    ) -> RecordNumber | None:
        """The first of the call's record numbers that no result gave and `typed` does not hold."""
        known = ownership.known or Known()
        new = (one for one in ownership.records if not known.has_given(one.reference))
        return next((one for one in new if not self.records.was_typed(one, typed, held)), None)

    def subjects_of(self, answer: Touched) -> tuple[str, ...]:
        return tuple(dict.fromkeys(map(self.references.of, answer.rrns)))

    def tokenise(self, masker: ConversationMasker, answer: Touched) -> tuple[Customer, ...]:
        """The customers whom a pod names, with tokens that later calls can use."""
        if not 0 < len(answer.rrns) <= _MOST_NAMED:
            return ()
        reported = {rrn: ReportedCustomer(rrn=rrn) for rrn in answer.rrns}
        reported |= {one.rrn: one for one in answer.customers}

        def token(kind: str, value: str, origin: Origin) -> Masked | None:
            return masker.value(kind, value.strip(), origin) if value.strip() else None

        return tuple(
            Customer(
                reference=self.references.of(one.rrn),
                rrn=masker.value(Kind.RRN, one.rrn, Origin.RECORD),
                name=token(Kind.PERSON, one.name, Origin.RECORD),
                # It is there to be shown. A tool takes a phone number only from a declared field.
                phone=token(Kind.PHONE, one.phone, Origin.TEXT),
            )
            for one in reported.values()
            if re.fullmatch("[0-9]{13}", one.rrn)
        )

    def report(
        self,
        subjects: tuple[str, ...],
        customers: tuple[Customer, ...],
        documents: Iterable[tuple[JsonObject, Field]],
        held: Entries,
    ) -> Report:
        """Finds whose each value and record number of a call's masked documents is."""
        owners = {
            Owner(token, customer.reference, is_declared=True)
            for customer in customers
            for token in filter(None, (customer.name, customer.phone))
        }
        for document, schema in documents:
            # With no subject, a value is nobody's, and only record numbers are worth noting.
            if subjects or schema.has_records:
                owners.update(self._owners(document, schema, held, frozenset(subjects)))
        return Report(customers, frozenset(owners))

    async def learn(self, scope: Scope, report: Report, held: Entries, visit: int | None) -> Learnt:
        """`visit` is as for `CustomerLedger.learn`."""
        if not (report.customers or report.owners):
            return Learnt()
        conversation = scope.conversation
        before = await self.ledger.learn(conversation, report.customers, report.owners, visit)
        earlier = defaultdict(set)
        for key, subject, is_declared in before.owners:
            if is_declared and subject:
                earlier[key].add(subject)
        # Links are repeated with every report, in case the record of an earlier one was lost.
        links = []
        for key, subject, is_declared in sorted(report.owners):
            if not (is_declared and subject):
                continue
            if key not in held:
                links.append((key, subject))
            elif earlier[key] <= {subject}:
                # Only a value's first owner: a namesake found later had no part in the past.
                links.append((token_item(conversation, key), subject))
        customers = (c.filled_from(before.customers.get(c.reference)) for c in report.customers)
        return Learnt(tuple(c.alive_in(held) for c in customers), tuple(links), before.current)

    def _owners(
        self, document: JsonObject, schema: Field, held: Entries, subjects: frozenset[str]
    ) -> Iterator[Owner]:
        """A value is the customer's whose RRN stands in its row, or else the one customer's."""
        found = [
            (leaf, token)
            for leaf in (leaves(document, schema) if subjects else ())
            for token in self.grammar.find(str(leaf.value))
            if token in held and not leaf.field.record
        ]
        rows: defaultdict[str, set[str]] = defaultdict(set)
        for leaf, token in found:
            if kind_of(token) == Kind.RRN and leaf.field.kinds:
                rows[_parent(leaf.path)].add(self.references.of(held[token].value))
        only = next(iter(subjects)) if len(subjects) == 1 else NOBODY

        def owner_at(path: str) -> str:
            nearest = _nearest(rows, path) or {only}
            return next(iter(nearest)) if len(nearest) == 1 and nearest <= subjects else NOBODY

        for record in self.records.find(document, schema, held):
            yield Owner(record.reference, owner_at(record.path), is_declared=True)
        for leaf, token in found:
            owner = owner_at(leaf.path)
            if kind_of(token) != Kind.RRN and (owner or only):
                yield Owner(token, owner or only, is_declared=bool(owner and leaf.field.kinds))


def _parent(path: str) -> str:
    return _LAST_STEP.sub("", path)


def _nearest(rows: Mapping[str, set[str]], path: str) -> set[str]:
    while rows and path and (path := _parent(path)) not in rows:
        pass
    return rows.get(path, set())
