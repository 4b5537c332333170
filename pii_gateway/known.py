"""Finds values that the vault already holds, wherever they appear again."""

import re
from collections.abc import Iterable

from hub_core.tokens import Kind, TokenGrammar
from pii_gateway.detection.folding import blank_tokens, fold_characters, fold_digits
from pii_gateway.detection.known_numbers import KnownNumbers
from pii_gateway.detection.known_words import KnownWords
from pii_gateway.detection.spans import SECRET, Claims, Span
from pii_gateway.values import canonical, identity

_NUMBER = re.compile(r"\+?[0-9*]{6,20}")


class KnownValues:
    """An index of (kind, canonical value) pairs."""

    def __init__(self, values: Iterable[tuple[str, str]]) -> None:
        self._numbers, self._words = KnownNumbers(), KnownWords()
        kinds = set()
        for kind, value in values:
            if kind == SECRET:
                continue
            kinds.add(kind)
            (self._numbers if _NUMBER.fullmatch(value) else self._words).add(kind, value)
        self._grammar = TokenGrammar(kinds) if kinds else None

    def find(self, text: str) -> list[Span]:
        """Every appearance, in order. Of two that overlap, the longer is kept."""
        if self._grammar is None:
            return []
        letters = fold_characters(blank_tokens(text, self._grammar))
        found = [(letters, match) for match in self._words.find(letters.text)]
        if self._numbers:
            digits = fold_digits(letters)
            found += [(digits, match) for match in self._numbers.find(digits.text)]
        spans = [Span(*folded.origin(m.start, m.end), m.kind, m.value) for folded, m in found]
        spans.sort(key=lambda span: span.start - span.end)
        claims = Claims(len(text))
        return sorted((s for s in spans if claims.take(s.start, s.end)), key=lambda s: s.start)


def appears_in(kind: str, value: str, text: str) -> bool:
    """Whether the text holds the whole of this value, in any usual spelling."""
    value = canonical(kind, value)
    wanted = identity(kind, value)
    if not wanted:
        return False
    if identity(kind, text) == wanted:
        return True
    typed = [text[span.start : span.end] for span in KnownValues([(kind, value)]).find(text)]
    if kind == Kind.RRN and len(value) == 13:
        # The back half is enough to mask, but proves nothing about the front.
        halves = {canonical(kind, part) for part in typed}
        return value in halves or (value[6:] in halves and appears_in(kind, value[:6], text))
    if kind == Kind.PHONE:
        return any(len(canonical(kind, part)) >= min(len(value), 9) for part in typed)
    return bool(typed)
