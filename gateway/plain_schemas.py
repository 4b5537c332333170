"""Rewrites a schema into the subset that model providers accept. The full one is still enforced."""

from typing import Any

from gateway.schemas import map_subschemas
from hub_core.wire import JsonObject
from pii_gateway.fields import resolve

_BOOKKEEPING = ("$defs", "definitions", "$schema", "$id", "$comment", "$anchor", "discriminator")
_ROOT_LOGIC = (
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else"),
    *("dependentSchemas", "dependentRequired", "enum", "const", "unevaluatedProperties"),
)
# Shared definitions can multiply when they are written out.
_MOST_EXPANSIONS = 500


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
