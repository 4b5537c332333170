"""The hub's tools as a model is offered them."""

from weakref import WeakKeyDictionary

from gateway.registry.tools import Tool
from hub_core.principal import Principal
from orchestrator.model.interface import OfferedTool


def offered(tool: Tool, caller: Principal | None = None) -> OfferedTool:
    manifest = tool.manifest
    return OfferedTool(
        alias=tool.alias,
        title=manifest.title,
        description=manifest.description,
        examples=manifest.examples,
        parameters=tool.schema_for(caller, is_plain=True) if caller else tool.plain_input_schema,
        output_schema=tool.plain_output_schema,
    )


class Offers:
    """Keeps each for as long as the registry keeps its tool, so its schema is converted once."""

    def __init__(self) -> None:
        self._made: WeakKeyDictionary[Tool, dict[bool, OfferedTool]] = WeakKeyDictionary()

    def to(self, caller: Principal, tool: Tool) -> OfferedTool:
        # A schema differs only between customers and other callers.
        forms, is_customer = self._made.setdefault(tool, {}), bool(caller.customer)
        if is_customer not in forms:
            forms[is_customer] = offered(tool, caller)
        return forms[is_customer]
