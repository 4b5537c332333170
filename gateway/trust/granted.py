"""The personal data that approving a manifest lets a tool receive or report."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from hub_core.manifest import EMBEDS_MARK, PII_MARK
from hub_core.wire import JsonObject, WireModel
from pii_gateway.fields import resolve

_SAME_PLACE = ("allOf", "anyOf", "oneOf", "then", "else")
_STEPS = {"items": "[]", "prefixItems": "[]", "additionalProperties": ".*"}
# References can multiply into millions of paths. Every mark is still listed, under the first few.
_MOST_USES = 20


class MarkedField(WireModel):
    path: str
    kinds: tuple[str, ...]
    is_embedded: bool
    """Free text that may hold such values, rather than one value."""


def marked_fields(root: JsonObject) -> tuple[MarkedField, ...]:
    found: list[MarkedField] = []
    uses: Counter[str] = Counter()
    places: list[tuple[str, Any, frozenset[str]]] = [("", root, frozenset("#"))]
    for path, schema, within in places:
        if not isinstance(schema, dict):
            continue
        name = path.removeprefix(".") or "*"
        if PII_MARK in schema:
            found.append(MarkedField(path=name, kinds=(schema[PII_MARK],), is_embedded=False))
        if schema.get(EMBEDS_MARK):
            found.append(MarkedField(path=name, kinds=schema[EMBEDS_MARK], is_embedded=True))
        places.extend((path + step, part, within) for step, part in _parts(schema))
        reference = schema.get("$ref")
        if reference and reference not in within and uses[reference] < _MOST_USES:
            uses[reference] += 1
            places.append((path, resolve(root, reference), within | {reference}))
    return tuple(dict.fromkeys(found))


def _parts(schema: JsonObject) -> Iterator[tuple[str, Any]]:
    yield from ((f".{name}", part) for name, part in schema.get("properties", {}).items())
    yield from (("", part) for part in schema.get("dependentSchemas", {}).values())
    for keyword in (*_SAME_PLACE, *_STEPS):
        parts = schema.get(keyword, [])
        for part in parts if isinstance(parts, list) else [parts]:
            yield _STEPS.get(keyword, ""), part
