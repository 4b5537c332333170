"""What `axhub up` adds to the pages. A deployed hub has none of it."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from hub_core.principal import Principal, PrincipalKind


@dataclass(frozen=True)
class Starter:
    """A first message to try."""

    category_key: str
    text: Mapping[str, str]
    """By language."""
    staff_only: bool = False
    made_up: bool = False
    """It names a made-up customer."""

    def suits(self, person: Principal) -> bool:
        allowed = person.kind is PrincipalKind.STAFF or not self.staff_only
        return allowed and self.category_key in person.category_keys


@dataclass(frozen=True)
class Demo:
    principals: Sequence[Principal]
    starters: Sequence[Starter]
    secret: str = field(default_factory=lambda: secrets.token_urlsafe(32), repr=False)

    @property
    def people(self) -> dict[str, Principal]:
        return {one.id: one for one in self.principals if one.is_person}

    def link(self, hub_url: str) -> str:
        # A browser sends a fragment to no server, so it reaches no log and no Referer.
        return f"{hub_url}/sign-in#{self.secret}"
