"""A tool's fields as the planner reads them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jsonschema_rs

from hub_core.manifest import CALLER_MARK, EMBEDS_MARK, PII_MARK, RECORD_MARK
from hub_core.wire import JsonObject

_VALUE_RULE = re.compile(r"(?:type|pattern|format|multipleOf|(?:min|max)Length|\w*imum)$")
HAS_MORE = "hasMore"
Held = tuple[str, str, JsonObject]
"""A marked value of a result: its mark, the value, and the row that holds it."""


def plain(schema: Any) -> JsonObject:
    """The schema, with an optional value's `anyOf` unwrapped."""
    if not isinstance(schema, dict):
        return {}
    options = [o for o in schema.get("anyOf", ()) if plain(o).get("type") != "null"]
    if len(options) != 1:
        return schema
    return plain(options[0]) | {key: value for key, value in schema.items() if key != "anyOf"}


def property_of(schema: JsonObject, name: str) -> JsonObject:
    return plain(schema.get("properties", {}).get(name))


def choices(schema: JsonObject) -> list[tuple[Any, str]]:
    """Allowed values, each with its label: a `title`, or `CODE: label` in the description."""
    options = map(plain, schema.get("oneOf") or schema.get("anyOf") or ())
    titled = [
        (o["const"], o.get("title") or o.get("description", "")) for o in options if "const" in o
    ]
    values = [schema["const"]] if "const" in schema else schema.get("enum", ())
    description = schema.get("description", "")
    return titled or [(v, _described(str(v), description)) for v in values if v is not None]


def _described(code: str, description: str) -> str:
    code = rf"(?<![A-Za-z0-9_]){re.escape(code)}(?![A-Za-z0-9_])"
    after = re.search(rf"{code}`?\s*[:=(]\s*([^,;.()\n]+)", description)
    match = after or re.search(rf"([^,;.:()\n]+)\({code}\)", description)
    return match[1].strip() if match else ""


@dataclass(frozen=True)
class InputField:
    name: str
    schema: JsonObject
    """For a list, that of one item."""
    required: bool
    is_list: bool
    kind: str | None
    record: str | None

    @property
    def mark(self) -> str:
        """The kind of personal value or of record that it holds, or else nothing."""
        return self.kind or self.record or ""

    @cached_property
    def is_free_text(self) -> bool:
        shaped = self.mark or choices(self.schema) or self.schema.keys() & {"pattern", "format"}
        return EMBEDS_MARK in self.schema or (self.has_type("string") and not shaped)

    def has_type(self, *names: str) -> bool:
        declared = self.schema.get("type", "string")
        return bool({*names} & {*(declared if isinstance(declared, list) else [declared])})

    @cached_property
    def validator(self) -> jsonschema_rs.Validator:
        # Only keywords about one value, so that nothing can make it fetch a reference.
        rules = {key: value for key, value in self.schema.items() if _VALUE_RULE.match(key)}
        return jsonschema_rs.validator_for(rules, validate_formats=True)


def input_fields(parameters: JsonObject) -> list[InputField]:
    found = []
    for name in parameters.get("properties", {}):
        schema = property_of(parameters, name)
        if is_list := schema.get("type") == "array":
            wording = {key: schema[key] for key in ("title", "description") if key in schema}
            schema = plain(schema.get("items")) | wording
        # A customer's own RRN may be left out, but not when they ask about somebody else.
        required = name in parameters.get("required", ()) or CALLER_MARK in schema
        kind, record = schema.get(PII_MARK), schema.get(RECORD_MARK)
        found.append(InputField(name, schema, required, is_list, kind, record))
    return found


def marks(schema: JsonObject) -> set[str]:
    """The kinds of personal value and of record that a result can hold, at any depth."""
    return {mark for field in input_fields(schema) for mark in (field.mark, *marks(field.schema))}


def marked_values(row: Any, schema: JsonObject) -> Iterator[Held]:
    for field in input_fields(schema) if isinstance(row, dict) else ():
        held = row.get(field.name)
        for value in held if isinstance(held, list) else [held]:
            if value and field.mark:
                yield field.mark, value, row
            yield from marked_values(value, field.schema)
