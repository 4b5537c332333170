"""Words that a person has selected for masking, as keyed digests that can find them in a text.

A digest lasts as long as its conversation. The word is an ordinary value, and expires like one.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from hub_core.tokens import TokenGrammar
from pii_gateway.detection.folding import BLANK, blank_tokens, fold_characters
from pii_gateway.detection.scanning import scan
from pii_gateway.detection.spans import Span
from pii_gateway.detection.values import canonical

_SIGNIFICANT = re.compile(rf"[^\W_]|{BLANK}")
_SURELY_NOT_CHANCE = 6
_WIDEST_GAP = 3

Digest = Callable[[str], bytes]
"""Keyed for one conversation."""


class Word(NamedTuple):
    kind: str
    length: int
    """In letters and digits. Spaces and punctuation between them do not count."""
    width: int
    """The most characters that it may be spread over."""
    opening: str
    """A byte of its first letter's digest, which spares a search most of its hashing."""
    digest: str

    def __str__(self) -> str:
        return ":".join(map(str, ("word", *self)))

    @classmethod
    def parse(cls, stored: str) -> "Word":
        _, kind, length, width, opening, digest = stored.split(":")
        return cls(kind, int(length), int(width), opening, digest)


def letters_of(text: str) -> str:
    """What every spelling of a word has in common."""
    return _lowered(_SIGNIFICANT.findall(fold_characters(text).text))


class SelectedWords:
    def __init__(self, digest: Digest, words: Iterable[Word]) -> None:
        self._digest = digest
        self._openings: dict[str, str] = {}
        self.words: dict[str, Word] = {}
        """By digest."""
        self._lengths: defaultdict[str, set[int]] = defaultdict(set)
        for word in sorted(words):
            self._index(word)

    def add(self, kind: str, text: str) -> Word:
        """A word that was selected before keeps its kind."""
        letters = letters_of(text)
        # Two letters meet by chance across a space, so they must stand as they were selected.
        spread = len(letters) * _WIDEST_GAP if len(letters) > 2 else 0
        opening, digest = self._opening(letters[0]), self._digest(letters)[:8].hex()
        return self._index(Word(kind, len(letters), max(len(text), spread), opening, digest))

    def find(self, text: str, grammar: TokenGrammar) -> Iterator[Span]:
        """Appearances outside tokens, in any case and spacing. They may overlap."""
        if not self.words:
            return
        folded = fold_characters(blank_tokens(text, grammar))
        offsets = [match.start() for match in scan(_SIGNIFICANT, folded.text)]
        letters = _lowered(folded.text[offset] for offset in offsets)
        for first, letter in enumerate(letters):
            for length in self._lengths.get(self._opening(letter), ()):
                word = self.words.get(self._digest(letters[first : first + length])[:8].hex())
                if word is None or word.length != length or first + length > len(letters):
                    continue
                start, end = offsets[first], offsets[first + length - 1] + 1
                if end - start <= word.width and not _is_chance(folded.text, start, end, length):
                    start, end = folded.origin(start, end)
                    yield Span(start, end, word.kind, canonical(word.kind, text[start:end]))

    def _opening(self, letter: str) -> str:
        if letter not in self._openings:
            self._openings[letter] = self._digest(letter)[:1].hex()
        return self._openings[letter]

    def _index(self, word: Word) -> Word:
        self._lengths[word.opening].add(word.length)
        return self.words.setdefault(word.digest, word)


def _lowered(letters: Iterable[str]) -> str:
    # One character for one, so that offsets hold: "İ" lower-cases to two.
    return "".join([letter.lower()[0] for letter in letters])


def _is_chance(text: str, start: int, end: int, length: int) -> bool:
    """A short word inside a longer Latin word or number: Ann in Annual, or 12 in 2012."""
    edges = (text[max(0, start - 1) : start + 1], text[end - 1 : end + 1])
    is_inside = any(re.fullmatch("[A-Za-z][a-z]|[A-Z]{2}|[0-9]{2}", edge) for edge in edges)
    return is_inside and length < _SURELY_NOT_CHANCE
