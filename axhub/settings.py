"""Settings, all from the environment."""

import json
import sys
from fnmatch import fnmatchcase
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    HttpUrl,
    IPvAnyNetwork,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from audit_log.config import RetentionConfig
from gateway.mcp.config import McpConfig
from gateway.registry.server_spec import API_VERSION
from hub_core.errors import StartupError
from hub_core.limits import Limits
from hub_core.manifest import ToolName
from hub_core.span_export import ENDPOINT_SETTING
from hub_core.tokens import HEALTH_KINDS
from orchestrator.model.config import (
    DEFAULT_CONTEXT_TOKENS,
    DEFAULT_FALLBACK,
    DEFAULT_MODEL,
    DEFAULT_OUTPUT_TOKENS,
    MIN_INPUT_TOKENS,
    OLLAMA_CONTEXT_TOKENS,
    OLLAMA_PREFIXES,
    ModelConfig,
)

ENV_PREFIX = "AXHUB_"
NO_FALLBACK = "none"
SYMPOZIUM_VERSION = "sympozium.ai/v1alpha1"

LogLevel = Annotated[
    Literal["DEBUG", "INFO", "WARNING", "ERROR"],
    BeforeValidator(lambda level: level.strip().upper()),
]


def split_commas(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value


def _words(value: Any) -> Any:
    return value.lower().replace(",", " ").split() if isinstance(value, str) else value


def _health_kinds(value: Any) -> Any:
    kinds = sorted({kind.upper() for kind in _words(value)})
    if not HEALTH_KINDS.issuperset(kinds):
        raise ValueError("takes only HEALTH and HOSPITAL; no model may read any other kind")
    return kinds


def _read_json(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise ValueError("must be a JSON object") from None


class Environment(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=ENV_PREFIX,
        env_ignore_empty=True,
        str_strip_whitespace=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
    )


class ChainConfig(BaseModel):
    """The settings of the on-chain registry. Reading them needs no chain library."""

    chain_deployment: Path | None = None
    chain_rpc_url: SecretStr | None = None
    chain_private_key: SecretStr | None = None
    chain_private_key_file: Path | None = None
    chain_read_seconds: PositiveFloat = 3
    chain_write_seconds: PositiveFloat = 60

    @property
    def wants_chain(self) -> bool:
        """Any one setting counts, so a half-configured hub fails instead of using its database."""
        key = self.chain_private_key or self.chain_private_key_file
        return bool(self.chain_deployment or self.chain_rpc_url or key)


class ClusterConfig(BaseModel):
    """The Kubernetes settings that the hub and the operator must agree on."""

    kubernetes_namespace: str | None = Field(None, pattern="^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$")
    kubernetes_allowed_hosts: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_words)] = ()
    kubernetes_sympozium: bool = False

    @property
    def server_versions(self) -> tuple[str, ...]:
        return (API_VERSION, SYMPOZIUM_VERSION) if self.kubernetes_sympozium else (API_VERSION,)

    def allows_host_of(self, url: str) -> bool:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)
        return any(
            fnmatchcase(f"{host}:{port}" if ":" in allowed else host, allowed)
            for allowed in self.kubernetes_allowed_hosts
        )


def require_kubernetes_extra() -> None:
    if not (find_spec("kopf") and find_spec("kr8s")):
        raise StartupError("Kubernetes support is not installed. Add the extra: axhub[kubernetes]")


