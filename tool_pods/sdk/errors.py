"""A `ToolError` goes to the model; a `DeclarationError` goes to the pod's author."""

from dataclasses import dataclass

from hub_core.errors import StartupError
from hub_core.pod_protocol import PodFailure


class DeclarationError(StartupError):
    """A pod, tool or DTO is declared wrongly."""


class ToolError(Exception):
    """Ends a call. Word the message so that the model knows what to do or ask next."""

    def __init__(
        self, code: str, message: str, *, retryable: bool = False, outcome_unknown: bool = False
    ) -> None:
        super().__init__(code)
        self.failure = PodFailure(
            code=code, message=message, retryable=retryable, outcome_unknown=outcome_unknown
        )


@dataclass(frozen=True, slots=True)
class LegacyCode:
    """What one of a legacy system's result codes means to the model."""

    code: str
    message: str
    retryable: bool = False

    def error(self) -> ToolError:
        return ToolError(self.code, self.message, retryable=self.retryable)


def tool_failed() -> ToolError:
    return ToolError("TOOL_FAILED", "The tool failed because of a fault of its own. Tell the user.")
