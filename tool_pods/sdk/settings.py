"""A pod's settings. Each is read from `AXHUB_` plus its name in capitals."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    SecretStr,
    ValidationError,
)

from hub_core.errors import StartupError, describe_invalid
from hub_core.span_export import ENDPOINT_SETTING


def _base_url(text: str) -> str:
    try:
        url = HttpUrl(text)
    except ValidationError:
        raise ValueError("must be an http:// or https:// address") from None
    if url.username or url.password or "?" in text or "#" in text:
        raise ValueError("must have no user name, query or fragment")
    return text.rstrip("/")


def _header_safe(key: SecretStr) -> SecretStr:
    if not re.fullmatch("[!-~]+", key.get_secret_value()):
        raise ValueError("must be printable ASCII with no spaces")
    return key


BaseUrl = Annotated[str, AfterValidator(_base_url)]
Key = Annotated[SecretStr, AfterValidator(_header_safe)]
LogLevel = Literal["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"]


class PodSettings(BaseModel):
    model_config = ConfigDict(
        alias_generator=lambda name: f"AXHUB_{name.upper()}",
        validate_by_name=True,
        frozen=True,
        hide_input_in_errors=True,
    )

    gateway_url: BaseUrl
    pod_key: Key
    """Proves this pod to the hub."""
    gateway_key: Key
    """Proves the gateway to this pod."""
    mci_url: BaseUrl | None = None
    mci_timeout_seconds: Annotated[float, Field(gt=0, le=300)] = 8
    eai_url: BaseUrl | None = None
    eai_timeout_seconds: Annotated[float, Field(gt=0, le=300)] = 8
    http_url: BaseUrl | None = None
    """The service that DIRECT tools reach through `call.http`."""
    http_key: Key | None = None
    http_timeout_seconds: Annotated[float, Field(gt=0, le=300)] = 8
    tool_url: BaseUrl | None = None
    otlp_endpoint: BaseUrl | None = Field(None, validation_alias=ENDPOINT_SETTING)
    pod_host: str = "127.0.0.1"
    pod_port: Annotated[int, Field(ge=0, le=65535)] | None = None
    log_level: Annotated[LogLevel, BeforeValidator(str.upper)] = "INFO"

    @classmethod
    def from_environment(cls, environment: Mapping[str, str]) -> "PodSettings":
        given = {name: value.strip() for name, value in environment.items() if value.strip()}
        try:
            return cls.model_validate(given, by_name=False)
        except ValidationError as error:
            raise StartupError(f"Bad setting: {describe_invalid(error)}.") from None

    @property
    def port_to_bind(self) -> int:
        if self.pod_port is not None:
            return self.pod_port
        return (HttpUrl(self.tool_url).port or 0) if self.tool_url else 0
