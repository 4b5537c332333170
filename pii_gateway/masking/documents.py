"""Walks a JSON document beside its schema, which says what each place may hold."""

import json
import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import unquote

from hub_core.manifest import EMBEDS_MARK, PII_MARK, RECORD_MARK, REFERENCE_MARK
from hub_core.wire import JsonObject

# A pinned pattern describes a code. Longer text is scanned whatever its pattern says.
_LONGEST_CODE = 128


def resolve(root: JsonObject, reference: str) -> Any:
    """Follows a `$ref` such as `#/$defs/Claim`. Raises LookupError for any other kind."""
    if reference != "#" and not reference.startswith("#/"):
        raise LookupError("only references into the schema itself are followed")
    target: Any = root
    for step in unquote(reference).split("/")[1:]:
        step = step.replace("~1", "/").replace("~0", "~")
        target = target[int(step)] if isinstance(target, list) and step.isdigit() else target[step]
    return target


def is_anchored(pattern: str) -> bool:
    return pattern.startswith("^") and pattern.endswith("$")


def _is_code(value: str, pattern: re.Pattern[str]) -> bool:
    """A pattern such as `^[^<>]*$` takes prose as well, so it says nothing about the value."""
    prose = (filler * len(value) for filler in " 가@")
    return bool(pattern.fullmatch(value)) and not any(map(pattern.fullmatch, prose))


class Field:
    """One place in a document, under every branch of the schema that can describe it."""

    def __init__(self, root: JsonObject, schemas: list[Any], inherited: tuple[str, ...] = ()):
        self._root = root
        seen: set[int] = set()
        self._branches = [branch for schema in schemas for branch in self._expand(schema, seen)]
        self.kinds: tuple[str, ...] = tuple(dict.fromkeys(self._values(PII_MARK))) or inherited
        self.embeds = frozenset(kind for kinds in self._values(EMBEDS_MARK) for kind in kinds)
        self.record: str | None = next(iter(self._values(RECORD_MARK)), None)
        self._children: dict[str, Field] = {}

    @classmethod
    def of(cls, schema: JsonObject) -> "Field":
        return cls(schema, [schema])

    @cached_property
    def has_records(self) -> bool:
        """Whether any field of the whole schema is marked as a record number."""
        return f'"{RECORD_MARK}"' in json.dumps(self._root)

    @cached_property
    def is_reference(self) -> bool:
        """Whether every branch that takes text here declares it to be reference text."""
        texts = [branch for branch in self._branches if "string" in branch.get("type", ())]
        return bool(texts) and all(branch.get(REFERENCE_MARK) is True for branch in texts)

    def declares(self, key: str) -> bool:
        return key in self._declared

    def child(self, key: str) -> "Field":
        if key not in self._children:
            if not self.declares(key):
                return self._undeclared
            schemas = [found[key] for found in self._values("properties") if key in found]
            self._children[key] = Field(self._root, schemas, self.kinds)
        return self._children[key]

    def item(self, index: int) -> "Field":
        if not self._prefixes:
            return self._any_item
        placed = [found[index] for found in self._prefixes if index < len(found)]
        return Field(self._root, placed, self.kinds) if placed else self._any_item

    def is_constant(self, value: Any) -> bool:
        """Whether the schema itself spells out this value, which is then nobody's data."""
        return value in self._constants

    def pins(self, value: str | float) -> bool:
        """Whether the value is a number or a code of the kind that the schema declares."""
        if isinstance(value, str):
            return len(value) <= _LONGEST_CODE and any(_is_code(value, p) for p in self._patterns)
        if self._range is None:
            return False
        return self._range[0] <= value <= self._range[1]

    @cached_property
    def _declared(self) -> frozenset[str]:
        return frozenset(key for properties in self._values("properties") for key in properties)

    @cached_property
    def _prefixes(self) -> list[list[Any]]:
        return self._values("prefixItems")

    @cached_property
    def _constants(self) -> list[Any]:
        return self._values("const") + [one for listed in self._values("enum") for one in listed]

    @cached_property
    def _range(self) -> tuple[float, float] | None:
        """None unless a number belongs here."""
        types = {t for ts in self._values("type") for t in (ts if isinstance(ts, list) else [ts])}
        if types.isdisjoint({"integer", "number"}):
            return None
        floors = self._values("minimum") + self._values("exclusiveMinimum")
        ceilings = self._values("maximum") + self._values("exclusiveMaximum")
        return max(floors, default=-math.inf), min(ceilings, default=math.inf)

    @cached_property
    def _undeclared(self) -> "Field":
        return Field(self._root, self._values("additionalProperties"), self.kinds)

    @cached_property
    def _any_item(self) -> "Field":
        return Field(self._root, self._values("items"), self.kinds)

    @cached_property
    def _patterns(self) -> list[re.Pattern[str]]:
        patterns = []
        for pattern in filter(is_anchored, self._values("pattern")):
            # A pattern that Python cannot read pins nothing, so its field is scanned in full.
            with suppress(re.error):
                patterns.append(re.compile(pattern, re.ASCII))
        return patterns

    def _values(self, keyword: str) -> list[Any]:
        return [branch[keyword] for branch in self._branches if keyword in branch]

    def _expand(self, schema: Any, seen: set[int]) -> Iterator[JsonObject]:
        if not isinstance(schema, dict) or id(schema) in seen:
            return
        seen.add(id(schema))
        yield schema
        branches = [schema.get("then"), schema.get("else")]
        branches += schema.get("dependentSchemas", {}).values()
        for keyword in ("allOf", "anyOf", "oneOf"):
            branches += schema.get(keyword, [])
        if "$ref" in schema:
            branches.append(resolve(self._root, schema["$ref"]))
        for branch in branches:
            yield from self._expand(branch, seen)


