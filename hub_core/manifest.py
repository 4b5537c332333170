"""What a tool declares about itself, and the hash that pins it."""

import hashlib
from typing import Annotated, Any, Literal

import rfc8785
from pydantic import Field, StringConstraints

from hub_core.wire import JsonObject, StrictModel

PII_MARK = "x-pii"
"""Schema keyword: this string is one value of the named kind."""
EMBEDS_MARK = "x-pii-embeds"
"""Schema keyword: this free text may hold values of the listed kinds."""
RECORD_MARK = "x-record"
"""Schema keyword: this is the number of a record of the named kind, such as `claim`."""
REFERENCE_MARK = "x-reference"
"""Schema keyword: this part of a result is about nobody, such as policy terms or a catalogue."""
MARKS = (PII_MARK, EMBEDS_MARK, RECORD_MARK, REFERENCE_MARK)
CALLER_MARK = "x-caller"
"""In a schema that a customer is offered: left out, this field is filled with their own RRN."""

NAME_LEVEL = "[a-z][a-z0-9]*(?:-[a-z0-9]+)*"
TOOL_NAME_PATTERN = rf"^{NAME_LEVEL}(?:\.{NAME_LEVEL}){{3}}$"
# The most that providers accept for a function name.
MAX_TOOL_NAME = 64

Slug = Annotated[str, StringConstraints(pattern=f"^{NAME_LEVEL}$", max_length=40)]
ToolName = Annotated[str, StringConstraints(pattern=TOOL_NAME_PATTERN, max_length=MAX_TOOL_NAME)]
Permission = Annotated[str, StringConstraints(pattern=f"^{NAME_LEVEL}:{NAME_LEVEL}$")]
Version = Annotated[str, StringConstraints(pattern=r"^[0-9A-Za-z.+-]{1,32}$")]
RoutingType = Literal["MCI", "EAI", "DIRECT"]


def canonical_hash(document: Any) -> str:
    """The only place that hashes JSON: two canonical forms would block honest tools."""
    return hashlib.sha256(rfc8785.dumps(document)).hexdigest()


class Hints(StrictModel):
    read_only: bool = False
    destructive: bool = False
    idempotent: bool = False


class ToolManifest(StrictModel):
    """The schemas describe real values; the gateway derives the tokenised forms from the marks."""

    publisher: Slug
    name: ToolName
    version: Version
    title: str
    description: str
    category_key: Slug
    routing_type: RoutingType
    interface_id: str | None = None
    permissions: Annotated[tuple[Permission, ...], Field(min_length=1)]
    examples: tuple[str, ...] = ()
    input_schema: JsonObject
    output_schema: JsonObject
    hints: Hints = Hints()
    requires_approval: bool = False
    customer_records: bool = True
    """False for a tool, such as a price list, whose answers are about no customer."""
    visible: bool = True
    # `register` is taken by pydantic's metaclass.
    registered: Annotated[bool, Field(alias="register")] = True

    @property
    def alias(self) -> str:
        """A name that every provider accepts. It depends on no other tool, so it never changes."""
        return self.name.replace(".", "_")

    def digest(self) -> str:
        return canonical_hash(self.to_json())


class PodManifest(StrictModel):
    """The body of a pod's `GET /tool-manifest`."""

    pod: Slug
    tools: tuple[ToolManifest, ...]
