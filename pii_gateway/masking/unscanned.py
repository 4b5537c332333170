"""Text that counts as masked without a scan, because of where it comes from.

Each function takes the object that vouches for the text, and never a bare string.
"""

from typing import NamedTuple

import jsonschema_rs

from hub_core.errors import SafeError
from hub_core.manifest import ToolManifest
from hub_core.masked import Masked, Problem
from pii_gateway.masking.documents import Field, Leaf
from pii_gateway.vault.entries import Entry


class ToolNames(NamedTuple):
    name: Masked
    alias: Masked
    permissions: Masked


def names_of(manifest: ToolManifest) -> ToolNames:
    permissions = ", ".join(manifest.permissions)
    return ToolNames(Masked(manifest.name), Masked(manifest.alias), Masked(permissions))


def token_of(entry: Entry) -> Masked:
    return Masked(entry.token)


def record_field_of(leaf: Leaf) -> tuple[Masked, Masked]:
    """The kind of record that a field's schema names, and the field's declared path."""
    return Masked(leaf.field.record), Masked(leaf.path)


def problem_of(error: SafeError) -> Problem:
    return Problem(code=error.code, message=Masked(error.message))


def violation_of(error: jsonschema_rs.ValidationError, field: Field) -> Masked:
    """Says which rule a document breaks, in the schema's words alone."""
    path = ""
    for step in error.instance_path:
        if isinstance(step, int):
            path, field = f"{path}[{step}]", field.item(step)
        else:
            path, field = f"{path}.{step if field.declares(step) else '*'}", field.child(step)
    rule = error.schema_path[-1] if error.schema_path else "schema"
    if isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Required):
        return Masked(f"`{f'{path}.{error.kind.property}'.removeprefix('.')}` is required")
    place = f"`{path.removeprefix('.')}`" if path else "the top level"
    if rule == "additionalProperties":
        return Masked(f"{place} has a field that the schema does not list")
    return Masked(f"{place} breaks the schema's `{rule}` rule")
