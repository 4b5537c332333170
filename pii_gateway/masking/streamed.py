"""Masks the numbers, email addresses and health details in a model's text while it is arriving."""

import re
from collections.abc import Callable
from enum import Enum, auto

from hub_core.masked import Masked
from pii_gateway.detection.folding import blank_tokens
from pii_gateway.detection.signs import may_hold_a_value, open_end
from pii_gateway.masking.service import MaskingService
from pii_gateway.vault.entries import Entries, Scope

_NUMBER = re.compile(r"\d[\d,.:-]{4,}\d")
# A longer run of numbers is given out in parts, always keeping the length of a value back.
_LONGEST_HELD, _LONGEST_VALUE = 200, 80
# The words before a number say what it is.
_CONTEXT_CHARS = 60


_SENTENCE_END = re.compile(r"(?s:.*)(?:[.!?。] |\n)")


class HealthInStream(Enum):
    """How a stream treats health details. A stored reply always has tokens for them."""

    PASS = auto()
    """For a person, who would be shown them whole in any case."""
    BY_WORD = auto()
    """For an agent. The model has read none, so these are only words of its own."""
    BY_SENTENCE = auto()
    """For a model that has read some, which no part of a sentence may give away."""


class StreamMasker:
    """Holds back the end of the text while that may be the start of a value."""

    def __init__(
        self,
        masking: MaskingService,
        scope: Scope,
        was_shown: Callable[[str], bool],
        on_values: Callable[[Entries], None],
        health: HealthInStream = HealthInStream.PASS,
    ) -> None:
        """`on_values` is called with new tokens before the text that holds them is released."""
        self._masking = masking
        self._scope = scope
        self._was_shown = was_shown
        self._on_values = on_values
        self._health = health
        self._released: list[str] = []
        self._context = ""
        self._held = ""

    @property
    def released(self) -> str:
        """The model's own text for all that has been given out."""
        return "".join(self._released)

    async def add(self, text: str) -> Masked:
        self._held += text
        size, detail = len(self._held), self._open_detail()
        # Only the open sentence counts here: text that arrived with it must not push it out.
        if size - detail > _LONGEST_HELD:
            detail = size - _LONGEST_VALUE
        earliest = size - _LONGEST_VALUE if size > _LONGEST_HELD else 0
        return await self._release(min(open_end(self._held, earliest), detail))

    async def finish(self) -> Masked:
        return await self._release(len(self._held))

    def break_off(self) -> Masked:
        """For a reply that was cut. Part of a value may not be recognised, so it is dropped."""
        is_open = self._needs_a_scan() or self._open_detail() < len(self._held)
        begun = self._masking.grammar.unfinished.search(self._held)
        is_half = begun and not self._masking.grammar.is_token(begun[0])
        end = begun.start() if begun and is_half else len(self._held)
        return Masked("" if is_open else self._take(end))

    def _open_detail(self) -> int:
        """Where the part begins that may yet turn out to be a health detail."""
        if self._health is HealthInStream.BY_SENTENCE:
            sentences = _SENTENCE_END.match(self._held)
            return sentences.end() if sentences else 0
        if self._health is HealthInStream.BY_WORD:
            return self._masking.detector.open_health_end(self._held)
        return len(self._held)

    def _needs_a_scan(self) -> bool:
        if self._health is HealthInStream.BY_SENTENCE:
            return True
        is_by_word = self._health is HealthInStream.BY_WORD
        if is_by_word and self._masking.detector.may_hold_health(self._held):
            return True

        def unless_shown(number: re.Match[str]) -> str:
            """A number that a tool's result showed has been scanned already."""
            is_shown = self._was_shown(number[0]) or self._was_shown(number[0].replace(",", ""))
            return "#" * len(number[0]) if is_shown else number[0]

        # The detector does not read inside a token, so the digits there are no sign of a value.
        text = blank_tokens(self._held, self._masking.grammar)
        return may_hold_a_value(text) and may_hold_a_value(_NUMBER.sub(unless_shown, text))

    async def _release(self, count: int) -> Masked:
        if not (count and self._needs_a_scan()):
            return Masked(self._take(count))
        text, start = self._context + self._held, len(self._context)
        scanned = await self._masking.run(
            self._scope,
            lambda masker: masker.part_of_prose(text, start, start + count, self._was_shown),
            size=len(text),
        )
        masked, end = scanned.output
        self._on_values(scanned.held)
        self._take(end - start)
        return masked

    def _take(self, count: int) -> str:
        text, self._held = self._held[:count], self._held[count:]
        self._released.append(text)
        self._context = (self._context + text)[-_CONTEXT_CHARS:]
        return text
