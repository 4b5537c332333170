"""JSON that every store and provider takes: shallow, with finite numbers and whole characters."""

import json
from typing import Any

from hub_core.errors import BadRequestError


def parse_json(data: bytes | str, max_depth: int) -> Any:
    too_deep = BadRequestError("JSON_TOO_DEEP", f"JSON may nest at most {max_depth} levels deep.")
    try:
        document = json.loads(data)
        if is_deeper(document, max_depth):
            raise too_deep
        json.dumps(document, ensure_ascii=False, allow_nan=False).encode()
    except RecursionError:
        raise too_deep from None
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise BadRequestError("MALFORMED_JSON", f"The JSON is malformed at {place}.") from None
    except UnicodeError:
        raise BadRequestError("MALFORMED_JSON", "The JSON is not valid UTF-8 text.") from None
    except ValueError:
        raise BadRequestError("MALFORMED_JSON", "The JSON has a number out of range.") from None
    return document


def is_deeper(document: Any, max_depth: int) -> bool:
    level = [document]
    for _ in range(max_depth + 1):
        level = [value for value in level if isinstance(value, dict | list | tuple)]
        if not level:
            return False
        level = [v for inner in level for v in (inner.values() if type(inner) is dict else inner)]
    return True
