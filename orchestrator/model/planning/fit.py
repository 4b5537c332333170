"""Weighs a tool by whether it can use the values at hand, when words alone leave a doubt."""

import re

from hub_core.tokens import Kind, kind_of
from orchestrator.model.interface import OfferedTool
from orchestrator.model.planning.fields import InputField, input_fields
from orchestrator.model.planning.literals import codes_in
from orchestrator.model.planning.lookups import Lookups, changes
from orchestrator.model.planning.memory import Memory
from orchestrator.model.relevance import likeness

_TAKES_WHAT_WAS_TYPED = 3.3
_REACHED_FROM_WHAT_WAS_TYPED = 2.2
_ALMOST_ITS_OWN_WORDS = 0.8
_PER_VALUE = 0.15
_NEEDS_ONLY_WHAT_IS_REMEMBERED = 1.3
_MOST_CODES = 60


def fit(
    tool: OfferedTool, words: str, tokens: list[str], memory: Memory, lookups: Lookups
) -> float:
    """A factor for the tool's relevance to a message, given as its words and its tokens."""
    fields, kinds = input_fields(tool.parameters), set(map(kind_of, tokens))
    codes = [code for _, code in codes_in(words) if re.search("[0-9]{2}", code)][:_MOST_CODES]
    # A long number, such as a contract's, may have been taken for an account.
    codes += ["1" * length for length in range(10, 17) if Kind.ACCOUNT in kinds]
    filled = [field for field in fields if _has_value(field, kinds, codes)]
    factor = 1 + _PER_VALUE * len(filled)
    # A name is mentioned in requests of every sort, so it says little.
    if any(field.kind != Kind.PERSON for field in filled):
        return factor * _TAKES_WHAT_WAS_TYPED
    required = [field for field in fields if field.required]
    if not changes(tool) and lookups.first_step(required, kinds):
        is_named = likeness(words, (tool.title, *tool.examples)) >= _ALMOST_ITS_OWN_WORDS
        return factor * (_TAKES_WHAT_WAS_TYPED if is_named else _REACHED_FROM_WHAT_WAS_TYPED)
    if required and all(field.kind and memory.tokens(field.kind) for field in required):
        return factor * _NEEDS_ONLY_WHAT_IS_REMEMBERED
    return factor


def _has_value(field: InputField, kinds: set[str], codes: list[str]) -> bool:
    if field.kind or "pattern" not in field.schema:
        return field.kind in kinds
    return any(map(field.validator().is_valid, codes))
