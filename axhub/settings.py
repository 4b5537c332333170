"""Settings, all from the environment."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    BeforeValidator,
    Field,
    HttpUrl,
    IPvAnyNetwork,
    PositiveFloat,
    SecretStr,
    ValidationError,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from audit_log.config import RetentionConfig
from axhub.chain_config import ChainConfig
from axhub.kubernetes.config import ClusterConfig
from gateway.mcp.config import McpConfig
from hub_core.errors import StartupError
from hub_core.limits import Limits
from hub_core.span_export import ENDPOINT_SETTING
from orchestrator.model.config import DEFAULT_FALLBACK, DEFAULT_MODEL, ModelConfig

ENV_PREFIX = "AXHUB_"
NO_FALLBACK = "none"

LogLevel = Annotated[
    Literal["DEBUG", "INFO", "WARNING", "ERROR"],
    BeforeValidator(lambda level: level.strip().upper()),
]


def split_commas(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value


class Environment(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=ENV_PREFIX,
        env_ignore_empty=True,
        str_strip_whitespace=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
    )


class Settings(Environment, Limits, ChainConfig, McpConfig, RetentionConfig, ClusterConfig):
    log_level: LogLevel = "INFO"
    config: Path | None = None
    mcp_servers_dir: Path | None = None
    redis_url: SecretStr | None = None
    database_url: SecretStr | None = None
    oidc_client_secret: SecretStr | None = None
    metrics_key: Annotated[SecretStr, Field(min_length=32)] | None = None
    otlp_endpoint: HttpUrl | None = Field(None, validation_alias=ENDPOINT_SETTING)
    heartbeat_seconds: PositiveFloat = 5
    trusted_proxies: Annotated[
        tuple[IPvAnyNetwork, ...], NoDecode, BeforeValidator(split_commas)
    ] = ()

    openrouter_api_key: SecretStr | None = Field(None, validation_alias="OPENROUTER_API_KEY")
    model: str | None = None
    fallback_model: str | None = None
    model_base_url: HttpUrl | None = None
    model_api_key: SecretStr | None = None
    model_providers: Annotated[tuple[str, ...], NoDecode, BeforeValidator(split_commas)] = ()
    model_timeout_seconds: PositiveFloat = 60

    @model_validator(mode="after")
    def _names_a_usable_model(self) -> Self:
        if self.model_base_url and not (self.model or self.openrouter_api_key):
            raise ValueError("AXHUB_MODEL_BASE_URL needs AXHUB_MODEL")
        if self.fallback_model and self.fallback_model != NO_FALLBACK:
            prefix = self.llm.name.partition("/")[0] if self.llm else None
            if self.fallback_model.partition("/")[0] != prefix:
                raise ValueError("AXHUB_FALLBACK_MODEL must have the same prefix as AXHUB_MODEL")
        return self

    def deployment_urls(self) -> tuple[str, str]:
        """Those of Redis and the database. A deployment must name both, and its YAML file."""
        if self.config and self.redis_url and self.database_url:
            return self.redis_url.get_secret_value(), self.database_url.get_secret_value()
        missing = (n for n in ("config", "redis_url", "database_url") if not getattr(self, n))
        raise StartupError("; ".join(f"{_setting(name)}: is not set" for name in missing))

    @property
    def llm(self) -> ModelConfig | None:
        """None means the keyword planner."""
        if not (self.model or self.openrouter_api_key):
            return None
        name = self.model or DEFAULT_MODEL
        key = self.openrouter_api_key if name.startswith("openrouter/") else self.model_api_key
        return ModelConfig(
            name=name,
            api_key=key.get_secret_value().strip() if key else None,
            base_url=str(self.model_base_url).rstrip("/") if self.model_base_url else None,
            providers=self.model_providers,
            timeout_seconds=self.model_timeout_seconds,
        )

    @property
    def llms(self) -> list[ModelConfig]:
        """The model, and its fallback: the same server, key and privacy settings."""
        fallback = self.fallback_model or (NO_FALLBACK if self.model else DEFAULT_FALLBACK)
        if self.llm is None:
            return []
        if fallback in (NO_FALLBACK, self.llm.name):
            return [self.llm]
        return [self.llm, replace(self.llm, name=fallback)]


def _setting(field: str) -> str:
    """One with a name of its own is reported under it."""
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
