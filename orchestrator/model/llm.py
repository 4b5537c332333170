"""An LLM: builds the request, reads the reply, and tries again where that is safe."""

from collections.abc import AsyncGenerator, Collection
from contextlib import AbstractAsyncContextManager, aclosing
from typing import Protocol

import stamina

from orchestrator.model.config import Endpoint, ModelConfig, resolve_endpoint
from orchestrator.model.failures import Failure, retry_wait
from orchestrator.model.interface import ModelError, ModelRequest, StreamItem
from orchestrator.model.openai_client import OpenAiClient
from orchestrator.model.option_fields import OptionFields
from orchestrator.model.reply import ReplyBuilder, call_ids
from orchestrator.model.request_body import RequestBody
from orchestrator.model.response_stream import Arrivals, read_reply


class _Client(Protocol):
    def reply_to(
        self, body: RequestBody
    ) -> AbstractAsyncContextManager[tuple[Arrivals, str | None]]: ...

    async def aclose(self) -> None: ...


def _client_for(endpoint: Endpoint, wait_seconds: float) -> _Client:
    if endpoint.speaks_openai:
        return OpenAiClient(endpoint, wait_seconds)
    # LiteLLM takes seconds and 200 MB to import, which only a hub that needs it should pay.
    from orchestrator.model.litellm_client import LiteLlmClient

    return LiteLlmClient(endpoint, wait_seconds)


class Llm:
    is_llm = True

    def __init__(self, config: ModelConfig) -> None:
        self._config = config
        self._endpoint = resolve_endpoint(config)
        # LiteLLM hides a vendor's keep-alives, so there any silence may be thinking.
        sees_keep_alives = self._endpoint.speaks_openai
        self._silence = config.timeout_seconds if sees_keep_alives else config.thinking_seconds
        self._client = _client_for(self._endpoint, self._silence)

    @property
    def label(self) -> str:
        return self._config.name

    async def stream(self, request: ModelRequest) -> AsyncGenerator[StreamItem, None]:
        """A request that is refused is repeated with fewer of the client's options."""
        refused: set[str] = set()
        while True:
            try:
                async with aclosing(self._stream(request, refused)) as items:
                    async for item in items:
                        yield item
            except ModelError as error:
                suspects = OptionFields(request, self._endpoint, refused).suspects(error)
                if error.is_after_first_token or not suspects:
                    raise
                refused |= suspects
            else:
                return

    async def _stream(
        self, request: ModelRequest, refused: Collection[str]
    ) -> AsyncGenerator[StreamItem, None]:
        body = RequestBody(request, self._endpoint, with_thinking=True, refused=refused)
        reply = ReplyBuilder(None)

        def may_retry(error: BaseException) -> bool | float:
            nonlocal body
            if not isinstance(error, ModelError):
                return False
            if reply.produced:
                error.is_after_first_token = True
                return False
            if Failure.BAD_HISTORY.is_code_of(error) and body.has_thinking:
                # Retry without earlier thinking: one block that the provider no longer accepts
                # would fail every later turn.
                body = RequestBody(request, self._endpoint, with_thinking=False, refused=refused)
                return True
            return retry_wait(error)

        async for attempt in stamina.retry_context(
            on=may_retry,
            attempts=self._config.max_attempts,
            timeout=None,
            wait_initial=0.2,
            wait_jitter=0.2,
        ):
            with attempt:
                async with self._client.reply_to(body) as (arrivals, generation_id):
                    reply = ReplyBuilder(generation_id, request.options)
                    items = read_reply(
                        arrivals,
                        reply,
                        silence_seconds=self._silence,
                        thinking_seconds=self._config.thinking_seconds,
                    )
                    async with aclosing(items):
                        async for item in items:
                            yield item
                finished = reply.finish(call_ids(request.messages))
        yield body.answered(finished)

    async def aclose(self) -> None:
        await self._client.aclose()
