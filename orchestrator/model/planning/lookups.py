"""Finds the look-up whose result holds the values that another tool still needs."""

from collections.abc import Collection, Iterator, Sequence

from hub_core.wire import JsonObject
from orchestrator.model.interface import OfferedTool
from orchestrator.model.planning.fields import InputField, input_fields
from orchestrator.model.relevance import CHANGES, LOOK_UP, relevance, terms

_LONGEST_CHAIN = 2


def changes(tool: OfferedTool) -> frozenset[str]:
    """The verbs by which a tool says that it sends or changes something."""
    named = _named(tool)
    return frozenset() if LOOK_UP in named else named & CHANGES


class Lookups:
    def __init__(self, tools: Sequence[OfferedTool]) -> None:
        # Nobody asked for these calls, so a tool's name must leave no doubt that it only reads.
        self._sources = [
            (tool, needs, set(_outputs(tool.output_schema)))
            for tool in tools
            if _named(tool) & (CHANGES | {LOOK_UP}) == {LOOK_UP}
            if (needs := [field for field in input_fields(tool.parameters) if field.required])
            if all(field.kind for field in needs)
        ]

    def first_step(
        self, wanted: Sequence[InputField], kinds: Collection[str], depth: int = _LONGEST_CHAIN
    ) -> OfferedTool | None:
        """The tool to call now, with personal values of these kinds, on the way to all `wanted`."""
        if not (wanted and depth and all(f.kind or "pattern" in f.schema for f in wanted)):
            return None
        keys = {(field.name, field.kind) for field in wanted}
        able = [(tool, needs) for tool, needs, gives in self._sources if keys <= gives]
        about = " ".join(f"{field.name} {field.schema.get('title', '')}" for field in wanted)
        scores = relevance(about, [tool for tool, _ in able])
        for _, (tool, needs) in sorted(zip(scores, able, strict=True), key=lambda pair: -pair[0]):
            lacking = [field for field in needs if field.kind not in kinds]
            if step := self.first_step(lacking, kinds, depth - 1) if lacking else tool:
                return step
        return None


def _named(tool: OfferedTool) -> frozenset[str]:
    return terms(f"{tool.title} {tool.alias.replace('_', ' ')}")


def _outputs(schema: JsonObject) -> Iterator[tuple[str, str | None]]:
    """The name and personal kind of each field, at any depth."""
    for field in input_fields(schema):
        yield field.name, field.kind
        yield from _outputs(field.schema)
