"""Finds a package's tool groups, so that a new tool needs no line in `pod.py`."""

import importlib
import pkgutil

from tool_pods.sdk.declare import is_tool_group


def groups_in(package: str) -> list[type]:
    """The `@tool_group` classes of every `use_cases` module in the package, at any depth."""
    places = pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}.")
    modules = [importlib.import_module(p.name) for p in places if p.name.endswith(".use_cases")]
    return [
        member
        for module in modules
        for member in vars(module).values()
        if is_tool_group(member) and member.__module__ == module.__name__
    ]
