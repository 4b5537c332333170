"""The pages in the top bar, and who has each."""

from dataclasses import dataclass

from hub_core.principal import Principal, Role


@dataclass(frozen=True)
class Place:
    name: str
    """Its template is `{name}.html`, and its title the message `shell.{name}`."""
    path: str
    role: Role | None = None

    def is_open_to(self, person: Principal) -> bool:
        if self.role:
            return self.role in person.roles
        # Someone who has a role and no tools has nothing to chat about.
        return bool(
            person.category_keys or person.tools_allow or person.mcp_servers or not person.roles
        )


CHAT = Place("chat", "/")
APPROVALS = Place("approvals", "/approvals", Role.APPROVER)
REVIEW = Place("review", "/review", Role.REVIEWER)
TOOLS = Place("tools", "/tools", Role.ADMIN)


def places_of(person: Principal) -> list[Place]:
    return [place for place in (CHAT, APPROVALS, REVIEW, TOOLS) if place.is_open_to(person)]
