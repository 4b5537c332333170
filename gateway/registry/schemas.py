"""Checks a manifest's schemas, and derives the forms that callers and models see."""

import json
import re
from collections.abc import Callable, Collection, Iterator
from typing import Any

import jsonschema_rs

from hub_core.manifest import (
    CALLER_MARK,
    EMBEDS_MARK,
    MARKS,
    NAME_LEVEL,
    PII_MARK,
    RECORD_MARK,
    REFERENCE_MARK,
)
from hub_core.masked import Masked
from hub_core.tokens import SUFFIX_PATTERN, token_pattern
from hub_core.wire import JsonObject
from pii_gateway.masking.documents import Field, is_anchored, resolve
from pii_gateway.masking.unscanned import violation_of

_SCHEMA_MAPS = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_SCHEMA_LISTS = ("allOf", "anyOf", "oneOf", "prefixItems")
_SINGLE_SCHEMAS = (
    *("items", "additionalProperties", "propertyNames", "contains", "not", "if", "then", "else"),
    *("unevaluatedItems", "unevaluatedProperties"),
)
_TEXT_RULES = ("pattern", "format", "minLength", "maxLength")
# Keywords that `Field` does not read, so a mark under them would be silently ignored.
_UNREAD = (
    *("patternProperties", "propertyNames", "contains", "not", "if"),
    *("unevaluatedItems", "unevaluatedProperties"),
)
_SMALLEST_PERSONAL_NUMBER = 100_000
_OPENS_WITH_A_LETTER = re.compile(r"\^[A-Za-z][^?*{|][^|]*")
_TAKES_A_LONG_NUMBER = re.compile(r"\d\d}|,}|[+*]|\{[67]}")

_BOOKKEEPING = ("$defs", "definitions", "$schema", "$id", "$comment", "$anchor", "discriminator")
_ROOT_LOGIC = (
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
    *("dependentSchemas", "dependentRequired", "enum", "const", "unevaluatedProperties"),
)
# Shared definitions can multiply when they are written out.
_MOST_EXPANSIONS = 500


def map_subschemas(schema: JsonObject, change: Callable[[Any], Any]) -> JsonObject:
    changed = dict(schema)
    for keyword, value in schema.items():
        if keyword in _SCHEMA_MAPS:
            changed[keyword] = {name: change(inner) for name, inner in value.items()}
        elif keyword in _SCHEMA_LISTS:
            changed[keyword] = [change(inner) for inner in value]
        elif keyword in _SINGLE_SCHEMAS:
            changed[keyword] = change(value)
    return changed


def _nodes(schema: Any) -> Iterator[JsonObject]:
    if isinstance(schema, dict):
        yield schema
        inner: list[Any] = []
        map_subschemas(schema, inner.append)
        for subschema in inner:
            yield from _nodes(subschema)


def check_schema(schema: JsonObject, kinds: Collection[str]) -> None:
    """Raises ValueError, saying why, for a schema whose marks could not be enforced."""
    try:
        # Compiling also validates the schema against the metaschema.
        compile_schema(schema)
        compiles = True
    except jsonschema_rs.ValidationError as error:
        if error.instance_path:
            place = ".".join(map(str, error.instance_path))
            raise ValueError(f"is not valid JSON Schema at {place}") from None
        compiles = False
    if schema.get("type") != "object":
        raise ValueError("must have the type object")
    for node in _nodes(schema):
        if "$dynamicRef" in node or ("$id" in node and node is not schema):
            raise ValueError("may not use $dynamicRef or an inner $id")
        try:
            resolve(schema, node.get("$ref", "#"))
        except (LookupError, TypeError):
            raise ValueError("has a $ref that does not point into the schema itself") from None
        _check_marks(node, kinds)
    if not compiles:
        raise ValueError("cannot be compiled")


def _check_marks(node: JsonObject, kinds: Collection[str]) -> None:
    embeds = node.get(EMBEDS_MARK, [])
    marks = (
        [*embeds, *([node[PII_MARK]] if PII_MARK in node else [])] if type(embeds) is list else None
    )
    if marks is None or not all(isinstance(mark, str) and mark in kinds for mark in marks):
        raise ValueError("marks a field with a kind that this hub does not know")
    if marks and not _types(node) <= {"string", "null"}:
        raise ValueError("may mark only strings as personal data")
    if RECORD_MARK in node:
        if not (isinstance(kind := node[RECORD_MARK], str) and re.fullmatch(NAME_LEVEL, kind)):
            raise ValueError("must name a kind of record in small letters, such as claim")
        if marks or not _types(node) <= {"string", "integer", "null"}:
            raise ValueError("may mark only an unmasked string or integer as a record number")
    if REFERENCE_MARK in node:
        if node[REFERENCE_MARK] is not True:
            raise ValueError(f"must give {REFERENCE_MARK} the value true, or leave it out")
        if marks or not _types(node) <= {"string", "null"}:
            raise ValueError("may mark only a string with no personal data as reference text")
    unread = json.dumps([node[keyword] for keyword in _UNREAD if keyword in node])
    if any(f'"{mark}"' in unread for mark in MARKS):
        raise ValueError("has a mark under a keyword where marks are not read")


def compile_schema(schema: JsonObject) -> jsonschema_rs.Validator:
    return jsonschema_rs.Draft202012Validator(schema, validate_formats=True, offline=True)


def first_violation(
    validator: jsonschema_rs.Validator, document: Any, field: Field
) -> Masked | None:
    if validator.is_valid(document):
        return None
    return violation_of(next(iter(validator.iter_errors(document))), field)


def _types(node: JsonObject) -> set[str]:
    declared = node.get("type", [])
    return {declared} if isinstance(declared, str) else set(declared)


