"""The `detection` part of the configuration file."""

import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, Json, StringConstraints, model_validator

from hub_core.tokens import KIND_PATTERN, Kind
from hub_core.wire import StrictModel
from pii_gateway.detection.spans import SECRET

KindName = Annotated[str, StringConstraints(pattern=f"^{KIND_PATTERN}$", max_length=32)]
Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=2)]


def bounded(pattern: str) -> re.Pattern[str]:
    """Matches in any case, and never inside a longer code. Hangul may touch it: a particle does."""
    return re.compile(f"(?<![A-Za-z0-9])(?:{pattern})(?![A-Za-z0-9])", re.IGNORECASE)


def _usable(pattern: str) -> str:
    try:
        matches_nothing = bounded(pattern).fullmatch("")
    except re.error as error:
        raise ValueError(f"is not a regular expression: {error.msg}") from None
    if matches_nothing:
        raise ValueError("must not match empty text")
    if pattern.startswith("^") or re.search(r"(?<!\\)(?:\$$|\\b)", pattern):
        raise ValueError(r"must not use ^, $ or \b, which would miss a value inside a sentence")
    return pattern


class KindRule(StrictModel):
    """A kind of the operator's own, or more spellings of a built-in one."""

    name: KindName
    patterns: tuple[Annotated[str, AfterValidator(_usable)], ...] = ()
    labels: tuple[Phrase, ...] = ()
    """If given, a match counts only after one of these words."""


class Plugin(StrictModel):
    target: Annotated[str, Field(alias="class", pattern=r"^[\w.]+:\w+$")]
    options: Json[dict[str, Any]] | dict[str, Any] = Field(default_factory=dict)
    kinds: dict[str, KindName] = Field(default_factory=dict)
    """Our kind for each of its entities. An entity that is not listed becomes a kind itself."""
    min_score: float = Field(0, ge=0, le=1)


class DetectionConfig(StrictModel):
    kinds: tuple[KindRule, ...] = ()
    allow: tuple[Phrase, ...] = Field((), repr=False)
    deny: dict[str, tuple[Phrase, ...]] = Field(default_factory=dict, repr=False)
    recognizers: tuple[Plugin, ...] = ()

    @model_validator(mode="after")
    def _denies_known_kinds(self) -> Self:
        known = {*Kind, SECRET, *(kind.name for kind in self.kinds)}
        if not known.issuperset(self.deny):
            raise ValueError(f"each key of `deny` must be one of {', '.join(sorted(known))}")
        return self
