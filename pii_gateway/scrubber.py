"""Masks text that belongs to no conversation. Its values are kept nowhere."""

import asyncio
import os
from dataclasses import dataclass

from hub_core.errors import UnavailableError
from hub_core.logs import get_logger
from hub_core.masked import Masked
from pii_gateway.detection.detector import Detector
from pii_gateway.entries import Entries, Origin
from pii_gateway.keys import keyed_digest, token_suffix
from pii_gateway.masker import Masker

log = get_logger("scrubber")


@dataclass(frozen=True)
class Scrubber:
    detector: Detector

    async def scrub(self, text: str, *known: tuple[str, str]) -> Masked:
        """`known` are kinds and values to mask even where the detector would miss them."""
        key = os.urandom(32)

        def name_token(kind: str, value: str, _held: Entries) -> str:
            return f"{kind}_{token_suffix(keyed_digest(key, kind, value))}"

        def mask() -> Masked:
            masker = Masker(self.detector, name_token, {})
            for kind, value in known:
                masker.value(kind, value, Origin.USER)
            return masker.typed(text)

        try:
            return await asyncio.to_thread(mask)
        except Exception:
            log.exception("detection failed")
            raise UnavailableError("DETECTION_FAILED", "The text could not be scanned.") from None