def _without(node: JsonObject, *keywords: str) -> JsonObject:
    return {keyword: value for keyword, value in node.items() if keyword not in keywords}


def _noted(node: JsonObject, note: str) -> JsonObject:
    return node | {"description": f"{node.get('description', '')} {note}".strip()}


def _as_token(node: JsonObject, pattern: str) -> JsonObject:
    plain = _without(node, *_TEXT_RULES, "enum", "const", "examples")
    kind = node[PII_MARK]
    return _noted(plain, f"(A {kind} token.)") | {"pattern": pattern.format(token_pattern(kind))}


def tokenised_input(schema: Any) -> Any:
    """The input schema with tokens allowed. The pod checks the real one after restoring."""
    if not isinstance(schema, dict):
        return schema
    node = map_subschemas(schema, tokenised_input)
    if PII_MARK in node:
        return _as_token(node, "^{}$")
    if EMBEDS_MARK in node:
        note = f"May hold {' and '.join(node[EMBEDS_MARK])} tokens, and no others."
        if "maxLength" in node:
            note += f" At most {node['maxLength']} characters."
        return _noted(_without(node, "pattern", "format", "maxLength"), f"({note})")
    pattern = node.get("pattern", "")
    has_prefix = _OPENS_WITH_A_LETTER.fullmatch(pattern)
    if is_anchored(pattern) and (not has_prefix or _TAKES_A_LONG_NUMBER.search(pattern)):
        # A code that the user typed, or its digits, may have been taken for personal data.
        masked = f".{'+' if has_prefix else '*'}[A-Z]_{SUFFIX_PATTERN}.*"
        return _without(node, *_TEXT_RULES) | {"pattern": f"^(?:{pattern[1:-1]}|{masked})$"}
    return node


def for_a_customer(schema: JsonObject, rrn_field: str) -> JsonObject:
    """The input schema as a customer is offered it: they need not give their own RRN."""
    given = schema["properties"][rrn_field] | {CALLER_MARK: True}
    optional = _noted(given, "Leave it out: the signed-in customer's own is filled in.")
    return schema | {
        "properties": schema["properties"] | {rrn_field: optional},
        "required": [name for name in schema["required"] if name != rrn_field],
    }


def tokenised_output(schema: Any) -> Any:
    """The output schema, loosened because any text or large number may become a token."""
    if not isinstance(schema, dict):
        return schema
    node = map_subschemas(schema, tokenised_output)
    if "oneOf" in node and "anyOf" not in node:
        # Loosened branches can overlap, which `oneOf` would refuse.
        node["anyOf"] = node.pop("oneOf")
    if PII_MARK in node:
        return _as_token(node, r"^\s*(?:{})?\s*$")
    is_bounded = node.get("maximum", _SMALLEST_PERSONAL_NUMBER) < _SMALLEST_PERSONAL_NUMBER
    if _types(node) & {"integer", "number"} and not is_bounded:
        node["type"] = sorted(_types(node) | {"string"})
    return _without(node, *_TEXT_RULES, "uniqueItems")


def plain_schema(schema: JsonObject) -> JsonObject:
    """No `$ref`, and a root that is just an object with properties."""
    expansions = iter(range(_MOST_EXPANSIONS))

    def inline(node: Any, open_references: frozenset[str]) -> Any:
        if not isinstance(node, dict):
            return node
        own = {key: value for key, value in node.items() if key not in (*_BOOKKEEPING, "$ref")}
        own = map_subschemas(own, lambda inner: inline(inner, open_references))
        reference = node.get("$ref")
        if reference is None:
            return own
        if reference in open_references or next(expansions, None) is None:
            return {"type": "object"} | own
        target = inline(resolve(schema, reference), open_references | {reference})
        return _merged(own, target) if isinstance(target, dict) else own

    return _flat_root(inline(schema, frozenset("#")))


def _merged(first: JsonObject, second: JsonObject) -> JsonObject:
    merged = second | first
    if "properties" in merged:
        ours, theirs = first.get("properties", {}), second.get("properties", {})
        merged["properties"] = ours | theirs
        for name, inner in ours.items():
            if isinstance(inner, dict) and isinstance(theirs.get(name), dict):
                merged["properties"][name] = _merged(inner, theirs[name])
    if "required" in merged:
        merged["required"] = [
            *dict.fromkeys(first.get("required", []) + second.get("required", []))
        ]
    return merged


def _flat_root(root: JsonObject) -> JsonObject:
    flat = {key: value for key, value in root.items() if key not in _ROOT_LOGIC}
    for branch in root.get("allOf", []):
        if isinstance(branch, dict):
            flat = _merged(flat, _flat_root(branch))
    alternatives = [b for b in root.get("anyOf", []) + root.get("oneOf", []) if isinstance(b, dict)]
    conditional = [root.get("then"), root.get("else"), *root.get("dependentSchemas", {}).values()]
    properties = dict(flat.get("properties", {}))
    offered: dict[str, list[Any]] = {}
    for branch in alternatives + [b for b in conditional if isinstance(b, dict)]:
        for name, inner in _flat_root(branch)["properties"].items():
            if name not in properties and inner not in offered.setdefault(name, []):
                offered[name].append(inner)
    for name, forms in offered.items():
        properties[name] = forms[0] if len(forms) == 1 else {"anyOf": forms}
    choices = [" + ".join(b["required"]) for b in alternatives if b.get("required")]
    if choices:
        note = f"Give one of: {'; '.join(choices)}."
        flat["description"] = f"{flat.get('description', '')} {note}".strip()
    return flat | {"type": "object", "properties": properties}
