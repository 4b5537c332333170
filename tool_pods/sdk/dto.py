"""The two families of DTO. A converter stands between them, and neither prints its values."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from pydantic import (
    ConfigDict,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
)
from pydantic_core import ErrorDetails

from hub_core.wire import WireModel
from tool_pods.sdk.errors import DeclarationError, LegacyCode
from tool_pods.sdk.personal import Arriving

_CHECKS_OF_REAL_TEXT = frozenset(
    {"string_pattern_mismatch", "string_too_long", "string_too_short", "value_error"}
)


class _Silent(WireModel):
    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        # Free text, such as a memo, holds personal data without any mark.
        return iter(())


class Dto(_Silent):
    """What the agent sends or receives: camelCase on the wire."""

    model_config = ConfigDict(extra="forbid", json_schema_serialization_defaults_required=True)

    @field_validator("*", mode="wrap")
    @classmethod
    def _defer_checks_of_tokens(
        cls, value: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo
    ) -> Any:
        """A pattern or a length is about the real text, so it is checked after restoring."""
        try:
            return validate(value)
        except ValidationError as error:
            arriving = info.context
            if isinstance(arriving, Arriving) and all(
                _is_about_a_token(detail, arriving) for detail in error.errors()
            ):
                return value
            raise


def _is_about_a_token(detail: ErrorDetails, arriving: Arriving) -> bool:
    text = detail["input"]
    return (
        detail["type"] in _CHECKS_OF_REAL_TEXT
        and isinstance(text, str)
        and arriving.tokens.search(text) is not None
    )


class LegacyDto(_Silent):
    """A legacy message, named by interface id (`CLM00000001_I`, `_O`), or a row inside one."""

    errors: ClassVar[Mapping[str, LegacyCode]] = {}
    """On an `_I` class: the result codes that are particular to this interface."""

    @classmethod
    def interface_id(cls) -> str:
        if named := re.fullmatch("([A-Z0-9]+)_[IO]", cls.__name__):
            return named[1]
        raise DeclarationError(f"{cls.__name__} must be named by its interface id, plus _I or _O.")
