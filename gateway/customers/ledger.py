"""What each conversation has learnt about its customers. It holds tokens and keyed references.

It is in the database, not the vault, so that it still holds when an expired value is typed again.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

import sqlalchemy as sa

from gateway.tables import conversation_customers as customers
from gateway.tables import conversation_owners as owners
from hub_core.customers import Customer
from hub_core.stores.database import Database, insert_if_absent, insert_missing

NOBODY = ""
"""The subject of a record number that a result gave without saying whose it is."""

# Past this, reading all of a conversation's rows is cheaper than naming each.
_MOST_KEYS_NAMED = 200


class Owner(NamedTuple):
    key: str
    """A token, or the keyed reference to a record number."""
    subject: str
    is_declared: bool
    """False for a value that the customer's record only mentions, as a memo may."""


@dataclass(frozen=True)
class Known:
    """A conversation's customers, and the owners of the keys that were asked about."""

    customers: Mapping[str, Customer] = field(default_factory=dict)
    """By reference, the one last looked at first."""
    visits: Mapping[str, int] = field(default_factory=dict)
    owners: Collection[Owner] = ()

    @property
    def last_visit(self) -> int:
        return max(self.visits.values(), default=0)

    @property
    def current(self) -> frozenset[str]:
        """Who was last looked at: several, if one step of a turn read several customers."""
        last = self.last_visit
        return frozenset(one for one, visit in self.visits.items() if last and visit == last)

    @property
    def looked_at(self) -> list[Customer]:
        return [customer for one, customer in self.customers.items() if self.visits[one]]

    def owners_of(self, key: str, *, is_declared: bool = True) -> frozenset[str]:
        found = (o for o in self.owners if o.key == key and o.is_declared == is_declared)
        return frozenset(owner.subject for owner in found) - {NOBODY}

    def has_given(self, key: str) -> bool:
        return any(owner.key == key for owner in self.owners)


class CustomerLedger:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def read(self, conversation: str, keys: Collection[str] = ()) -> Known:
        return await self._database.read(lambda db: _known(db, conversation, keys))

    async def read_many(self, conversations: Sequence[str]) -> dict[str, Known]:
        """The customers of each conversation, without any owners."""
        query = sa.select(customers).where(customers.c.conversation_id.in_(conversations))
        rows = defaultdict(list)
        for row in await self._database.read(lambda db: db.execute(query).all()):
            rows[row.conversation_id].append(row)
        return {conversation: _of_rows(rows[conversation]) for conversation in conversations}

    async def learn(
        self,
        conversation: str,
        reported: Sequence[Customer],
        found: Collection[Owner],
        visit: int | None,
    ) -> Known:
        """Adds what a pod has reported, and returns what was known before.

        `visit` is 0 unless the customers were looked at, and None for the next free number.
        """

        def write(db: sa.Connection) -> Known:
            known = _known(db, conversation, {owner.key for owner in found})
            common = {"conversation_id": conversation, "created_at": datetime.now(UTC)}
            new = set(found).difference(known.owners)
            insert_missing(db, owners, [common | owner._asdict() for owner in sorted(new)])
            for customer in sorted(reported, key=lambda customer: customer.reference):
                subject = customer.reference
                number = known.last_visit + 1 if visit is None else visit
                state = {
                    "body": customer.filled_from(known.customers.get(subject)).model_dump_json(),
                    "visit": max(number, known.visits.get(subject, 0)),
                }
                row = common | state | {"subject": subject}
                if subject in known.customers or not insert_if_absent(db, customers, row):
                    same = {"conversation_id": conversation, "subject": subject}
                    db.execute(sa.update(customers).filter_by(**same).values(row))
            return known

        return await self._database.write(write)


def _known(db: sa.Connection, conversation: str, keys: Collection[str]) -> Known:
    query = sa.select(*owners.c[Owner._fields]).filter_by(conversation_id=conversation)
    if len(keys) <= _MOST_KEYS_NAMED:
        query = query.where(owners.c.key.in_(keys))
    found = [Owner(*row) for row in db.execute(query)] if keys else []
    return _of_rows(db.execute(sa.select(customers).filter_by(conversation_id=conversation)), found)


def _of_rows(rows: Iterable[sa.Row[*tuple[object, ...]]], found: Collection[Owner] = ()) -> Known:
    latest_first = sorted(rows, key=lambda row: (-row.visit, row.subject))
    return Known(
        {row.subject: Customer.model_validate_json(row.body) for row in latest_first},
        {row.subject: row.visit for row in latest_first},
        found,
    )