_NO_SCHEMA = Field.of({})
# Each JSON string that the text was wrapped in has doubled the backslash.
_ESCAPE = re.compile(r"(?<!\\)\\+u(?![dD][89a-fA-F])([0-9a-fA-F]{4})")


class Leaf(NamedTuple):
    """A string, a number, or a key that the schema does not declare."""

    value: str | int | float
    field: Field
    path: str
    """Declared names only, so it is safe to quote."""
    key: str
    """The nearest key above, which hints at what the value is."""
    is_key: bool = False

    def __repr__(self) -> str:
        return f"Leaf({self.path})"


def unescaped(text: str) -> str:
    """A model reads JSON's escapes as well as the letters that they stand for. So must we."""
    return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text)


def rewrite(
    document: Any, field: Field, change: Callable[[Leaf], Any], path: str = "", key: str = ""
) -> Any:
    if isinstance(document, dict):
        rewritten: dict[str, Any] = {}
        for name, value in document.items():
            is_declared = field.declares(name)
            inner = f"{path}.{name if is_declared else '*'}".removeprefix(".")
            new_name = name if is_declared else change(Leaf(name, _NO_SCHEMA, inner, "", True))
            while new_name in rewritten:
                # Two spellings of one value became one token; neither entry may be lost.
                new_name += "'"
            rewritten[new_name] = rewrite(value, field.child(name), change, inner, name)
        return rewritten
    if isinstance(document, list):
        return [
            rewrite(item, field.item(index), change, f"{path}[{index}]", key)
            for index, item in enumerate(document)
        ]
    if document is None or isinstance(document, bool):
        return document
    return change(Leaf(document, field, path, key))


def leaves(document: Any, field: Field, path: str = "", key: str = "") -> Iterator[Leaf]:
    """The leaves that `rewrite` meets, in the same order."""
    if isinstance(document, dict):
        for name, value in document.items():
            is_declared = field.declares(name)
            inner = f"{path}.{name if is_declared else '*'}".removeprefix(".")
            if not is_declared:
                yield Leaf(name, _NO_SCHEMA, inner, "", True)
            if isinstance(value, str):
                yield Leaf(value, field.child(name), inner, name)
            else:
                yield from leaves(value, field.child(name), inner, name)
    elif isinstance(document, list):
        for index, item in enumerate(document):
            yield from leaves(item, field.item(index), f"{path}[{index}]", key)
    elif not (document is None or isinstance(document, bool)):
        yield Leaf(document, field, path, key)
