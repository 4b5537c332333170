"""A tool with all that follows from its manifest, and the tools that one request may use."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import jsonschema_rs
from pydantic_core import from_json, to_json

from gateway.policy.rules import Policy, Rule
from gateway.registry.marks import Mark, marks_of
from gateway.registry.outside_manifest import OutsideManifest, marks_only
from gateway.registry.schemas import (
    compile_schema,
    first_violation,
    for_a_customer,
    plain_schema,
    tokenised_input,
    tokenised_output,
)
from gateway.trust.registry import Pin
from hub_core.errors import ForbiddenError
from hub_core.manifest import RECORD_MARK, ToolManifest
from hub_core.masked import Masked
from hub_core.principal import Obstacle, Principal
from hub_core.tokens import Kind
from hub_core.wire import JsonObject
from pii_gateway.masking.documents import Field
from pii_gateway.masking.unscanned import names_of


class Tool:
    def __init__(self, manifest: ToolManifest) -> None:
        self.manifest = manifest
        self.name, self.alias, self.permissions = names_of(manifest)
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
    def input_marks(self) -> tuple[Mark, ...]:
        return marks_of(self.manifest.input_schema)

    @cached_property
    def output_marks(self) -> tuple[Mark, ...]:
        return marks_of(self.manifest.output_schema)

    @cached_property
    def caller_field(self) -> str | None:
        """The argument that says whose records a call is for: the only RRN that it requires."""
        schema = self.manifest.input_schema
        declared = (n for n in schema.get("required", ()) if n in schema.get("properties", ()))
        rrns = [name for name in declared if self.inputs.child(name).kinds == (Kind.RRN,)]
        return rrns[0] if len(rrns) == 1 and not self.server else None

    def lists(self, record_kind: str) -> bool:
        """Whether it gives numbers of this kind of record without needing any record's number."""
        mark = json.dumps({RECORD_MARK: record_kind})[1:-1]
        is_read = self.manifest.hints.read_only and not self.inputs.has_records
        return is_read and mark in json.dumps(self.manifest.output_schema)

    def schema_for(self, principal: Principal, *, is_plain: bool = False) -> JsonObject:
        """The input schema that this caller is offered."""
        schema = self.plain_input_schema if is_plain else self.input_schema
        if principal.customer and self.caller_field:
            return for_a_customer(schema, self.caller_field)
        return schema

    def listing(self, principal: Principal) -> JsonObject:
        """The tool as an MCP tool object."""
        manifest, hints = self.manifest, self.manifest.hints
        return {
            "name": self.name,
            "alias": self.alias,
            "title": manifest.title,
            "description": manifest.description,
            "categoryKey": manifest.category_key,
            "inputSchema": self.schema_for(principal),
            "outputSchema": self.output_schema,
            "annotations": {
                "title": manifest.title,
                "readOnlyHint": hints.read_only,
                "destructiveHint": hints.destructive,
                "idempotentHint": hints.idempotent or hints.read_only,
            },
        }

    def rule_for(self, policy: Policy, principal: Principal) -> Rule:
        """The policy's rule, cached for people and for agents, since only that affects it."""
        known = self._rules.get(principal.is_person)
        if known is None or known[0] is not policy:
            known = (policy, policy.rule_for(self.manifest, principal))
            self._rules[principal.is_person] = known
        return known[1]

    def argument_violation(self, arguments: JsonObject) -> Masked | None:
        # The validator refuses subclasses of `str`, and a planner may pass masked text on whole.
        plain = from_json(to_json(arguments))
        return first_violation(self._argument_validator, plain, self.inputs)

    def real_argument_violation(self, arguments: JsonObject) -> Masked | None:
        """Checks restored arguments against the real schema, as a pod does itself."""
        return first_violation(self._real_argument_validator, arguments, self.inputs)

    def result_violation(self, result: JsonObject) -> Masked | None:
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


@dataclass(frozen=True)
class ToolGroup:
    principal: Principal
    only_categories: frozenset[str] | None = None
    only_tools: frozenset[str] | None = None
    lent: str | None = None
    """A tool that the hub itself calls for this principal, whatever their categories."""

    @classmethod
    def of(
        cls,
        principal: Principal,
        category_keys: Collection[str] | None = None,
        tools: Collection[str] | None = None,
    ) -> "ToolGroup":
        """A request may narrow the principal's own group, and never widen it."""
        if not principal.category_keys.issuperset(category_keys or ()):
            own = ", ".join(sorted(principal.category_keys)) or "none"
            raise ForbiddenError(
                "CATEGORY_FORBIDDEN", f"You may use only these categoryKeys: {own}."
            )
        return cls(
            principal,
            None if category_keys is None else frozenset(category_keys),
            None if tools is None else frozenset(tools),
        )

    @property
    def category_keys(self) -> frozenset[str]:
        own = self.principal.category_keys
        return own if self.only_categories is None else self.only_categories

    def includes(self, tool: Tool) -> bool:
        principal, name, category = self.principal, tool.name, tool.manifest.category_key
        if name == self.lent:
            return set(principal.obstacles(name, category, tool.server)) <= {Obstacle.CATEGORY}
        return (
            principal.may_use(name, category, tool.server)
            and (self.only_categories is None or category in self.only_categories)
            and (self.only_tools is None or name in self.only_tools)
        )
