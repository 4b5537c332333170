"""Lets the hub's own wording stand where masked text is required.

Pass only literals, names from a manifest or the configuration, tokens, and text that is already
masked. Whatever a caller, a model or a tool wrote goes through the tokeniser instead.
"""

from hub_core.masked import Masked, MaskedJson, Problem
from hub_core.wire import JsonObject


def own_words(text: str) -> Masked:
    return Masked(text)


def own_json(document: JsonObject) -> MaskedJson:
    return MaskedJson(document)


def problem(code: str, message: str) -> Problem:
    return Problem(code=code, message=Masked(message))
