"""Which LLM to use. Importing this module does not import LiteLLM."""

from dataclasses import dataclass, field

DEFAULT_MODEL = "openrouter/anthropic/claude-sonnet-5"
DEFAULT_FALLBACK = "openrouter/openai/gpt-5.6-terra"


@dataclass(frozen=True, slots=True)
class ModelConfig:
    name: str
    """A LiteLLM name, such as `hosted_vllm/my-model`."""
    api_key: str | None = field(default=None, repr=False)
    base_url: str | None = None
    providers: tuple[str, ...] = ()
    """The only providers that OpenRouter may route to. Empty allows any that keeps no data."""
    timeout_seconds: float = 60
    """How long the model may go without producing anything."""
    max_attempts: int = 3
