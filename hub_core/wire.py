"""The base of everything that travels as JSON."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, StringConstraints
from pydantic.alias_generators import to_camel
from pydantic_core import to_json

JsonObject = dict[str, Any]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
"""A name or a pattern that an operator writes. A blank one is a slip, such as an unset variable."""


def compact(document: object) -> str:
    """JSON with no spaces, and with its letters unescaped."""
    return to_json(document).decode()


class WireModel(BaseModel):
    """camelCase on the wire, immutable, and never quoting its input in an error."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        frozen=True,
        hide_input_in_errors=True,
    )

    def to_json(self) -> JsonObject:
        return self.model_dump(mode="json", exclude_none=True)


class StrictModel(WireModel):
    """For what people write, where a misspelt field must not pass unnoticed."""

    model_config = ConfigDict(extra="forbid")
