"""Walks a JSON document beside its schema."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from pii_gateway.fields import Field

_NO_SCHEMA = Field.of({})
_ESCAPE = re.compile(r"\\u(?![dD][89a-fA-F])([0-9a-fA-F]{4})")


@dataclass(frozen=True, slots=True)
class Leaf:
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


def leaves(document: Any, field: Field) -> Iterator[Leaf]:
    found: list[Leaf] = []

    def collect(leaf: Leaf) -> Any:
        found.append(leaf)
        return leaf.value

    rewrite(document, field, collect)
    return iter(found)
