"""What a hub is built from."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from fastapi import APIRouter
from redis.asyncio import Redis

from axhub.config_file import ConfigFile
from axhub.hub_keys import HubKeys
from axhub.settings import Settings
from gateway.auth.authenticator import Authenticator
from gateway.auth.live import LiveConfig
from gateway.call.pipeline import Gateway
from gateway.upstream.pod_registry import Registry
from hub_core.stores.database import Database
from pii_gateway.detection.detector import Detector
from pii_gateway.vault.store import Vault
from ui.pages import Demo


@dataclass(frozen=True)
class LocalRun:
    """What only `axhub up` has."""

    pods: Collection[str]
    """The hub is not ready until these have registered."""
    demo: Demo
    routes: Callable[[Authenticator, Gateway, Registry, Vault], list[APIRouter]]


@dataclass(frozen=True)
class Parts:
    settings: Settings
    keys: HubKeys
    file: ConfigFile
    """As at start-up. Whatever can reload is read from `live`."""
    redis: Redis
    database: Database
    detector: Detector
    data_dir: Path
    local: LocalRun | None = None

    @cached_property
    def live(self) -> LiveConfig:
        return LiveConfig(self.file.config)
