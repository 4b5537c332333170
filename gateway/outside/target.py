"""How to reach one outside server, as a folder of files or a cluster tells it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from gateway.outside.spec import ServerSpec


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...] = field(repr=False)
    env: Mapping[str, str] = field(repr=False)
    """All that it gets, besides PATH, HOME and the like."""
    folder: Path | None = None


@dataclass(frozen=True)
class Target:
    """With a `url` it speaks HTTP, else stdio. With a `command`, we run it."""

    name: str
    spec: ServerSpec
    url: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    command: Command | None = None


@dataclass(frozen=True)
class Unusable:
    name: str
    reason: str


class Source(Protocol):
    async def servers(self) -> Sequence[Target | Unusable]:
        """Asked every few seconds. It raises nothing: a fault is an `Unusable`."""


class NotSentError(Exception):
    """The server has not acted on the request. The message is ours."""


class NoAnswerError(Exception):
    """The server may have acted on the request. The message is ours."""

    def __init__(self, message: str, code: str = "TOOL_FAILED") -> None:
        super().__init__(message)
        self.code = code


class ServerRefusedError(Exception):
    """The server's own JSON-RPC error, whose message may quote a value."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(code)
        self.code = code
        self.message = message
