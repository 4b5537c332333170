"""An LLM through LiteLLM. No other module imports it.

LiteLLM builds and sends the request. The reply is read from the HTTP response beneath its stream,
which is not a public interface: the version is pinned, and tests guard it. The public stream turns
`finish_reason: "error"` into `"stop"`, and takes many times the CPU.
"""

import asyncio
import logging
import os
from collections.abc import AsyncGenerator
from contextlib import aclosing

import httpx
import stamina

from hub_core.logs import get_logger, outline
from orchestrator.model.config import ModelConfig
from orchestrator.model.endpoint import resolve_endpoint
from orchestrator.model.failures import Failure, from_status, retry_wait
from orchestrator.model.interface import ModelError, ModelRequest, Reply, TextDelta
from orchestrator.model.reply_builder import ReplyBuilder
from orchestrator.model.request_body import request_body
from orchestrator.model.response_stream import read_text
from orchestrator.model.tool_calls import call_ids

# Read while LiteLLM is imported. Without them it loads `.env` and downloads files.
os.environ.update(
    LITELLM_MODE="PRODUCTION",
    LITELLM_LOCAL_MODEL_COST_MAP="True",
    LITELLM_OFFLINE_MODE="true",
    LITELLM_LOG="CRITICAL",
)
# With this one it would replace the process's log handlers and exception hooks.
os.environ.pop("JSON_LOGS", None)

import litellm
from litellm.llms.custom_httpx.http_handler import AsyncHTTPHandler

litellm.disable_hf_tokenizer_download = True
litellm.suppress_debug_info = True
# It would count the whole prompt on the event loop, for a cost estimate that nothing reads.
litellm.disable_token_counter = True
# This prices the reply before its first token, for the stream that we do not read.
vars(litellm.utils)["update_response_metadata"] = lambda **_: None
for _name in ("LiteLLM", "LiteLLM Router", "LiteLLM Proxy"):
    # Its lines quote requests and replies.
    logging.getLogger(_name).handlers.clear()
    logging.getLogger(_name).setLevel(logging.CRITICAL + 1)

log = get_logger("model")


class LiteLlmModel:
    is_llm = True

    def __init__(self, config: ModelConfig) -> None:
        self._config = config
        self._endpoint = resolve_endpoint(config)
        # A redirect would send the conversation to a host that the operator never named.
        self._client = AsyncHTTPHandler(follow_redirects=False)

    @property
    def label(self) -> str:
        return self._config.name

    async def stream(self, request: ModelRequest) -> AsyncGenerator[TextDelta | Reply, None]:
        reply = ReplyBuilder(None)

        def before_first_token(error: BaseException) -> bool | float:
            if reply.produced and isinstance(error, ModelError):
                error.is_after_first_token = True
            return not reply.produced and retry_wait(error)

        async for attempt in stamina.retry_context(
            on=before_first_token,
            attempts=self._config.max_attempts,
            timeout=None,
            wait_initial=0.2,
            wait_jitter=0.2,
        ):
            with attempt:
                async with aclosing(await self._send(request)) as response:
                    reply = ReplyBuilder(response.headers.get("x-generation-id"))
                    texts = read_text(response.aiter_bytes(), reply, self._config.timeout_seconds)
                    async with aclosing(texts):
                        async for text in texts:
                            yield TextDelta(text)
                finished = reply.finish(call_ids(request.messages))
        yield finished

    async def aclose(self) -> None:
        await self._client.close()  # type: ignore[no-untyped-call]

    async def _send(self, request: ModelRequest) -> httpx.Response:
        body = request_body(request)
        # As part of the extra body, the tools are spared LiteLLM's copying and rewriting.
        extra_body = self._endpoint.extra_body | {k: body[k] for k in body if k != "messages"}
        try:
            async with asyncio.timeout(self._config.timeout_seconds):
                stream = await litellm.acompletion(
                    model=self._endpoint.route,
                    api_base=self._endpoint.base_url,
                    api_key=self._endpoint.api_key,
                    extra_body=extra_body,
                    client=self._client,
                    stream=True,
                    stream_options={"include_usage": True},
                    num_retries=0,
                    # Ours comes first. This only keeps LiteLLM's default from cutting in.
                    timeout=self._config.timeout_seconds * 2,
                    messages=body["messages"],
                )
        except TimeoutError:
            failure = Failure.TIMEOUT.error()
        except Exception as error:  # noqa: BLE001 - it raises many kinds, and all may quote input
            log.warning("model request failed", cause=outline(error)[-1]["type"])
            failure = _failure(error)
        else:
            response: httpx.Response = stream.completion_stream.http_response
            return response
        # Raised out here, so that it holds no link to the provider's exception.
        raise failure


def _failure(error: Exception) -> ModelError:
    """Goes by the HTTP response itself: LiteLLM picks its exception from words in the body."""
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, httpx.HTTPStatusError):
            response = cause.response
            return from_status(response.status_code, response.headers.get("retry-after"))
        cause = cause.__cause__ or cause.__context__
    return Failure.UNAVAILABLE.error()
