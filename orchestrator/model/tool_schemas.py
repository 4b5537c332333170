"""A tool's parameters in the subset of JSON Schema that every provider accepts.

What is left out here is still enforced: the gateway checks each call against the whole schema.
"""

import hashlib
import re
from collections.abc import Mapping
from typing import Any

from hub_core.wire import JsonObject

# Claude and Gemini both accept property names of this form, and each refuses some others.
_LEGAL_NAME = re.compile("[A-Za-z_][A-Za-z0-9_]{0,63}")
_ABOUT = ("title", "description", "default")
_COPIED = (*_ABOUT, "type", "minimum", "maximum")
# Some provider refuses each of these, so the model reads them in the description instead.
_DESCRIBED = ("format", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "uniqueItems")
# llama.cpp turns a pattern into a grammar, and fails on one that is open-ended or not plain.
_PLAIN_PATTERN = re.compile(r"\^(?:(?:\[[\w -]+\]|[\w -])(?:[+*?]|\{\d\d?(?:,\d\d?)?\})?)*\$")
# llama.cpp's grammar also spells out each count, so it cannot take a large one.
_COUNTS, _LARGEST_COUNT = ("minLength", "maxLength", "minItems", "maxItems"), 1000
_ANY_VALUE = ("string", "number", "boolean", "object")
_TYPE_NAMES = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    dict: "object",
    list: "array",
    type(None): "null",
}


class ToolSchema:
    """The legal schema, and the way between its property names and the tool's own."""

    def __init__(self, parameters: JsonObject) -> None:
        self._stand_ins: dict[str, str] = {}
        self.legal: JsonObject = self._node({"properties": {}, **parameters, "type": "object"})

    def to_model(self, arguments: JsonObject) -> JsonObject:
        renamed: JsonObject = _with_keys(arguments, self._stand_ins)
        return renamed

    def to_tool(self, arguments: JsonObject) -> JsonObject:
        own_names = {stand_in: name for name, stand_in in self._stand_ins.items()}
        renamed: JsonObject = _with_keys(arguments, own_names)
        return renamed

    def _node(self, schema: Any) -> JsonObject:
        schema = _with_one_type(_with_all_of_merged(schema if isinstance(schema, dict) else {}))
        node = {keyword: schema[keyword] for keyword in _COPIED if keyword in schema}
        notes = [f"{keyword}: {schema[keyword]}" for keyword in _DESCRIBED if keyword in schema]
        for keyword in filter(schema.__contains__, _COUNTS):
            if schema[keyword] <= _LARGEST_COUNT:
                node[keyword] = schema[keyword]
            else:
                notes.append(f"{keyword}: {schema[keyword]}")
        if choices := [schema["const"]] if "const" in schema else schema.get("enum"):
            if all(isinstance(choice, str) and choice for choice in choices):
                node["enum"] = choices
            else:
                notes.append(f"one of: {choices}")
        if pattern := schema.get("pattern"):
            if _PLAIN_PATTERN.fullmatch(pattern):
                node["pattern"] = pattern
            else:
                notes.append(f"pattern: {pattern}")
        if forms := schema.get("anyOf") or schema.get("oneOf"):
            node["anyOf"] = [self._node(form) for form in forms if form is not False]
        return _noted(node | self._members(schema) | self._items(schema), *notes)

    def _members(self, schema: JsonObject) -> JsonObject:
        members: JsonObject = {}
        if "properties" in schema:
            allowed = {name: one for name, one in schema["properties"].items() if one is not False}
            members["properties"] = dict(self._property(*pair) for pair in allowed.items())
            if required := [name for name in schema.get("required", ()) if name in allowed]:
                members["required"] = [self._stand_ins.get(name, name) for name in required]
        if isinstance(others := schema.get("additionalProperties"), dict):
            members["additionalProperties"] = self._node(others)
        elif others is False and "patternProperties" not in schema:
            members["additionalProperties"] = False
        return members

    def _property(self, name: str, schema: Any) -> tuple[str, JsonObject]:
        if _LEGAL_NAME.fullmatch(name):
            return name, self._node(schema)
        # The hash makes a substitute name the same in every request, and unlike any real name.
        stem = "_".join(re.findall("[A-Za-z]+", name))[:40] or "field"
        self._stand_ins[name] = f"{stem}_{hashlib.sha256(name.encode()).hexdigest()[:6]}"
        return self._stand_ins[name], _noted(self._node(schema), f"name: {name}")

    def _items(self, schema: JsonObject) -> JsonObject:
        if schema.get("type") != "array":
            return {}
        given = [*schema.get("prefixItems", ()), schema.get("items")]
        forms = [self._node(form) for form in given if form] or [self._node({})]
        return {"items": forms[0] if len(forms) == 1 else {"anyOf": forms}}


def _with_all_of_merged(schema: JsonObject) -> JsonObject:
    for part in schema.get("allOf", ()):
        if isinstance(part, dict):
            part = _with_all_of_merged(part)
            properties = part.get("properties", {}) | schema.get("properties", {})
            required = [*dict.fromkeys(schema.get("required", []) + part.get("required", []))]
            schema = part | schema | ({"properties": properties} if properties else {})
            schema |= {"required": required}
    return schema


def _with_one_type(schema: JsonObject) -> JsonObject:
    """Gemini reads no type as "object", and takes no list, so each type becomes a form."""
    if schema.keys() & {"anyOf", "oneOf"} and "type" not in schema:
        return schema
    types = schema.get("type") or _implied_types(schema)
    if isinstance(types, str) or len(types) == 1:
        return schema | {"type": types if isinstance(types, str) else types[0]}
    about = {key: schema[key] for key in _ABOUT if key in schema}
    rules = {key: value for key, value in schema.items() if key not in about}
    forms = [{"type": one} if one == "null" else rules | {"type": one} for one in types]
    return about | {"anyOf": forms}


def _implied_types(schema: JsonObject) -> list[str]:
    if choices := [schema["const"]] if "const" in schema else schema.get("enum"):
        return [*dict.fromkeys(_TYPE_NAMES[type(choice)] for choice in choices)]
    if "properties" in schema:
        return ["object"]
    return ["array"] if schema.keys() & {"items", "prefixItems"} else [*_ANY_VALUE]


def _noted(node: JsonObject, *notes: str) -> JsonObject:
    if not notes:
        return node
    return node | {"description": f"{node.get('description', '')} ({'; '.join(notes)})".lstrip()}


def _with_keys(value: Any, names: Mapping[str, str]) -> Any:
    if names and isinstance(value, dict):
        return {names.get(key, key): _with_keys(inner, names) for key, inner in value.items()}
    if names and isinstance(value, list):
        return [_with_keys(item, names) for item in value]
    return value
