"""Who is calling."""

from enum import StrEnum
from typing import Annotated

from pydantic import StringConstraints

from hub_core.tokens import KIND_PATTERN
from hub_core.wire import StrictModel

KindName = Annotated[str, StringConstraints(pattern=f"^{KIND_PATTERN}$")]


class PrincipalKind(StrEnum):
    STAFF = "staff"
    CUSTOMER = "customer"
    AGENT = "agent"


class Role(StrEnum):
    APPROVER = "approver"
    REVIEWER = "reviewer"
    ADMIN = "admin"


class CustomerIdentity(StrictModel):
    """Says which customer a caller is, without holding their RRN."""

    number: str
    """The legacy systems' own customer number."""
    reference: str
    """The keyed reference to their RRN."""


class Principal(StrictModel):
    id: str
    kind: PrincipalKind = PrincipalKind.STAFF
    roles: frozenset[Role] = frozenset()
    category_keys: frozenset[str] = frozenset()
    tools_allow: frozenset[str] = frozenset()
    """Patterns of tool names that they may use beyond their categories."""
    tools_deny: frozenset[str] = frozenset()
    may_reveal: frozenset[KindName] = frozenset()
    """The kinds of value that they may see whole, for a reason, if they are staff."""
    customer: CustomerIdentity | None = None

    @property
    def is_person(self) -> bool:
        return self.kind is not PrincipalKind.AGENT
