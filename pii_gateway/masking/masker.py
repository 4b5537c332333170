"""Replaces values with tokens for one conversation. Pure computation, run on a worker thread."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

from hub_core.masked import Masked, MaskedJson
from hub_core.tokens import Kind, kind_of
from hub_core.wire import JsonObject
from pii_gateway.detection.detector import Detector
from pii_gateway.detection.literals import is_literal_of
from pii_gateway.detection.pages.finding import Page, find_in_pages
from pii_gateway.detection.signs import may_hold_a_value
from pii_gateway.detection.spans import SECRET, WITHHELD, Span
from pii_gateway.detection.values import canonical
from pii_gateway.masking.codes import find_in_code, needs_detection
from pii_gateway.masking.columns import Cell, found_in_cells
from pii_gateway.masking.documents import Field, Leaf, leaves, rewrite
from pii_gateway.masking.findings import (
    covering,
    is_unsure,
    is_whole_and_sure,
    may_be_a_code,
    origin_of,
    withheld_if_rounded,
    yields_to,
)
from pii_gateway.masking.halves import EarlierHalves
from pii_gateway.masking.sightings import Sightings, TokenNamer
from pii_gateway.vault.entries import Entries, Origin, Sighting
from pii_gateway.vault.held import Held
from pii_gateway.vault.words import SelectedWords

DROPPED = "[REMOVED]"
UNREADABLE = "[UNREADABLE]"
_WITHOUT_TOKEN = {SECRET: DROPPED, WITHHELD: UNREADABLE}
_WORDS = (Kind.PERSON, Kind.ADDRESS)
_SMALL_LETTER_OR_DIGIT = re.compile("[a-z0-9]")


class ConversationMasker:
    def __init__(
        self,
        detector: Detector,
        name_token: TokenNamer,
        held: Entries,
        selected: SelectedWords | None = None,
    ) -> None:
        self.grammar = detector.grammar
        self.before = held if isinstance(held, Held) else Held(held.values())
        """The conversation's values as they were loaded."""
        self._sightings = Sightings(detector, name_token, self.before)
        self.held: Entries = self._sightings.held
        """Those, and what this masker has found so far."""
        self.selected = selected or SelectedWords(str.encode, ())
        """The words that the person has selected. They are masked whatever they look like."""
        self.arrived = self._sightings.arrived
        """What this masker has found, and the vault has yet to store."""
        self._detector = detector
        self._whole: dict[tuple[str, str], Sighting] = {}

    def value(self, kind: str, text: str, origin: Origin) -> Masked:
        """The token for a text that is one whole value of this kind."""
        sighting = self._whole.get((kind, text))
        if sighting is None:
            sighting = self._whole[kind, text] = Sighting(canonical(kind, text))
        return Masked(self._sightings.add(kind, sighting, origin))

    def typed(self, text: str, question: str = "", earlier: str = "") -> Masked:
        """Text from the caller, who is answering `question` and last wrote `earlier`."""
        halves = EarlierHalves(self.held[t] for t in self.grammar.find(earlier) if t in self.held)
        detected = self._detector.detect(
            text, halves.cue_for(text) or question, wary=bool(self.held)
        )
        spans = [halves.completed(span) for span in detected]
        return self._mask(text, spans, Origin.USER)

    def prose(self, text: str, was_shown: Callable[[str], bool] = lambda _: False) -> Masked:
        """Free text from a tool or a model. A long number that it merely repeats is a code."""
        return self._mask(text, self._found_in_prose(text, was_shown), Origin.TEXT)

    def pages(self, pages: Sequence[Page]) -> list[Masked]:
        """A file's pages or sheets. A value that is found on one of them is masked on all."""
        findings = find_in_pages(self._detector, pages, wary=bool(self.held))
        scanned = [
            (page.text, [withheld_if_rounded(page.text, span) for span in spans])
            for page, spans in zip(pages, findings, strict=True)
        ]
        self._learn(scanned, Origin.DOCUMENT)
        merged = [(text, self._merged(text, spans)) for text, spans in scanned]
        return [Masked(self._render(text, spans, Origin.DOCUMENT)) for text, spans in merged]

    def under_key(self, text: str, key: str, is_ordinary: Callable[[Span], bool]) -> Masked:
        """A JSON value, less the findings that the caller knows better. Held values are masked."""
        found = [span for span in self._detector.detect(text, key) if not is_ordinary(span)]
        return self._mask(text, found, Origin.TEXT)

    def part_of_prose(
        self, text: str, start: int, end: int, was_shown: Callable[[str], bool]
    ) -> tuple[Masked, int]:
        """The text from `start`, and where it stops: at `end`, or before a value that lies across.

        Names and addresses are left, because a few words are too little to tell them by.
        """
        found = [s for s in self._found_in_prose(text, was_shown) if s.kind not in _WORDS]
        spans = self._merged(text, found)
        end = next((s.start for s in spans if start <= s.start < end < s.end), end)
        within = [
            replace(span, start=max(span.start, start) - start, end=min(span.end, end) - start)
            for span in spans
            if span.start < end and span.end > start
        ]
        return self._mask(text[start:end], within, Origin.TEXT), end

    def without_values(self, text: str) -> Masked:
        """For a model's reasoning: drops the certain values, and adds none to the vault."""
        lines = text.split("\n")
        for at, line in enumerate(lines):
            is_worth_a_scan = may_hold_a_value(line) or self._detector.may_hold_health(line)
            for span in reversed(self._detector.detect(line) if is_worth_a_scan else ()):
                if not (span.guessed or span.kind in (*_WORDS, Kind.BIRTHDATE)):
                    lines[at] = lines[at][: span.start] + DROPPED + lines[at][span.end :]
        return self.known_only(Masked("\n".join(lines)))

    def some_of(self, text: str, kinds: Collection[str], is_masked: Callable[[Span], bool]) -> str:
        """A model's words with tokens for the chosen values of these kinds, and for no others."""
        found = [span for span in self._detector.detect(text) if span.kind in kinds]
        spans = [s for s in self._merged(text, found) if s.kind in kinds and is_masked(s)]
        return self._render(text, spans, Origin.TEXT)

    def token_of(self, kind: str, text: str) -> str:
        """The token that a value has, or would be given."""
        return self._sightings.token_of(kind, canonical(kind, text))

    def _found_in_prose(self, text: str, was_shown: Callable[[str], bool]) -> list[Span]:
        spans = self._detector.detect(text)
        return [s for s in spans if not (may_be_a_code(s) and was_shown(text[s.start : s.end]))]

    def document(
        self, document: JsonObject, field: Field, marked: Origin, other: Origin
    ) -> MaskedJson:
        """Marked fields are tokenised by their mark, and everything else by detection."""
        is_result = marked is Origin.RECORD
        # A false alarm in a call's arguments would change the call, so only results are doubted.
        wary = is_result and bool(self.held)
        paced = self._detector.paced
        places = list(paced(leaves(document, field)))
        tokens: dict[int, Masked] = {}
        in_codes: dict[int, list[Span]] = {}
        cells: dict[Cell, None] = {}
        for at, leaf in enumerate(paced(places)):
            if self._is_whole_value(leaf):
                tokens[at] = self.value(self.kind_for(leaf), str(leaf.value), marked)
            elif needs_detection(leaf, is_result=is_result):
                cells[str(leaf.value), leaf.key] = None
            else:
                in_codes[at] = find_in_code(self._detector, leaf, is_from_pod=is_result)
        detected = found_in_cells(self._detector, [*cells], places if is_result else (), wary=wary)
        scanned = [(text, spans) for (text, _), spans in detected.items() if spans]
        scanned += [(str(places[at].value), spans) for at, spans in in_codes.items() if spans]
        self._learn(scanned, other)

        if marked is other:
            # A marked field's spelling of a value counts over one that free text has given since.
            for at, token in tokens.items():
                self.value(kind_of(token), str(places[at].value), marked)
        masked = [
            tokens.get(at) or self._leaf(leaf, in_codes.get(at), detected, other)
            for at, leaf in enumerate(paced(places))
        ]
        if all(new is leaf.value for new, leaf in zip(masked, places, strict=True)):
            return MaskedJson(document)
        # `rewrite` meets the leaves in the order in which `leaves` gave them.
        in_order = iter(paced(masked))
        return MaskedJson(rewrite(document, field, lambda _: next(in_order)))

    def _leaf(
        self, leaf: Leaf, in_code: list[Span] | None, found: dict[Cell, list[Span]], origin: Origin
    ) -> Any:
        """`in_code` is None for a leaf that has had a full scan."""
        text = str(leaf.value)
        if in_code is None:
            spans = found[text, leaf.key]
            spans = spans if is_whole_and_sure(text, spans) else self._merged(text, spans)
        elif in_code:
            spans = self._merged(text, in_code)
        elif leaf.field.is_constant(leaf.value):
            return leaf.value
        else:
            spans = self._find_certain(text)
        return self._render(text, spans, origin) if spans else leaf.value

    def known_only(self, text: Masked, origin: Origin = Origin.TEXT) -> Masked:
        """For text that was scanned before the vault learnt one of its values."""
        return Masked(self._render(text, self._find_certain(text), origin))

    def known_in(self, document: MaskedJson) -> MaskedJson:
        def mask(leaf: Leaf) -> Any:
            masked = self.known_only(Masked(str(leaf.value)))
            return leaf.value if masked == str(leaf.value) else masked

        return MaskedJson(rewrite(document, Field.of({}), mask))

    def kind_for(self, leaf: Leaf) -> str:
        kinds = leaf.field.kinds
        if len(kinds) > 1:
            found = (span.kind for span in self._detector.detect(str(leaf.value)))
            return next((kind for kind in found if kind in kinds), kinds[0])
        return kinds[0]

    def literal_kind(self, leaf: Leaf) -> str | None:
        """Which of its field's kinds a literal is, if it is one value of one of them."""
        text = str(leaf.value)
        if self.grammar.find(text):
            return None
        found = self._detector.detect(text)
        seen = {span.kind for span in found}
        likeliest_first = sorted(leaf.field.kinds, key=lambda kind: kind not in seen)
        return next((kind for kind in likeliest_first if is_literal_of(kind, text, found)), None)

    def misfit(self, text: str, origin: Origin) -> str:
        """For a marked field that held something other than its kind. Only the tokens found in it
        are kept, since the rest may be personal too."""
        masked = self._mask(text, self._detector.detect(text), origin)
        rest = self.grammar.regex.sub("", masked)
        tokens = self.grammar.find(masked)
        return " ".join(tokens + [DROPPED] * (not tokens or any(map(str.isalnum, rest))))

    def _is_whole_value(self, leaf: Leaf) -> bool:
        text = str(leaf.value).strip() if leaf.field.kinds else ""
        return bool(text) and text != DROPPED and not self.grammar.is_token(text)

    def _mask(self, text: str, detected: Sequence[Span], origin: Origin) -> Masked:
        self._learn([(text, detected)], origin)
        return Masked(self._render(text, self._merged(text, detected), origin))

    def _learn(self, scanned: Sequence[tuple[str, Sequence[Span]]], origin: Origin) -> None:
        """Comes before any rendering, so that a value found once is masked everywhere."""
        for text, spans in self._detector.paced(scanned):
            for span in self._detector.paced(spans):
                if span.kind not in _WITHOUT_TOKEN and not is_unsure(span):
                    self._token(text, span, origin)
        # A guess or a lone half counts only where no value that is held explains it.
        unexplained = [
            (text, span)
            for text, spans in scanned
            if any(map(is_unsure, spans))
            for span in self._merged(text, spans)
            if is_unsure(span)
        ]
        for text, span in unexplained:
            self._token(text, span, origin)

    def _render(self, text: str, spans: Sequence[Span], origin: Origin) -> str:
        parts, position = [], 0
        for span in self._detector.paced(spans):
            token = _WITHOUT_TOKEN.get(span.kind) or self._token(
                text, span, origin_of(text, span, origin)
            )
            # A token that ran into a small letter or a digit would no longer read as one.
            runs_on = _SMALL_LETTER_OR_DIGIT.match(text, span.end) and not token.endswith("]")
            parts += [text[position : span.start], token, " " if runs_on else ""]
            position = span.end
        return "".join([*parts, text[position:]])

    def _merged(self, text: str, detected: Sequence[Span]) -> list[Span]:
        """Detected and already known values together, with every character of both covered."""
        by_place = {(span.start, span.end): span for span in detected}
        for known in self._sightings.find(text):
            rival = by_place.get((known.start, known.end))
            if rival is None or yields_to(rival, known):
                by_place[known.start, known.end] = known
        return covering([*by_place.values(), *self.selected.find(text, self.grammar)])

    def _find_certain(self, text: str) -> list[Span]:
        known = [s for s in self._sightings.find(text) if not self._is_guess_from_text(s)]
        return covering([*known, *self.selected.find(text, self.grammar)])

    def _is_guess_from_text(self, known: Span) -> bool:
        """Whether the value is only a guess from free text. No tool accepts its token, so masking a
        declared code with that token would make the code unusable."""
        if not may_be_a_code(known):
            return False
        return not self.held[self._sightings.token_of(known.kind, known.value)].is_from_caller

    def _token(self, text: str, span: Span, origin: Origin) -> str:
        guessed_from = text[span.start : span.end] if span.guessed or span.unlabelled else None
        return self._sightings.add(span.kind, Sighting(span.value, guessed_from), origin)
