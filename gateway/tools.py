"""A tool's manifest, with everything that is worked out from it once."""

import re
from functools import cached_property

import jsonschema_rs

from gateway.outside.manifest import OutsideManifest, marks_only
from gateway.plain_schemas import plain_schema
from gateway.policy import Policy, Rule
from gateway.schemas import compile_schema, first_violation, tokenised_input, tokenised_output
from gateway.trust.registry import Pin
from hub_core.manifest import MAX_TOOL_NAME, ToolManifest, canonical_hash
from hub_core.principal import Principal
from hub_core.wire import JsonObject
from pii_gateway.fields import Field


class Tool:
    def __init__(self, manifest: ToolManifest) -> None:
        self.manifest = manifest
        self.name = manifest.name
        self.alias = _alias_of(manifest)
        self.pin = Pin.of(manifest)
        self.digest = self.pin.manifest_hash
        self.server = manifest.server if isinstance(manifest, OutsideManifest) else None
        schema = manifest.input_schema
        self.inputs = Field.of(marks_only(schema) if self.server else schema)
        self._rules: dict[bool, tuple[Policy, Rule]] = {}
        self.outputs = Field.of(manifest.output_schema)

    @cached_property
    def input_schema(self) -> JsonObject:
        schema: JsonObject = tokenised_input(self.manifest.input_schema)
        return schema

    @cached_property
    def output_schema(self) -> JsonObject:
        schema: JsonObject = tokenised_output(self.manifest.output_schema)
        return schema

    @cached_property
    def plain_input_schema(self) -> JsonObject:
        return plain_schema(self.input_schema)

    @cached_property
    def plain_output_schema(self) -> JsonObject:
        return plain_schema(self.output_schema)

    @cached_property
    def listing(self) -> JsonObject:
        """The tool as an MCP tool object."""
        manifest, hints = self.manifest, self.manifest.hints
        return {
            "name": self.name,
            "title": manifest.title,
            "description": manifest.description,
            "categoryKey": manifest.category_key,
            "inputSchema": self.input_schema,
            "outputSchema": self.output_schema,
            "annotations": {
                "title": manifest.title,
                "readOnlyHint": hints.read_only,
                "destructiveHint": hints.destructive,
                "idempotentHint": hints.idempotent or hints.read_only,
            },
        }

    def rule_for(self, policy: Policy, principal: Principal) -> Rule:
        """Worked out once for people and once for agents, as nothing else about them counts."""
        known = self._rules.get(principal.is_person)
        if known is None or known[0] is not policy:
            known = (policy, policy.rule_for(self.manifest, principal))
            self._rules[principal.is_person] = known
        return known[1]

    def argument_violation(self, arguments: JsonObject) -> str | None:
        return first_violation(self._argument_validator, arguments, self.inputs)

    def real_argument_violation(self, arguments: JsonObject) -> str | None:
        """For restored arguments. A pod makes this check itself."""
        return first_violation(self._real_argument_validator, arguments, self.inputs)

    def result_violation(self, result: JsonObject) -> str | None:
        return first_violation(self._result_validator, result, self.outputs)

    @cached_property
    def _argument_validator(self) -> jsonschema_rs.Validator:
        return compile_schema(self.input_schema)

    @cached_property
    def _result_validator(self) -> jsonschema_rs.Validator:
        return compile_schema(self.manifest.output_schema)

    @cached_property
    def _real_argument_validator(self) -> jsonschema_rs.Validator:
        return compile_schema(self.manifest.input_schema)


def _alias_of(manifest: ToolManifest) -> str:
    """A name that every provider accepts. It depends on no other tool, so it never changes."""
    name = manifest.name
    if not isinstance(manifest, OutsideManifest):
        return name.replace(".", "_")
    if re.fullmatch(f"[A-Za-z][A-Za-z0-9_-]{{0,{MAX_TOOL_NAME - 1}}}", name):
        return name
    plain = re.sub("[^A-Za-z0-9_-]+", "_", name if name[0].isalpha() else f"t_{name}")
    return f"{plain[: MAX_TOOL_NAME - 9]}_{canonical_hash(name)[:8]}"
