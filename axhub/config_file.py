"""The operator's YAML file, named by `AXHUB_CONFIG`."""

from pathlib import Path

import yaml
from pydantic import ValidationError

from gateway.config import GatewayConfig
from hub_core.errors import StartupError, describe_invalid


class HubConfig(GatewayConfig):
    pass


def load_config(path: Path | None) -> HubConfig:
    if path is None:
        return HubConfig()
    try:
        return HubConfig.model_validate(yaml.safe_load(path.read_bytes()) or {})
    except OSError as error:
        raise StartupError(f"{path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise StartupError(f"{path}{line}: this is not valid YAML") from None
    except (yaml.YAMLError, UnicodeError):
        raise StartupError(f"{path}: save this file as UTF-8 text") from None
    except ValidationError as error:
        raise StartupError(f"{path}: {describe_invalid(error)}") from None
