"""Sends one request in a vendor's own format through LiteLLM. No other module imports it."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import aclosing, asynccontextmanager
from typing import Any

import httpx
import openai
from botocore.exceptions import NoCredentialsError
from google.auth.exceptions import DefaultCredentialsError, RefreshError
from pydantic import ValidationError

from hub_core.logs import get_logger, outline
from hub_core.wire import JsonObject
from orchestrator.model.chunks import Chunk
from orchestrator.model.config import AZURE, Endpoint
from orchestrator.model.failures import Failure, from_status
from orchestrator.model.interface import ModelError
from orchestrator.model.request_body import RequestBody
from orchestrator.model.response_stream import Arrivals

# LiteLLM reads these variables on import. Without them it loads `.env` and downloads files.
os.environ.update(
    LITELLM_MODE="PRODUCTION",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True",
    LITELLM_OFFLINE_MODE="true",
    LITELLM_LOG="CRITICAL",
)
# With this variable set, LiteLLM would replace the process's log handlers and exception hooks.
os.environ.pop("JSON_LOGS", None)

import litellm
from litellm.llms.custom_httpx.http_handler import AsyncHTTPHandler

litellm.disable_hf_tokenizer_download = True
litellm.suppress_debug_info = True
# LiteLLM would count the whole prompt on the event loop, for a cost estimate that nothing reads.
litellm.disable_token_counter = True
for _name in ("LiteLLM", "LiteLLM Router", "LiteLLM Proxy"):
    # LiteLLM's log lines quote requests and replies.
    logging.getLogger(_name).handlers.clear()
    logging.getLogger(_name).setLevel(logging.CRITICAL + 1)

log = get_logger("model")

_AZURE_API_VERSION = "2025-04-01-preview"
_PROPER_STOPS = (None, "STOP", "end_turn", "stop_sequence")
_BROKEN_OFF = (httpx.TransportError, openai.APIConnectionError, StopAsyncIteration)
_NO_CREDENTIALS = (NoCredentialsError, DefaultCredentialsError, RefreshError)


class LiteLlmClient:
    def __init__(self, endpoint: Endpoint, wait_seconds: float) -> None:
        self._endpoint = endpoint
        self._wait_seconds = wait_seconds
        # A redirect would send the conversation to a host that the operator never named.
        self._http: Any
        if endpoint.prefix == AZURE:
            self._http = openai.AsyncAzureOpenAI(
                azure_endpoint=str(endpoint.base_url),
                api_key=endpoint.api_key,
                api_version=endpoint.parameters.get("api_version", _AZURE_API_VERSION),
                http_client=openai.DefaultAsyncHttpxClient(follow_redirects=False),
                max_retries=0,
            )
        else:
            self._http = AsyncHTTPHandler(follow_redirects=False)

    async def aclose(self) -> None:
        await self._http.close()

    @asynccontextmanager
    async def reply_to(self, body: RequestBody) -> AsyncIterator[tuple[Arrivals, str | None]]:
        """The chunks, and no id for the generation. Leaving ends the reply."""
        stream = await self._send(body)
        async with aclosing(stream), aclosing(_translated_chunks(stream)) as arrivals:
            yield arrivals, None

    async def _send(self, body: RequestBody) -> Any:
        try:
            async with asyncio.timeout(self._wait_seconds):
                return await litellm.acompletion(
                    model=self._endpoint.name,
                    api_base=self._endpoint.base_url,
                    api_key=self._endpoint.api_key,
                    client=self._http,
                    stream=True,
                    num_retries=0,
                    # Our own timeout fires first. This one only overrides LiteLLM's default.
                    timeout=self._wait_seconds * 2,
                    **self._arguments(body),
                )
        except TimeoutError:
            failure = Failure.TIMEOUT.error()
        except Exception as error:  # noqa: BLE001 - it raises many kinds, and all may quote input
            failure = _failure(error, Failure.UNAVAILABLE)
        # Raised outside `except`, so that the error holds no link to the provider's exception.
        raise failure

    def _arguments(self, body: RequestBody) -> JsonObject:
        fields = body.options.parameters | body.tool_fields
        usual = {"messages": body.messages, "stream_options": {"include_usage": True}}
        if self._endpoint.prefix == AZURE:
            fields.pop("api_version", None)
            # If it saw the tools, LiteLLM might switch to the Responses API, which stores requests.
            return usual | {"extra_body": fields}
        return usual | fields


async def _translated_chunks(stream: Any) -> Arrivals:
    try:
        async for translated in stream:
            chunk = Chunk.model_validate(translated.model_dump(warnings=False))
            for choice in chunk.choices or ():
                # LiteLLM turns Gemini's failures, such as a malformed call, into "stop".
                native = (choice.provider_specific_fields or {}).get("native_finish_reason")
                if choice.finish_reason == "stop" and native not in _PROPER_STOPS:
                    choice.finish_reason = "error"
            yield (chunk,)
    except ValidationError:
        failure = Failure.BAD_STREAM.error()
    except Exception as error:  # noqa: BLE001 - it raises many kinds, and all may quote input
        failure = _failure(error, Failure.STREAM_CUT)
    else:
        return
    raise failure


def _failure(error: Exception, otherwise: Failure) -> ModelError:
    """Goes by the first cause: LiteLLM picks its own exception from words in the body."""
    log.warning("model request failed", cause=outline(error)[-1]["type"])
    causes = list(_causes(error))
    for cause in reversed(causes):
        if isinstance(cause, httpx.HTTPStatusError | openai.APIStatusError):
            status, headers = cause.response.status_code, cause.response.headers
            return from_status(status, headers.get("retry-after"), " ".join(map(_words, causes)))
        if isinstance(cause, _BROKEN_OFF):
            return otherwise.error()
        if isinstance(cause, _NO_CREDENTIALS):
            return Failure.AUTH.error()
    return otherwise.error()


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _words(error: BaseException) -> str:
    return str(getattr(error, "text", None) or getattr(error, "message", error))
