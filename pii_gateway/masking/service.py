"""Where all text enters the hub: raw text in, masked text out, and its values into the vault."""

import asyncio
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Generic, TypeVar

from hub_core.errors import BadRequestError, UnavailableError
from hub_core.limits import Limits
from hub_core.logs import get_logger
from hub_core.masked import Masked
from hub_core.tokens import Kind
from pii_gateway.detection.detector import Detector
from pii_gateway.detection.values import canonical
from pii_gateway.masking.display import display_mask, is_shown_whole
from pii_gateway.masking.masker import ConversationMasker
from pii_gateway.masking.redactor import ValueRedactor
from pii_gateway.masking.scheduler import Scheduler
from pii_gateway.vault.contents import Contents
from pii_gateway.vault.entries import Entries, Origin, Scope
from pii_gateway.vault.keys import keyed_digest, token_suffix
from pii_gateway.vault.store import Vault, too_many_values

T = TypeVar("T")
log = get_logger("masking")

# Indexing a value takes about as long as scanning this many characters.
_CHARS_PER_VALUE = 2
# A run that brings more values than this indexes them, so that the next one need not.
_FEW_VALUES = 50


@dataclass(frozen=True)
class MaskingResult(Generic[T]):
    output: T
    held: Entries = field(repr=False)
    """Every value of the conversation, these included."""


def display_masks(entries: Entries) -> dict[str, str]:
    return {token: display_mask(entry.kind, entry.value) for token, entry in entries.items()}


def own_masks(entries: Entries) -> dict[str, str]:
    """For the person whose conversation it is. They see health details whole."""
    whole = {
        t: entry.value for t, entry in entries.items() if is_shown_whole(entry.kind, entry.value)
    }
    return display_masks(entries) | whole


class MaskingService:
    def __init__(
        self, detector: Detector, vault: Vault, limits: Limits, scheduler: Scheduler
    ) -> None:
        self.grammar = detector.grammar
        self.detector = detector
        self._vault = vault
        self._max_values = limits.max_values_per_conversation
        self._scheduler = scheduler

    async def run(
        self,
        scope: Scope,
        work: Callable[[ConversationMasker], T],
        *,
        size: int | None = None,
        is_trial: bool = False,
        is_empty: bool = False,
    ) -> MaskingResult[T]:
        """Runs `work` through the scheduler. Its output comes only once its values are stored.

        `size` is how many characters the work reads, if that is known. A trial stores nothing.
        `is_empty` says that the conversation holds nothing yet, and that nobody has been told its
        id, so that there is nothing to load.
        """
        if is_empty:
            seen, words = Contents(), self._vault.selected(scope, ())
        else:
            seen, words = await self._vault.load_with_words(scope)
        selected = tuple(words.words.values())
        name_token = partial(self._vault.token_for, scope)

        def mask(detector: Detector) -> tuple[T, ConversationMasker]:
            masker = ConversationMasker(detector, name_token, seen.held, words)
            return work(masker), masker

        if size is not None:
            size += seen.held.unindexed * _CHARS_PER_VALUE
        output, masker = await self._scheduled(scope, mask, size)
        if len(masker.held) > self._max_values:
            raise too_many_values(self._max_values)
        if masker.arrived and not is_trial:
            stored = await self._vault.store(scope, masker.arrived.values(), seen, selected)
            if len(masker.arrived) > _FEW_VALUES and stored.held.unindexed:
                size = stored.held.unindexed * _CHARS_PER_VALUE
                await self._scheduled(scope, lambda one: stored.held.known(one.index), size)
        return MaskingResult(output, masker.held)

    async def _scheduled(self, scope: Scope, work: Callable[[Detector], T], size: int | None) -> T:
        try:
            return await self._scheduler.run(scope.principal, work, size)
        except Exception:
            log.exception("detection failed")
            raise UnavailableError("DETECTION_FAILED", "The text could not be scanned.") from None

    def close(self) -> None:
        self._scheduler.close()


@dataclass(frozen=True)
class VaultlessMasker:
    """Masks text outside any conversation. It stores nothing, so no token can be restored."""

    detector: Detector
    scheduler: Scheduler | None = None

    async def mask(self, text: str, *known: tuple[str, str]) -> Masked:
        """`known` are kinds and values to mask even where the detector would miss them."""
        key = os.urandom(32)

        def name_token(kind: str, value: str, _held: Entries) -> str:
            return f"{kind}_{token_suffix(keyed_digest(key, kind, value))}"

        def mask(detector: Detector) -> Masked:
            masker = ConversationMasker(detector, name_token, {})
            for kind, value in known:
                masker.value(kind, value, Origin.USER)
            return masker.typed(text)

        try:
            if self.scheduler:
                # Reviewers' notes and the operator's files count as one caller's.
                return await self.scheduler.run("", mask, None)
            return await asyncio.to_thread(mask, self.detector)
        except Exception:
            log.exception("detection failed")
            raise UnavailableError("DETECTION_FAILED", "The text could not be scanned.") from None

    def is_rrn(self, text: str) -> bool:
        return bool(re.fullmatch("[0-9]{13}", canonical(Kind.RRN, text)))

    def redactor(self, kind: str, value: str) -> ValueRedactor:
        grammar = self.detector.grammar
        if kind not in (kinds := grammar.kinds):
            raise BadRequestError("INVALID_REQUEST", f"kind: it is one of {', '.join(kinds)}")
        return ValueRedactor(kind, value, grammar)