class Settings(Environment, Limits, ChainConfig, McpConfig, RetentionConfig, ClusterConfig):
    log_level: LogLevel = "INFO"
    config: Path | None = None
    prompts_dir: Path | None = None
    reload_seconds: PositiveFloat = 1
    mcp_servers_dir: Path | None = None
    redis_url: SecretStr | None = None
    database_url: SecretStr | None = None
    oidc_client_secret: SecretStr | None = None
    metrics_key: Annotated[SecretStr, Field(min_length=32)] | None = None
    otlp_endpoint: HttpUrl | None = Field(None, validation_alias=ENDPOINT_SETTING)
    scan_processes: NonNegativeInt | None = None
    heartbeat_seconds: PositiveFloat = 5
    identity_tool: ToolName = "customer.info.self.search"
    trusted_proxies: Annotated[
        tuple[IPvAnyNetwork, ...], NoDecode, BeforeValidator(split_commas)
    ] = ()

    openrouter_api_key: SecretStr | None = Field(None, validation_alias="OPENROUTER_API_KEY")
    model: str | None = None
    fallback_model: str | None = None
    model_base_url: HttpUrl | None = None
    model_api_key: SecretStr | None = None
    model_providers: Annotated[tuple[str, ...], NoDecode, BeforeValidator(split_commas)] = ()
    model_may_read: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_health_kinds)] = ()
    model_timeout_seconds: PositiveFloat = 60
    model_thinking_seconds: PositiveFloat | None = None
    model_context_tokens: PositiveInt | None = None
    model_max_output_tokens: PositiveInt | None = None
    model_parameters: Annotated[dict[str, Any], NoDecode, BeforeValidator(_read_json)] = Field(
        default_factory=dict, repr=False
    )

    @model_validator(mode="after")
    def _names_a_usable_model(self) -> Self:
        if self.model_base_url and not (self.model or self.openrouter_api_key):
            raise ValueError("AXHUB_MODEL_BASE_URL needs AXHUB_MODEL")
        if self.fallback_model and self.fallback_model != NO_FALLBACK:
            prefix = self.llm.name.partition("/")[0] if self.llm else None
            if self.fallback_model.partition("/")[0] != prefix:
                raise ValueError("AXHUB_FALLBACK_MODEL must have the same prefix as AXHUB_MODEL")
        if self.llm and self.model_input_tokens < MIN_INPUT_TOKENS:
            raise ValueError(
                f"a context of {self._context_tokens} tokens, less {self._output_tokens} for the "
                f"reply, is too small: a request needs {MIN_INPUT_TOKENS}. Give the model a larger "
                "one and name it in AXHUB_MODEL_CONTEXT_TOKENS, or lower "
                "AXHUB_MODEL_MAX_OUTPUT_TOKENS"
            )
        own = {name: one for name, one in self.model_parameters.items() if "/" in name}
        is_misnamed = self.llm and own.keys() - {model.name for model in self.llms}
        if not all(isinstance(one, dict) for one in own.values()) or is_misnamed:
            raise ValueError(
                "AXHUB_MODEL_PARAMETERS: a key with a slash must be the name of the model or of "
                "its fallback, and hold an object"
            )
        return self

    def deployment_urls(self) -> tuple[str, str]:
        """The URLs of Redis and the database. A deployment must set both, and its YAML file."""
        if self.config and self.redis_url and self.database_url:
            return self.redis_url.get_secret_value(), self.database_url.get_secret_value()
        missing = (n for n in ("config", "redis_url", "database_url") if not getattr(self, n))
        raise StartupError("; ".join(f"{_setting(name)}: is not set" for name in missing))

    @property
    def llm(self) -> ModelConfig | None:
        """None means the keyword planner."""
        if not (self.model or self.openrouter_api_key):
            return None
        return self._model_config(self.model or DEFAULT_MODEL)

    @property
    def llms(self) -> list[ModelConfig]:
        """The model, and its fallback: the same server, key and privacy settings."""
        fallback = self.fallback_model or (NO_FALLBACK if self.model else DEFAULT_FALLBACK)
        if self.llm is None:
            return []
        if fallback in (NO_FALLBACK, self.llm.name):
            return [self.llm]
        return [self.llm, self._model_config(fallback)]

    @property
    def model_reads(self) -> str | None:
        """What an operator is told if the model gets some kinds whole."""
        if not (self.llm and self.model_may_read):
            return None
        return f"reads {' and '.join(self.model_may_read)} values whole (AXHUB_MODEL_MAY_READ)"

    @property
    def model_input_tokens(self) -> int:
        """What the context leaves for a request. The keyword planner has no context to outgrow."""
        return self._context_tokens - self._output_tokens if self.llm else sys.maxsize

    @property
    def _context_tokens(self) -> int:
        is_ollama = (self.model or "").partition("/")[0] in OLLAMA_PREFIXES
        usual = OLLAMA_CONTEXT_TOKENS if is_ollama else DEFAULT_CONTEXT_TOKENS
        return self.model_context_tokens or usual

    @property
    def _output_tokens(self) -> int:
        return self.model_max_output_tokens or min(DEFAULT_OUTPUT_TOKENS, self._context_tokens // 8)

    def _model_config(self, name: str) -> ModelConfig:
        key = self.openrouter_api_key if name.startswith("openrouter/") else self.model_api_key
        shared = {one: value for one, value in self.model_parameters.items() if "/" not in one}
        own = self.model_parameters.get(name)
        timeout = self.model_timeout_seconds
        return ModelConfig(
            name=name,
            api_key=key.get_secret_value().strip() if key else None,
            base_url=str(self.model_base_url).rstrip("/") if self.model_base_url else None,
            providers=self.model_providers,
            timeout_seconds=timeout,
            thinking_seconds=max(timeout, self.model_thinking_seconds or timeout * 5),
            max_output_tokens=self._output_tokens,
            parameters=shared | own if isinstance(own, dict) else shared,
        )


def _setting(field: str) -> str:
    """The environment variable of a field. An alias, in capitals, is that name already."""
    return field if field.isupper() else f"{ENV_PREFIX}{field}".upper()


E = TypeVar("E", bound=Environment)


def from_environment(kind: type[E]) -> E:
    try:
        return kind()
    except ValidationError as error:
        faults = []
        for detail in error.errors():
            reason = "is not set" if detail["type"] == "missing" else detail["msg"]
            names = [_setting(str(field)) for field in detail["loc"][:1]]
            faults.append(": ".join([*names, reason.removeprefix("Value error, ")]))
        raise StartupError("; ".join(faults)) from None
