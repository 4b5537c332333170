"""What a use case is handed beside its input."""

from collections.abc import Mapping
from datetime import date, datetime
from zoneinfo import ZoneInfo

from hub_core.manifest import RoutingType
from hub_core.pod_protocol import Actor
from tool_pods.sdk.errors import DeclarationError
from tool_pods.sdk.legacy_client import LegacyClient

_KOREA = ZoneInfo("Asia/Seoul")


class Call:
    def __init__(
        self, actor: Actor, now: datetime, clients: Mapping[RoutingType, LegacyClient]
    ) -> None:
        self.actor = actor
        self.today: date = now.astimezone(_KOREA).date()
        """The date in Korea, wherever the pod runs."""
        self._clients = clients

    @property
    def mci(self) -> LegacyClient:
        return self._client("MCI")

    @property
    def eai(self) -> LegacyClient:
        return self._client("EAI")

    def _client(self, bus: RoutingType) -> LegacyClient:
        if bus not in self._clients:
            raise DeclarationError(f"Only a tool whose group has routing='{bus}' may call {bus}.")
        return self._clients[bus]
