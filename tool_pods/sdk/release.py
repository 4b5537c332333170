"""Restores a call's tokens: once, at the last moment, and for a client's use only."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from hub_core.wire import JsonObject
from tool_pods.sdk.errors import ToolError
from tool_pods.sdk.hub_client import grant_refused

Redeem = Callable[[], Awaitable[Mapping[str, str]]]


class Release:
    def __init__(
        self,
        arguments: JsonObject,
        tokens: re.Pattern[str],
        redeem: Redeem | None,
        check: Callable[[JsonObject], None],
    ) -> None:
        self._arguments = arguments
        self._tokens = tokens
        self._redeem = redeem
        self._check = check
        self._needed = set(tokens.findall(json.dumps(arguments)))
        self._lock = asyncio.Lock()
        self._outcome: Mapping[str, str] | ToolError | None = None

    @property
    def has_tokens(self) -> bool:
        return bool(self._needed)

    async def restore(self, document: Any) -> Any:
        """A copy with real values for the call's tokens, once the real arguments have passed."""
        async with self._lock:
            if self._outcome is None:
                try:
                    self._outcome = await self._values()
                except ToolError as error:
                    self._outcome = error
        if isinstance(self._outcome, ToolError):
            raise self._outcome
        return self._substitute(document, self._outcome)

    def restore_echoes(self, result: JsonObject) -> JsonObject:
        """A result may repeat an argument. Nothing is redeemed for that alone."""
        values = self._outcome if isinstance(self._outcome, Mapping) else {}
        return {key: self._substitute(child, values) for key, child in result.items()}

    async def _values(self) -> Mapping[str, str]:
        values = await self._redeem() if self._needed and self._redeem else {}
        if not self._needed <= values.keys():
            raise grant_refused()
        self._check(self._substitute(self._arguments, values))
        return values

    def _substitute(self, node: Any, values: Mapping[str, str]) -> Any:
        if isinstance(node, str):
            return self._tokens.sub(lambda token: values.get(token[0], token[0]), node)
        if isinstance(node, dict):
            return {key: self._substitute(child, values) for key, child in node.items()}
        if isinstance(node, list):
            return [self._substitute(child, values) for child in node]
        return node
