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

from hub_core.tokens import SUFFIX_PATTERN
from hub_core.wire import WireModel
from tool_pods.sdk.errors import DeclarationError, LegacyCode
from tool_pods.sdk.personal import Stage

_TEXT_CHECKS = frozenset(
    {"string_pattern_mismatch", "string_too_long", "string_too_short", "value_error"}
)
_TOKEN_ENDING = re.compile(f"[A-Z]_{SUFFIX_PATTERN}")


class _Message(WireModel):
    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        # Free text, such as a memo, holds personal data without any mark.
        return iter(())

    @field_validator("*", mode="wrap")
    @classmethod
    def _defer_checks_of_tokens(
        cls, value: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo
    ) -> Any:
        """A pattern or a length is about the real text, so it is checked after restoring."""
        try:
            return validate(value)
        except ValidationError as error:
            if info.context is Stage.REAL_VALUES or not all(map(_is_about_a_token, error.errors())):
                raise
            return value


def is_text_check(detail: ErrorDetails) -> bool:
    return detail["type"] in _TEXT_CHECKS and isinstance(detail["input"], str)


def _is_about_a_token(detail: ErrorDetails) -> bool:
    return is_text_check(detail) and _TOKEN_ENDING.search(detail["input"]) is not None


class Dto(_Message):
    """What the agent sends or receives: camelCase on the wire."""

    model_config = ConfigDict(extra="forbid", json_schema_serialization_defaults_required=True)


class LegacyDto(_Message):
    """A legacy message, named by interface id (`CLM00000001_I`, `_O`), or a row inside one."""

    errors: ClassVar[Mapping[str, LegacyCode]] = {}
    """On an `_I` class: the result codes that are particular to this interface."""
    read_only: ClassVar[bool] = False
    """On an `_I` class: the interface changes nothing, even when a writing tool calls it."""

    @classmethod
    def interface_id(cls) -> str:
        if named := re.fullmatch("([A-Z0-9]+)_[IO]", cls.__name__):
            return named[1]
        raise DeclarationError(f"{cls.__name__} must be named by its interface id, plus _I or _O.")
