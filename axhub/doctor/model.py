"""Checks a model with one small request, which holds nothing of anyone's."""

import asyncio
from contextlib import aclosing

from axhub.doctor.findings import Finding, ok
from hub_core.errors import StartupError
from orchestrator.model.config import ModelConfig
from orchestrator.model.interface import ModelError, ModelRequest, OfferedTool, Reply, UserMessage
from pii_gateway.own_words import own_words

_WORD = "pong"
_PARAMETERS = {"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]}
_TOOL = OfferedTool("echo", "Echo", "Repeats a word.", (), _PARAMETERS, {"type": "object"})
_REQUEST = ModelRequest(
    "Answer only by calling a tool.",
    [UserMessage(content=own_words(f'Call echo with the word "{_WORD}".'))],
    [_TOOL],
)


def check_model(config: ModelConfig) -> Finding:
    try:
        reply = asyncio.run(_ask(config))
    except ModelError as error:
        raise StartupError(
            f"{config.name}: {error.message} ({error.code}) "
            "Check AXHUB_MODEL, its key and AXHUB_MODEL_BASE_URL."
        ) from None
    if not any(c.alias == _TOOL.alias and "word" in (c.arguments or {}) for c in reply.calls):
        raise StartupError(
            f"{config.name} answers, but made no usable tool call. "
            "Turn tool calling on in its server, or choose another model."
        )
    return ok(f"{config.name} answers, and calls tools")


async def _ask(config: ModelConfig) -> Reply:
    from orchestrator.model.llm import LiteLlmModel

    async with aclosing(LiteLlmModel(config)) as model:
        replies = [item async for item in model.stream(_REQUEST) if isinstance(item, Reply)]
    return replies[0] if replies else Reply("")
