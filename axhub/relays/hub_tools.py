"""The bridge's side towards the hub. It holds no session there, so a restart loses nothing."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar
from urllib.parse import quote

import aiohttp
from mcp import ClientSession, MCPError, types
from mcp_types.version import LATEST_MODERN_VERSION

from gateway.outside.http_dispatcher import HttpDispatcher, HttpStatusError
from gateway.outside.target import NoAnswerError, NotSentError
from hub_core.errors import StartupError
from hub_core.wire import JsonObject

Answer = types.CallToolResult | types.InputRequiredResult
T = TypeVar("T")

_PATIENCE_SECONDS = 15
_MAX_RESULT_BYTES = 4_000_000
_HUB = types.DiscoverResult(
    supported_versions=[LATEST_MODERN_VERSION], capabilities=types.ServerCapabilities()
)


class HubTools:
    def __init__(
        self, http: aiohttp.ClientSession, address: Callable[[], tuple[str, str]], category: str
    ) -> None:
        self._http = http
        self._address = address
        self._path = f"/mcp/custom/{quote(category, safe='')}" if category else "/mcp"
        self._conversation: str | None = None
        self._opening = asyncio.Lock()

    async def list(self) -> types.ListToolsResult:
        try:
            return await self._ask(lambda session: session.list_tools())
        except (NotSentError, NoAnswerError) as error:
            # Listing changes nothing, so no outcome is in doubt.
            lost = ("HUB_UNAVAILABLE", f"The hub's answer was lost: {error}.")
            fault = lost if isinstance(error, NoAnswerError) else _fault(error)
            raise MCPError(types.INTERNAL_ERROR, ": ".join(fault)) from None

    async def call(self, call: types.CallToolRequestParams) -> Answer:
        named = (call.meta or {}).get("conversationId")
        meta: Any = {"conversationId": named} if named else None

        async def send(session: ClientSession) -> Answer:
            return await session.call_tool(
                call.name,
                call.arguments,
                input_responses=call.input_responses,
                request_state=call.request_state,
                meta=meta,
                allow_input_required=True,
            )

        try:
            answer = await self._ask(send)
            code = (answer.meta or {}).get("error", {}).get("code")
            if code == "CONVERSATION_NOT_FOUND" and not named:
                # The hub has come back with other keys. It refused before it ran anything.
                self._conversation = None
                return await self._ask(send)
        except (NotSentError, NoAnswerError) as error:
            code, message = _fault(error)
            return types.CallToolResult(
                content=[types.TextContent(text=f"{code}: {message}")],
                is_error=True,
                _meta={"error": {"code": code, "message": message}},
            )
        return answer

    async def _ask(self, request: Callable[[ClientSession], Awaitable[T]]) -> T:
        """Waits for a hub that is restarting. What may have reached it is not sent again."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                return await self._ask_once(request)
            except NotSentError as error:
                if isinstance(error, HttpStatusError) or time.monotonic() > deadline:
                    raise
            await asyncio.sleep(0.25)

    async def _ask_once(self, request: Callable[[ClientSession], Awaitable[T]]) -> T:
        async with self._opening:
            conversation = self._conversation = self._conversation or await self._open()
        dispatcher = self._dispatcher({"conversation-id": conversation})
        session = ClientSession(
            dispatcher=dispatcher, elicitation_callback=_unasked, validate_tool_results=False
        )
        session.adopt(_HUB)
        return await request(session)

    async def _open(self) -> str:
        """A session's id is a conversation's, which outlasts the session."""
        dispatcher = self._dispatcher({})
        try:
            await ClientSession(dispatcher=dispatcher).initialize()
        except NoAnswerError as error:
            raise NotSentError(str(error)) from None
        await dispatcher.leave()
        if not dispatcher.session_id:
            raise HttpStatusError(200, None)
        return dispatcher.session_id

    def _dispatcher(self, headers: dict[str, str]) -> HttpDispatcher:
        try:
            # Read each time, since `axhub up` may come back on another port.
            url, key = self._address()
        except StartupError:
            raise NotSentError("its address cannot be read") from None
        url = url.strip().rstrip("/") + self._path
        return HttpDispatcher(self._http, url, key, _MAX_RESULT_BYTES, headers)


async def _unasked(*_: Any, **_named: Any) -> types.ElicitResult:
    """Only declares that we show forms: the hub's questions come as results."""
    return types.ElicitResult(action="cancel")


def _fault(error: NotSentError | NoAnswerError) -> tuple[str, str]:
    if isinstance(error, HttpStatusError):
        said: JsonObject = error.error or {}
        if isinstance(said.get("code"), str):
            return said["code"], str(said.get("message"))
        return "HUB_UNAVAILABLE", f"The answer, HTTP {error.status}, is not an AX Hub's."
    if isinstance(error, NotSentError):
        return "HUB_UNAVAILABLE", f"Nothing was sent to the hub: {error}."
    return "OUTCOME_UNKNOWN", f"The hub may have acted, so check before trying again: {error}."
