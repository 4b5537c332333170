"""Whose values a call holds, and whether that is someone other than its caller may think."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from audit_log.links import token_item
from gateway.customers.files import FileRrns
from gateway.customers.ledger import Known
from gateway.customers.record_numbers import RecordNumber
from hub_core.customers import Customer, CustomerWarning
from hub_core.tokens import Kind, kind_of
from pii_gateway.masking.unscanned import token_of
from pii_gateway.vault.entries import Entry
from pii_gateway.vault.keys import CustomerReferences

# Many people share a name, a birth date or a diagnosis, so those do not say who is meant.
_IDENTIFYING = frozenset(
    {Kind.PHONE, Kind.EMAIL, Kind.CARD, Kind.ACCOUNT, Kind.PASSPORT, Kind.DRIVER_LICENSE}
)

Owners = frozenset[str]
"""The customers whose one value is: several for a namesake's name, or a family's phone."""


def items_of(conversation: str, tokens: Iterable[str]) -> tuple[str, ...]:
    """The audit items of those tokens that will name a customer once their owner is known."""
    identifying = (token for token in dict.fromkeys(tokens) if kind_of(token) in _IDENTIFYING)
    return tuple(token_item(conversation, token) for token in identifying)


def filing_of(
    conversation: str, entries: Iterable[Entry], known: Known, references: CustomerReferences
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The subjects and items of an audit record about these values."""
    subjects: set[str] = set()
    items = []
    for entry in entries:
        if owners := references.among([entry]) or known.owners_of(entry.token):
            subjects.update(owners)
        else:
            # The item lets a later record link this one to the value's owner.
            subjects.update(known.owners_of(entry.token, is_declared=False))
            items.append(token_item(conversation, entry.token))
    return tuple(sorted(subjects)), tuple(items)


@dataclass(frozen=True)
class Ownership:
    known: Known | None = None
    """None if the call holds nothing that could be anyone's, so that the ledger was not read."""
    named: Sequence[Customer] = ()
    """The customers whose RRNs the arguments hold."""
    certain: Sequence[Owners] = ()
    """The owners of each value and record number that says who is meant."""
    shared: Sequence[Owners] = ()
    """The owners of names and the like. Those may mean a namesake, so they only raise warnings."""
    sources: Sequence[Owners] = ()
    """Those of `shared` whose value the caller did not type, so that it came from their record."""
    unowned: Sequence[str] = ()
    """The tokens whose owner is not known."""
    records: Sequence[RecordNumber] = ()
    reported: Sequence[Customer] = ()
    """Those whom the pod described before an approval."""
    files: Sequence[Sequence[FileRrns]] = ()
    """For each confirmed value that came only from files with an RRN, those files."""

    @classmethod
    def of(
        cls,
        entries: Iterable[Entry],
        records: Sequence[RecordNumber],
        known: Known,
        references: CustomerReferences,
    ) -> "Ownership":
        named, shared, unowned, sources = [], [], [], []
        certain = [owners for record in records if (owners := known.owners_of(record.reference))]
        for entry in entries:
            if entry.kind == Kind.RRN:
                named.append(Customer(rrn=token_of(entry), reference=references.of(entry.value)))
                certain.append(frozenset({named[-1].reference}))
            elif not (owners := known.owners_of(entry.token)):
                unowned.append(entry.token)
            elif entry.kind in _IDENTIFYING:
                certain.append(owners)
            elif not entry.is_from_caller:
                shared.append(owners)
                sources.append(owners)
            elif entry.kind == Kind.PERSON:
                shared.append(owners)
        return cls(known, named, certain, shared, sources, unowned, records)

    def described(self, subjects: Collection[str], customers: Sequence[Customer]) -> "Ownership":
        """With the pod's word on whose record the call would change."""
        reported = [frozenset({subject}) for subject in subjects]
        return replace(self, certain=[*self.certain, *reported], reported=customers)

    @property
    def subjects(self) -> tuple[str, ...]:
        """The customers whose data the call is known to hold."""
        if not self.certain:
            return ()
        return tuple(sorted(_in_common(self.certain) or _in_any(self.certain)))

    def is_confirmed(self, customer: Customer) -> bool:
        known = self.known.customers.values() if self.known else ()
        return any(one.reference == customer.reference for one in (*known, *self.reported))

    def released_of(self, subjects: Sequence[str]) -> tuple[str, ...]:
        """These subjects, and anyone else from whose record the call takes a value."""
        return (*subjects, *sorted(_in_any([o for o in self.sources if o.isdisjoint(subjects)])))

    @property
    def current(self) -> frozenset[str]:
        return self.known.current if self.known else frozenset()

    @property
    def next_visit(self) -> int | None:
        """Reads that run side by side were authorised at one count, and so become one visit."""
        return self.known.last_visit + 1 if self.known else None

    @property
    def warning(self) -> CustomerWarning | None:
        if not (owners := [*self.certain, *self.shared]):
            return None
        if not (common := _in_common(owners)):
            return CustomerWarning.TWO_CUSTOMERS
        if self.has_anothers_file:
            return CustomerWarning.ANOTHER_RRN_IN_FILE
        is_another = self.current and self.current.isdisjoint(common)
        return CustomerWarning.ANOTHER_CUSTOMER if is_another else None

    @property
    def has_anothers_file(self) -> bool:
        subjects = self.subjects
        return bool(subjects) and any(
            all(file.lacks(subject) for file in files for subject in subjects)
            for files in self.files
        )

    @property
    def is_mixed(self) -> bool:
        return self.warning is CustomerWarning.TWO_CUSTOMERS

    @property
    def customers(self) -> tuple[Customer, ...]:
        """Whom the call's card names."""
        if not (self.certain or self.shared):
            return ()
        shown = _in_any([*self.certain, *self.shared]) if self.is_mixed else self.subjects
        known = dict(self.known.customers) if self.known else {}
        for one in (*self.named, *self.reported):
            known[one.reference] = one.filled_from(known.get(one.reference))
        return tuple(known[subject] for subject in sorted(shown) if subject in known)


def _in_common(owners: Sequence[Owners]) -> Owners:
    return frozenset.intersection(*owners) if owners else frozenset()


def _in_any(owners: Sequence[Owners]) -> Owners:
    return frozenset().union(*owners)
