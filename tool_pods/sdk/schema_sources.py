"""Where a tool's schema comes from: a file, else the decorator, else the DTO."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import jsonschema_rs
from pydantic.json_schema import GenerateJsonSchema

from hub_core.manifest import canonical_hash
from hub_core.wire import JsonObject
from tool_pods.sdk.dto import Dto
from tool_pods.sdk.errors import DeclarationError
from tool_pods.sdk.schema_marks import disagreement
from tool_pods.sdk.schemas import Shape

Side = Literal["input", "output"]
SIDES: tuple[Side, ...] = ("input", "output")

_FOLDER = "tool-schemas"


class _WithoutFieldTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schema_files(group: type) -> Iterator[Path]:
    """From the group's own folder up to the one that holds its top package, nearest first."""
    module = sys.modules.get(group.__module__)
    if place := getattr(module, "__file__", None):
        depth = len(module.__package__.split(".")) if module and module.__package__ else 0
        for folder in Path(place).parents[: depth + 1]:
            files = sorted((folder / _FOLDER).rglob("*"))
            # Notepad adds .txt, and such a file should be refused, not passed over.
            yield from (file for file in files if file.suffix.lower() in (".json", ".txt"))


def is_schema_of(file: Path, category_key: str, tool: str, side: Side) -> bool:
    names = (file.parents[1].name, file.parent.name, file.name.lower())
    return names == (_FOLDER, category_key, f"{tool}.{side}.json")


def shape_of(
    dto: type[Dto], side: Side, file: Path | None, inline: JsonObject | None, owner: str
) -> Shape[Dto]:
    own = dto.model_json_schema(
        mode="validation" if side == "input" else "serialization",
        schema_generator=_WithoutFieldTitles,
    )
    if file is None and inline is None:
        return Shape(dto, own)
    try:
        schema = _checked(_read(file) if file else inline)
        if fault := disagreement(own, schema, may_add_marks=side == "output"):
            raise ValueError(fault)
        return Shape(dto, schema)
    except jsonschema_rs.ValidationError as error:
        cause = f"{'.'.join(map(str, error.instance_path)) or 'the schema'}: {error.message}"
    except ValueError as error:
        cause = str(error)
    raise DeclarationError(f"Cannot use {file or f'the {side}_schema of {owner}'}: {cause}.")


def _read(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes())
    except OSError as error:
        cause = str(error.strerror)
    except json.JSONDecodeError as error:
        cause = f"the JSON is malformed at line {error.lineno}, column {error.colno}"
    except UnicodeError:
        cause = "save it as UTF-8"
    raise ValueError(cause)


def _checked(schema: Any) -> JsonObject:
    if not isinstance(schema, dict) or schema.get("type") != "object":
        raise ValueError('type: a tool\'s schema must have "type": "object"')
    canonical_hash(schema)  # Refuses what a manifest cannot hold, such as NaN.
    jsonschema_rs.Draft202012Validator(schema, offline=True)
    return schema
