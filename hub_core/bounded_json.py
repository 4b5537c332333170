"""JSON that every store and provider takes: shallow, with finite numbers and whole characters."""

import codecs
import math
import re
from typing import Any

from pydantic_core import from_json

from hub_core.errors import BadRequestError

_CAUSES = (
    ("unicode|surrogate|hex escape", ": it is not valid UTF-8 text"),
    ("number", ": it has a number that cannot be read"),
)
# A float ends near 1e308, which takes an exponent of three digits, or else over 200 digits.
_MAY_OVERFLOW = re.compile(rb"[0-9](?:[eE]\+?[0-9]{3}|(?<![0-9]{2})[0-9]{199})")
_CONTAINERS = (dict, list, tuple)


def parse_json(data: bytes | str, max_depth: int) -> Any:
    try:
        encoded = data.encode() if isinstance(data, str) else bytes(data)
        # Unlike the standard parser, it has a depth limit of its own, which no library can raise.
        document = from_json(encoded.removeprefix(codecs.BOM_UTF8), allow_inf_nan=False)
    except ValueError as error:
        if "recursion limit" in str(error):
            raise _too_deep(max_depth) from None
        found = re.search(r"line (\d+) column (\d+)$", str(error))
        place = f" at line {found[1]}, column {found[2]}" if found else ""
        cause = next((c for sign, c in _CAUSES if re.search(sign, str(error))), "")
        raise BadRequestError("MALFORMED_JSON", f"The JSON is malformed{place}{cause}.") from None
    # Most documents have too few brackets or digits to be worth a walk.
    if encoded.count(b"{") + encoded.count(b"[") > max_depth and is_deeper(document, max_depth):
        raise _too_deep(max_depth)
    if _MAY_OVERFLOW.search(encoded) and _has_infinity(document):
        raise BadRequestError("MALFORMED_JSON", "The JSON has a number out of range.")
    return document


def _too_deep(max_depth: int) -> BadRequestError:
    return BadRequestError("JSON_TOO_DEEP", f"JSON may nest at most {max_depth} levels deep.")


def _has_infinity(document: Any) -> bool:
    if isinstance(document, dict | list):
        return any(
            map(_has_infinity, document.values() if isinstance(document, dict) else document)
        )
    return isinstance(document, float) and math.isinf(document)


def is_deeper(document: Any, max_depth: int) -> bool:
    level = [document]
    for _ in range(max_depth + 1):
        level = [value for value in level if isinstance(value, _CONTAINERS)]
        if not level:
            return False
        level = [
            v for inner in level for v in (inner.values() if isinstance(inner, dict) else inner)
        ]
    return True
