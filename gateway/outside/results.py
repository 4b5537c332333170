"""An outside server's result, reduced to what the detector can read."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from hub_core.bounded_json import is_deeper, parse_json
from hub_core.errors import BadRequestError
from hub_core.pod_protocol import PodFailure, PodReply
from hub_core.wire import JsonObject
from pii_gateway.documents import rewrite, unescaped
from pii_gateway.fields import Field

_LONGEST_ERROR = 2000


def refusal(message: str) -> PodReply:
    said = unescaped(message).strip() or "The tool reported an error."
    # Cutting it short could leave half a value that no longer looks like one.
    kept = said if len(said) <= _LONGEST_ERROR else "The tool's error is too long to pass on."
    return PodReply(error=PodFailure(code="TOOL_ERROR", message=kept))


def reply_of(result: JsonObject, max_depth: int) -> PodReply:
    blocks = result.get("content") or []
    texts = list(_texts(blocks))
    if result.get("isError"):
        return refusal("\n".join(texts))
    structured = result.get("structuredContent")
    content = [read for text in texts if (read := _read(text, max_depth)) != structured]
    reduced: JsonObject = {"content": content}
    withheld = len(blocks) - len(texts)
    if is_deeper(structured, max_depth):
        withheld += 1
    elif structured is not None:
        reduced["structuredContent"] = structured
    plain = rewrite(
        reduced,
        Field.of({}),
        lambda leaf: unescaped(leaf.value) if isinstance(leaf.value, str) else leaf.value,
    )
    if withheld:
        plain["note"] = f"Parts withheld, as images, audio and files cannot be scanned: {withheld}."
    return PodReply(result=plain)


def _texts(blocks: list[JsonObject]) -> Iterator[str]:
    for block in blocks:
        if block["type"] == "text":
            yield block["text"]
        elif block["type"] == "resource" and "text" in block["resource"]:
            yield block["resource"]["text"]
        elif block["type"] == "resource_link" and not block["uri"].startswith("data:"):
            yield " ".join(block[key] for key in ("name", "uri", "description") if block.get(key))


def _read(text: str, max_depth: int) -> Any:
    """As JSON, its keys tell the detector what each value is."""
    if text.lstrip().startswith(("{", "[")):
        with suppress(BadRequestError):
            return parse_json(text, max_depth)
    return text
