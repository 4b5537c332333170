"""What a use case is handed beside its input."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

from hub_core.pod_protocol import Actor
from tool_pods.sdk.errors import DeclarationError
from tool_pods.sdk.legacy_client import LegacyClient

_KOREA = ZoneInfo("Asia/Seoul")


class Call:
    def __init__(self, actor: Actor, now: datetime, mci: LegacyClient | None) -> None:
        self.actor = actor
        self.today: date = now.astimezone(_KOREA).date()
        """The date in Korea, wherever the pod runs."""
        self._mci = mci

    @property
    def mci(self) -> LegacyClient:
        if self._mci is None:
            raise DeclarationError("Only a tool whose group has routing='MCI' may call MCI.")
        return self._mci
