"""An agent that acts for a user may do only what both of them may."""

from hub_core.principal import Principal, PrincipalKind, matches_any


def may_act_for(agent: Principal, user_id: str) -> bool:
    return not agent.is_person and matches_any(user_id, agent.acts_for)


class Delegate(Principal):
    """It stays an agent: it has no role, sees no mask and approves nothing."""

    agent: Principal
    user: Principal

    @classmethod
    def of(cls, agent: Principal, user: Principal) -> "Delegate":
        return cls(
            id=agent.id,
            kind=PrincipalKind.AGENT,
            category_keys=agent.category_keys & user.category_keys,
            tools_deny=agent.tools_deny | user.tools_deny,
            customer=user.customer,
            agent=agent,
            user=user,
        )

    @property
    def parties(self) -> tuple[str, ...]:
        return (self.agent.id, self.user.id)

    def may_use(self, tool: str, category_key: str, server: str | None = None) -> bool:
        return all(one.may_use(tool, category_key, server) for one in (self.agent, self.user))
