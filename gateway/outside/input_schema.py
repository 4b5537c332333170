"""An outside tool's input schema, in a form where a mark covers one field and is an admin's."""

import copy
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from gateway.schemas import map_subschemas
from hub_core.manifest import EMBEDS_MARK, PII_MARK
from hub_core.wire import JsonObject
from pii_gateway.fields import resolve

_DEFINITION = re.compile(r"#/(\$defs|definitions)/[^/%]+")
_ANNOTATIONS = {"title", "description", "default", "examples"}
# A schema can refer to itself, and so have no end.
_MOST_REFERENCES, _MOST_PLACES, _MOST_FORMS, _DEEPEST_PATH = 500, 500, 30, 6


def unmarked(listed: JsonObject) -> JsonObject:
    """Drops the server's own marks, and points each `$ref` at a definition.

    Marks never go into a definition, so a `$ref` can neither spread a grant nor smuggle one in.
    Raises LookupError for a `$ref` that leads nowhere.
    """
    moved: list[str] = []

    def clean(schema: Any) -> Any:
        if not isinstance(schema, dict):
            return schema
        own = {k: v for k, v in schema.items() if k not in (PII_MARK, EMBEDS_MARK, "$schema")}
        if isinstance(own.get("items"), list):
            # A tuple of an older draft.
            own["prefixItems"], own["items"] = own["items"], own.pop("additionalItems", True)
        if (target := own.get("$ref")) is not None and not _DEFINITION.fullmatch(target):
            if target not in moved:
                moved.append(target)
            own["$ref"] = f"#/$defs/axhub{moved.index(target)}"
        return map_subschemas(own, clean)

    root: JsonObject = clean(listed)
    # `moved` grows as the targets' own references are found.
    for number, target in enumerate(islice(moved, _MOST_REFERENCES)):
        definition = clean(resolve(listed, target))
        if isinstance(definition, dict):
            definition.pop("$id", None)
        root.setdefault("$defs", {})[f"axhub{number}"] = definition
    return root


def text_field(schema: JsonObject, path: str) -> JsonObject | None:
    """The node to mark. Each definition on the way is replaced, in `schema`, by a copy of it."""
    forms = list(islice(_forms(schema, schema), _MOST_FORMS))
    for step in path.replace("[]", ".[]").split("."):
        inner = (
            f.get("items") if step == "[]" else f.get("properties", {}).get(step) for f in forms
        )
        forms = list(islice((form for node in inner for form in _forms(schema, node)), _MOST_FORMS))
    return next(filter(_is_text, forms), None)


def text_paths(schema: JsonObject) -> list[str]:
    """The fields that an admin can grant, outermost first."""
    root = copy.deepcopy(schema)
    places: list[tuple[str, Any, int]] = [("", root, 0)]
    paths = []
    for path, node, depth in islice(places, _MOST_PLACES):
        for form in islice(_forms(root, node), _MOST_FORMS):
            if _is_text(form):
                paths.append(path.removeprefix("."))
            if depth < _DEEPEST_PATH:
                named = form.get("properties", {}).items()
                inner = [(f".{k}", v) for k, v in named if k and "." not in k and "[]" not in k]
                inner += [("[]", form["items"])] if "items" in form else []
                places += [(path + step, child, depth + 1) for step, child in inner]
    return list(dict.fromkeys(paths))


def _is_text(form: JsonObject) -> bool:
    declared = form.get("type", [])
    return ({declared} if isinstance(declared, str) else set(declared)) - {"null"} == {"string"}


def _forms(root: JsonObject, node: Any, followed: tuple[str, ...] = ()) -> Iterator[JsonObject]:
    """A node and its branches: an optional field is often a choice between a string and null."""
    if not isinstance(node, dict):
        return
    while (reference := node.get("$ref")) and reference not in followed:
        target = copy.deepcopy(resolve(root, node.pop("$ref")))
        if isinstance(target, dict) and node.keys() <= _ANNOTATIONS:
            node.update(target | node)
        else:
            node["allOf"] = [target, *node.get("allOf", ())]
        followed += (reference,)
    yield node
    for keyword in ("allOf", "anyOf", "oneOf"):
        for branch in node.get(keyword, ()):
            yield from _forms(root, branch, followed)
