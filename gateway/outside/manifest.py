"""An outside tool's manifest: what its server lists, and the terms that an admin has set."""

from collections.abc import Collection
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints

from gateway.outside.input_schema import text_field, unmarked
from gateway.outside.spec import ServerSpec, slug_of
from gateway.schemas import check_schema, map_subschemas
from hub_core.manifest import EMBEDS_MARK, PII_MARK, Hints, ToolManifest, canonical_hash
from hub_core.principal import KindName
from hub_core.wire import JsonObject, StrictModel

# A server's own version says nothing about one tool, whose every change the hash shows.
VERSION = "mcp"
PUBLISHER_PREFIX = "mcp-"

_LONGEST_NAME = 150
_RESULT = {
    "type": "object",
    "properties": {
        "content": {"type": "array", "description": "Each text, or the JSON that it holds."},
        "structuredContent": {},
        "note": {"type": "string"},
    },
}


class Terms(StrictModel):
    read_only: bool = False
    grants: dict[str, KindName | tuple[KindName, ...]] = Field(default_factory=dict)
    """By a field's path: the kind of its one value, or the kinds that its text may hold."""


class OutsideManifest(ToolManifest):
    publisher: str
    name: Annotated[str, StringConstraints(max_length=200)]
    routing_type: Literal["MCP"] = "MCP"  # type: ignore[assignment]
    server: str
    runs_at: JsonObject
    """Pinned, so that grants never follow a name to another address or program."""
    listed: JsonObject
    """The tool as its server lists it. It is pinned and shown, and its hints are not believed."""
    terms: Terms


def manifest_of(
    server: str, spec: ServerSpec, listed: JsonObject, terms: Terms, kinds: Collection[str]
) -> OutsideManifest:
    """Raises ValueError, saying why, for a tool that cannot be used. Stale grants are dropped."""
    name = listed["name"]
    if not (name.isprintable() and 0 < len(name) <= _LONGEST_NAME):
        raise ValueError("its name is empty, too long or not printable")
    try:
        check_schema(schema := unmarked(listed["inputSchema"]), kinds)
    except LookupError:
        raise ValueError("its input schema has a $ref that does not point into itself") from None
    except (AttributeError, TypeError, RecursionError):
        raise ValueError("its input schema is not valid JSON Schema") from None
    except ValueError as error:
        raise ValueError(f"its input schema {error}") from None
    plain = OutsideManifest(
        publisher=PUBLISHER_PREFIX + server,
        name=f"{spec.tools_prefix}_{name}",
        version=VERSION,
        title=listed.get("title") or name,
        description=listed.get("description") or "",
        category_key=spec.category,
        permissions=("mcp:call",),
        input_schema=schema,
        output_schema=_RESULT,
        customer_records=False,
        server=server,
        runs_at=_place_of(spec),
        listed=listed,
        terms=Terms(),
    )
    grants = {path: kind for path, kind in terms.grants.items() if text_field(schema, path)}
    return under(plain, Terms(read_only=terms.read_only, grants=grants))


def _place_of(spec: ServerSpec) -> JsonObject:
    """A query, an argument or a variable can hold a key, so those show only as a digest."""
    own = spec.deployment
    if own is None:
        return {"url": (spec.url or "").partition("?")[0], "digest": canonical_hash(spec.url)}
    rest = own.model_dump(mode="json", include={"args", "env", "secret_refs"})
    return {"image": own.image, "cmd": own.cmd, "digest": canonical_hash(rest)}


def under(manifest: OutsideManifest, terms: Terms) -> OutsideManifest:
    """Raises ValueError if a grant names no text field."""
    schema = unmarked(manifest.listed["inputSchema"])
    for path, kinds in terms.grants.items():
        if not (field := text_field(schema, path)):
            raise ValueError("each must be the path of a string field of the tool's input")
        field.update({PII_MARK: kinds} if isinstance(kinds, str) else {EMBEDS_MARK: list(kinds)})
    scope = slug_of(PUBLISHER_PREFIX + manifest.server)
    return manifest.model_copy(
        update={
            "terms": terms,
            "input_schema": schema,
            "hints": Hints(read_only=terms.read_only),
            "permissions": (f"{scope}:read" if terms.read_only else f"{scope}:call",),
        }
    )


def marks_only(schema: Any) -> Any:
    """For masking. A pattern or a number type would spare a field from the detector."""
    if not isinstance(schema, dict):
        return schema
    inner = map_subschemas(schema, marks_only)
    return {key: value for key, value in inner.items() if key not in ("pattern", "type")}
