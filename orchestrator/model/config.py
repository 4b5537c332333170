"""Which LLM to use, where its requests go, and with which key and parameters."""

import os
import re
from dataclasses import dataclass, field

from pydantic import HttpUrl, ValidationError

from hub_core.errors import StartupError
from hub_core.wire import JsonObject

DEFAULT_MODEL = "openrouter/anthropic/claude-sonnet-5"
DEFAULT_FALLBACK = "openrouter/openai/gpt-5.6-terra"
DEFAULT_CONTEXT_TOKENS = 200_000
DEFAULT_OUTPUT_TOKENS = 8192
MIN_INPUT_TOKENS = 3400
"""Room for the longest system prompt, one tool, a question and a small result."""

OLLAMA_PREFIXES = ("ollama", "ollama_chat")
OLLAMA_CONTEXT_TOKENS = 4096
"""Ollama's own default. It cuts a longer prompt without an error."""


@dataclass(frozen=True, slots=True)
class ModelConfig:
    name: str
    """A LiteLLM name, such as `hosted_vllm/my-model`."""
    api_key: str | None = field(default=None, repr=False)
    base_url: str | None = None
    providers: tuple[str, ...] = ()
    """The only providers that OpenRouter may route to. Empty allows any that keeps no data."""
    timeout_seconds: float = 60
    """How long the provider may send nothing at all."""
    thinking_seconds: float = 300
    """How long the model may write nothing, while the provider keeps the reply alive."""
    max_output_tokens: int = DEFAULT_OUTPUT_TOKENS
    parameters: JsonObject = field(default_factory=dict, repr=False)
    """The operator's additions to every request. A null removes one of ours."""
    max_attempts: int = 3


# LiteLLM takes a key from the environment whenever it is given none.
NO_KEY = "none"
AZURE, BEDROCK, OPENROUTER = "azure", "bedrock", "openrouter"
CAPS = ("max_tokens", "max_completion_tokens")

_VERTEX = "vertex_ai"
_OPENAI_FORMAT = (
    *(OPENROUTER, "openai", "hosted_vllm", "litellm_proxy", "lm_studio"),
    *OLLAMA_PREFIXES,
)
_VENDORS = (AZURE, BEDROCK, _VERTEX, "anthropic", "gemini")
_HOSTED_URLS = {
    OPENROUTER: "https://openrouter.ai/api/v1",
    "openai": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com",
    "gemini": "https://generativelanguage.googleapis.com/v1beta",
}
# These clouds have an address for each region, and credentials of their own. For each: the
# parameter that names the region, and the variables that may name it instead.
_REGIONS = {
    BEDROCK: ("aws_region_name", ("AWS_REGION_NAME", "AWS_REGION", "AWS_DEFAULT_REGION")),
    _VERTEX: ("vertex_location", ("VERTEXAI_LOCATION", "VERTEX_LOCATION")),
}
# An operator may not set these parameters, which could change what is sent, where it goes, or the
# privacy settings.
_RESERVED = frozenset(
    {"model", "models", "fallbacks", "messages", "tools", "tool_choice", "n", "stream"}
    | {"provider", "plugins", "extra_body", "api_base", "base_url", "api_key", "client"}
    | {"custom_llm_provider", "timeout", "num_retries", "functions", "transforms", "store"}
    | {"aws_bedrock_runtime_endpoint", "azure_endpoint", "web_search_options", "preset"}
)
_OPENAI_REASONER = re.compile(r"(?:^|/)(?:gpt-[5-9]|o[1-9]\b)")
_TOOLS_ONLY_WITHOUT_REASONING = re.compile(r"(?:^|/)gpt-5[.-][6-9]\b")


@dataclass(frozen=True, slots=True)
class Endpoint:
    prefix: str
    name: str
    """With its prefix."""
    base_url: str | None
    api_key: str | None = field(repr=False)
    parameters: JsonObject = field(repr=False)
    decided: frozenset[str]
    """The parameters that the hub or the operator has set or removed. A client cannot."""

    @property
    def is_openai_reasoner(self) -> bool:
        return bool(_OPENAI_REASONER.search(self.name))

    @property
    def cap_name(self) -> str:
        return _cap_name(self.prefix, self.name)

    @property
    def speaks_openai(self) -> bool:
        """If not, LiteLLM translates to and from the vendor's own format."""
        return self.prefix in _OPENAI_FORMAT

    @property
    def needs_cache_marks(self) -> bool:
        """Claude caches only up to a `cache_control` mark. Others find a shared prefix alone."""
        return self.prefix == "anthropic" or "claude" in self.name.lower()

    @property
    def needs_call_signatures(self) -> bool:
        """Gemini's OpenAI-compatible endpoint. OpenRouter and LiteLLM fill in missing ones."""
        return self.prefix == "openai" and "gemini" in self.name.lower()


