"""Where requests go and with which key, settled once at start-up."""

import os
import re
from dataclasses import dataclass, field

from pydantic import HttpUrl, ValidationError

from hub_core.errors import StartupError
from hub_core.wire import JsonObject
from orchestrator.model.config import ModelConfig

# LiteLLM takes a key from the environment whenever it is given none.
NO_KEY = "none"

_OPENROUTER = "openrouter"
_HOSTED_URLS = {_OPENROUTER: "https://openrouter.ai/api/v1", "openai": "https://api.openai.com/v1"}
_OLLAMA = ("ollama", "ollama_chat")
_PREFIXES = (*_HOSTED_URLS, "hosted_vllm", "litellm_proxy", "lm_studio", *_OLLAMA)


@dataclass(frozen=True, slots=True)
class Endpoint:
    route: str
    """The name that LiteLLM is called with."""
    base_url: str
    api_key: str = field(repr=False)
    extra_body: JsonObject


def resolve_endpoint(config: ModelConfig) -> Endpoint:
    prefix, _, model = config.name.partition("/")
    if prefix not in _PREFIXES or not model:
        raise StartupError(
            f"AXHUB_MODEL must be PREFIX/NAME, where PREFIX is one of {', '.join(_PREFIXES)}. "
            "For any other OpenAI-compatible server, use openai/NAME with AXHUB_MODEL_BASE_URL."
        )
    base_url, api_key = _base_url(prefix, config), _api_key(prefix, config)
    if prefix == _OPENROUTER:
        privacy: JsonObject = {"data_collection": "deny", "zdr": True, "require_parameters": True}
        if config.providers:
            privacy["only"] = list(config.providers)
        return Endpoint(config.name, base_url, api_key, {"provider": privacy})
    if config.providers:
        raise StartupError("A provider list applies only to an openrouter/ model.")
    # This route speaks plain OpenAI chat completions, and never switches to another API.
    return Endpoint(f"hosted_vllm/{model}", base_url, api_key, {})


def _base_url(prefix: str, config: ModelConfig) -> str:
    given = config.base_url or _HOSTED_URLS.get(prefix)
    if not given:
        raise StartupError(f"A {prefix}/ model needs AXHUB_MODEL_BASE_URL.")
    try:
        url = HttpUrl(given)
    except ValidationError:
        raise StartupError("AXHUB_MODEL_BASE_URL must be an http or https URL.") from None
    if url.username or url.password or url.query or url.fragment:
        raise StartupError("AXHUB_MODEL_BASE_URL must hold no credentials, query or fragment.")
    if prefix != _OPENROUTER and f".{url.host}".rstrip(".").endswith(".openrouter.ai"):
        raise StartupError(
            "For OpenRouter, AXHUB_MODEL must begin with openrouter/, "
            "so that every request carries the privacy settings."
        )
    base = str(url).rstrip("/").removesuffix("/chat/completions")
    return base.removesuffix("/v1") + "/v1" if prefix in _OLLAMA else base


def _api_key(prefix: str, config: ModelConfig) -> str:
    key = (config.api_key or "").strip()
    if prefix != _OPENROUTER and key == os.environ.get("OPENROUTER_API_KEY", "").strip():
        key = ""
    if not key and not config.base_url:
        wanted = "OPENROUTER_API_KEY" if prefix == _OPENROUTER else "an API key of its own"
        raise StartupError(f"An {prefix}/ model needs {wanted}, or AXHUB_MODEL_BASE_URL.")
    if not re.fullmatch("[!-~]*", key):
        raise StartupError("The model's API key holds a space or a character that is not ASCII.")
    return key or NO_KEY
