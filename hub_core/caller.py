"""One authenticated request."""

from dataclasses import dataclass

from hub_core.errors import ForbiddenError
from hub_core.principal import Principal, Role
from hub_core.trace import Trace, new_id
from hub_core.wire import WireModel


class Attribution(WireModel):
    """Who did something, from where, and in which trace."""

    principal: str
    trace_id: str
    request_id: str
    address: str | None = None

    @classmethod
    def of_the_hub(cls) -> "Attribution":
        """For what nobody asked for. No principal's id can take this form."""
        return cls(principal="(hub)", trace_id=new_id(), request_id=new_id())


@dataclass(frozen=True, slots=True)
class Caller:
    principal: Principal
    trace: Trace
    address: str | None = None

    @property
    def attribution(self) -> Attribution:
        return Attribution(
            principal=self.principal.id,
            trace_id=self.trace.trace_id,
            request_id=self.trace.request_id,
            address=self.address,
        )

    def require(self, role: Role) -> None:
        if role not in self.principal.roles:
            raise ForbiddenError("FORBIDDEN", f"This needs the {role} role.")
