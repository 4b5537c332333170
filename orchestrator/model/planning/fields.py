"""A JSON Schema's fields, as far as the planner reads them."""

import re
from dataclasses import dataclass
from typing import Any

import jsonschema_rs

from hub_core.manifest import EMBEDS_MARK, PII_MARK
from hub_core.wire import JsonObject

HAS_MORE = "hasMore"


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


@dataclass(frozen=True, slots=True)
class InputField:
    name: str
    schema: JsonObject
    """For a list, that of one item."""
    required: bool
    is_list: bool

    @property
    def kind(self) -> str | None:
        return self.schema.get(PII_MARK)

    @property
    def embeds(self) -> list[str]:
        return list(self.schema.get(EMBEDS_MARK, ()))

    @property
    def is_free_text(self) -> bool:
        shaped = self.kind or choices(self.schema) or self.schema.keys() & {"pattern", "format"}
        return bool(self.embeds) or (self.has_type("string") and not shaped)

    def has_type(self, *names: str) -> bool:
        declared = self.schema.get("type", "string")
        return any(
            name in names for name in (declared if isinstance(declared, list) else [declared])
        )

    def validator(self) -> jsonschema_rs.Validator:
        # Only keywords about one value, so that nothing can make it fetch a reference.
        rules = {key: value for key, value in self.schema.items() if key in _VALUE_RULES}
        return jsonschema_rs.validator_for(rules, validate_formats=True)


_VALUE_RULES = frozenset(
    {"type", "pattern", "format", "minLength", "maxLength", "multipleOf"}
    | {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}
)


def alternatives(parameters: JsonObject) -> list[str]:
    """Fields of which one is needed. An offered schema has no `anyOf`, and says so in words."""
    note = re.search(r"Give one of: (\w+(?:; \w+)*)\.$", parameters.get("description", ""))
    return note[1].split("; ") if note else []


def input_fields(parameters: JsonObject) -> list[InputField]:
    found = []
    for name in parameters.get("properties", {}):
        schema = property_of(parameters, name)
        if is_list := schema.get("type") == "array":
            wording = {key: schema[key] for key in ("title", "description") if key in schema}
            schema = plain(schema.get("items")) | wording
        found.append(InputField(name, schema, name in parameters.get("required", ()), is_list))
    return found
