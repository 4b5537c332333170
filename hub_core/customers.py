"""A customer as one conversation knows them."""

from collections.abc import Iterable
from enum import StrEnum

from hub_core.masked import Masked
from hub_core.principal import Principal
from hub_core.wire import WireModel

_TAG_CHARS = 6


class CustomerWarning(StrEnum):
    TWO_CUSTOMERS = "TWO_CUSTOMERS"
    """The call holds values of more than one customer."""
    ANOTHER_CUSTOMER = "ANOTHER_CUSTOMER"
    """The call is about someone other than the customer who was last looked at."""


class _Tokens(WireModel):
    rrn: Masked
    name: Masked | None = None
    phone: Masked | None = None


class Customer(_Tokens):
    """Their tokens. `name` and `phone` are there once a pod has reported them."""

    reference: str
    """The audit log's keyed reference. It links conversations, so no model or agent gets it."""

    @property
    def tokens(self) -> list[str]:
        return [token for token in (self.rrn, self.name, self.phone) if token]


class CustomerView(_Tokens):
    """Whose a result or a request is, in tokens."""

    tag: str | None = None
    """For people only. It tells namesakes apart, and outlasts the tokens."""


def customer_views(customers: Iterable[Customer], reader: Principal) -> tuple[CustomerView, ...]:
    return tuple(
        CustomerView(
            rrn=one.rrn,
            name=one.name,
            phone=one.phone,
            tag=one.reference[:_TAG_CHARS] if reader.is_person else None,
        )
        for one in customers
    )