def resolve_endpoint(config: ModelConfig) -> Endpoint:
    prefix, _, model = config.name.partition("/")
    if prefix not in (*_OPENAI_FORMAT, *_VENDORS) or not model:
        raise StartupError(
            "AXHUB_MODEL must be PREFIX/NAME, where PREFIX is one of "
            f"{', '.join((*_OPENAI_FORMAT, *_VENDORS))}. "
            "For any other OpenAI-compatible server, use openai/NAME with AXHUB_MODEL_BASE_URL."
        )
    if config.providers and prefix != OPENROUTER:
        raise StartupError("A provider list applies only to an openrouter/ model.")
    base_url, api_key = _base_url(prefix, config), _api_key(prefix, config)
    parameters = _parameters(prefix, model, config)
    decided = frozenset(parameters | config.parameters)
    return Endpoint(prefix, config.name, base_url, api_key, parameters, decided)


def _cap_name(prefix: str, model: str) -> str:
    # This holds through OpenRouter too, where only Azure serves these models without keeping data.
    is_openai = prefix == AZURE or _OPENAI_REASONER.search(model)
    return "max_completion_tokens" if is_openai else "max_tokens"


def _parameters(prefix: str, model: str, config: ModelConfig) -> JsonObject:
    if reserved := sorted(_RESERVED & config.parameters.keys()):
        raise StartupError(f"AXHUB_MODEL_PARAMETERS may not set {', '.join(reserved)}.")
    ours: JsonObject = {_cap_name(prefix, model): config.max_output_tokens}
    if any(map(config.parameters.get, CAPS)):
        # The operator has set a cap, and providers refuse a request that names two.
        ours = {}
    if prefix != OPENROUTER and _TOOLS_ONLY_WITHOUT_REASONING.search(model):
        ours["reasoning_effort"] = "none"
    if prefix == OPENROUTER:
        ours["provider"] = {"data_collection": "deny", "zdr": True, "require_parameters": True}
        if config.providers:
            ours["provider"]["only"] = list(config.providers)
    if prefix in _REGIONS:
        ours |= _region(prefix, config)
    return {name: value for name, value in (ours | config.parameters).items() if value is not None}


def _region(prefix: str, config: ModelConfig) -> JsonObject:
    parameter, variables = _REGIONS[prefix]
    named = (config.parameters.get(parameter), *map(os.environ.get, variables))
    region = next(filter(None, named), None)
    if not (region or config.base_url):
        # Given no region, LiteLLM would pick one in the United States.
        raise StartupError(f"A {prefix}/ model needs its region in {variables[0]}.")
    return {parameter: region}


def _base_url(prefix: str, config: ModelConfig) -> str | None:
    given = config.base_url or _HOSTED_URLS.get(prefix)
    if not given:
        if prefix in _REGIONS:
            return None
        raise StartupError(f"A {prefix}/ model needs AXHUB_MODEL_BASE_URL.")
    try:
        url = HttpUrl(given)
    except ValidationError:
        raise StartupError("AXHUB_MODEL_BASE_URL must be an http or https URL.") from None
    if url.username or url.password or url.query or url.fragment:
        raise StartupError("AXHUB_MODEL_BASE_URL must hold no credentials, query or fragment.")
    if prefix != OPENROUTER and f".{url.host}".rstrip(".").endswith(".openrouter.ai"):
        raise StartupError(
            "For OpenRouter, AXHUB_MODEL must begin with openrouter/, "
            "so that every request carries the privacy settings."
        )
    base = str(url).rstrip("/").removesuffix("/chat/completions")
    if prefix in OLLAMA_PREFIXES:
        return base.removesuffix("/v1") + "/v1"
    if prefix == AZURE:
        # The portal shows the resource's address with any of these endings.
        return re.sub("/openai(?:/v1|/deployments/[^/]+)?$", "", base)
    return base.removesuffix("/v1") if prefix == "anthropic" else base


def _api_key(prefix: str, config: ModelConfig) -> str | None:
    key = (config.api_key or "").strip()
    if prefix != OPENROUTER and key == os.environ.get("OPENROUTER_API_KEY", "").strip():
        key = ""
    if not re.fullmatch("[!-~]*", key):
        raise StartupError("The model's API key holds a space or a character that is not ASCII.")
    if prefix in _REGIONS:
        return key or None
    if not key and not config.base_url:
        wanted = "OPENROUTER_API_KEY" if prefix == OPENROUTER else "AXHUB_MODEL_API_KEY"
        raise StartupError(f"This {prefix}/ model needs {wanted}, or AXHUB_MODEL_BASE_URL.")
    return key or NO_KEY
