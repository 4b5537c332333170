"""What a name in a module stands for, by following the project's imports."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tool_pods.devtools.source import Module

_SDK = "tool_pods.sdk"


@dataclass(frozen=True)
class Definition:
    """A class, or the value of a type alias."""

    module: Module
    node: ast.ClassDef | ast.expr


Symbol = Definition | Module | str
"""A `str` is the bare name of something from the SDK, a library or Python itself."""


class Symbols:
    def __init__(self, modules: Sequence[Module]) -> None:
        self._by_place = {_place(module): module for module in modules}

    def resolve(self, module: Module, node: ast.expr) -> Symbol | None:
        match node:
            case ast.Name(name):
                return self._member(module, name, frozenset()) or name
            case ast.Attribute(owner, name):
                outer = self.resolve(module, owner)
                if not isinstance(outer, Module):
                    outer = self._absolute(module, ast.unparse(owner))
                return (outer and self._member(outer, name, frozenset())) or name
        return None

    def _member(
        self, module: Module, name: str, seen: frozenset[tuple[Module, str]]
    ) -> Symbol | None:
        if (module, name) in seen:
            return None
        if defined := module.classes.get(name) or module.assigned.get(name):
            return Definition(module, defined)
        imported = self._imported(module, name, seen | {(module, name)})
        inner = self._by_place.get(_place(module) / name)
        return next(filter(None, imported), inner)

    def _imported(
        self, module: Module, name: str, seen: frozenset[tuple[Module, str]]
    ) -> Iterator[Symbol | None]:
        for statement, alias in module.imports:
            if alias.name != "*" and (alias.asname or alias.name) != name:
                continue
            if isinstance(statement, ast.Import):
                yield self._absolute(module, alias.name)
            elif alias.name == "*":
                source = self._source(module, statement)
                yield source and self._member(source, name, seen)
            else:
                source = self._source(module, statement)
                member = source and self._member(source, alias.name, seen)
                yield member or self._source(module, statement, alias.name) or alias.name

    def _source(self, module: Module, statement: ast.ImportFrom, *inner: str) -> Module | None:
        parts = [*filter(None, (statement.module or "").split(".")), *inner]
        if not statement.level:
            return self._absolute(module, ".".join(parts))
        folders = module.path.resolve().parents
        folder = folders[min(statement.level, len(folders)) - 1]
        return self._by_place.get(folder.joinpath(*parts))

    def _absolute(self, module: Module, dotted: str) -> Module | None:
        """Looked for from each folder above the importer's package, nearest first."""
        if f"{dotted}.".startswith(f"{_SDK}."):
            return None
        parts = tuple(dotted.split("."))
        roots = (root for root in module.path.resolve().parents if root not in self._by_place)
        near = (self._by_place.get(root.joinpath(*parts)) for root in roots)
        # A package that several pods share may lie under a root of its own.
        far = (
            other
            for place, other in self._by_place.items()
            if place.parts[-len(parts) :] == parts
            and place.parents[len(parts) - 1] not in self._by_place
        )
        return next(filter(None, near), None) or next(far, None)


def _place(module: Module) -> Path:
    path = module.path.resolve()
    return path.parent if path.stem == "__init__" else path.with_suffix("")
