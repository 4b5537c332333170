"""A tool's manifest, with everything that is worked out from it once."""

from functools import cached_property

import jsonschema_rs

from gateway.plain_schemas import plain_schema
from gateway.schemas import compile_schema, first_violation, tokenised_input, tokenised_output
from gateway.trust.registry import Pin
from hub_core.manifest import ToolManifest
from hub_core.wire import JsonObject
from pii_gateway.fields import Field


class Tool:
    def __init__(self, manifest: ToolManifest) -> None:
        self.manifest = manifest
        self.name = manifest.name
        self.alias = manifest.name.replace(".", "_")
        self.pin = Pin.of(manifest)
        self.digest = self.pin.manifest_hash
        self.inputs = Field.of(manifest.input_schema)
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

    def argument_violation(self, arguments: JsonObject) -> str | None:
        return first_violation(self._argument_validator, arguments, self.inputs)

    def result_violation(self, result: JsonObject) -> str | None:
        return first_violation(self._result_validator, result, self.outputs)

    @cached_property
    def _argument_validator(self) -> jsonschema_rs.Validator:
        return compile_schema(self.input_schema)

    @cached_property
    def _result_validator(self) -> jsonschema_rs.Validator:
        return compile_schema(self.manifest.output_schema)
