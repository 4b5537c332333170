"""Describes each character of a text by a row of hashed features, and by its morpheme."""

import re
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pii_gateway.detection.names.cues import Cue
from pii_gateway.detection.names.lexicon import Lexicon, Shelf, digest, plain
from pii_gateway.detection.names.morphemes import Analyser

Features = NDArray[np.uint32]


class Slot(IntEnum):
    CHARACTER = 0
    SHAPE = 1
    PAIR = 2
    WORD = 3
    GRAMMAR = 4
    TITLE = 5
    FAMILIARITY = 6
    LISTED = 7
    EDGE = 8
    CUE = 9
    FOREIGN = 10


class Description(NamedTuple):
    features: Features
    """One row for each character, and one column for each `Slot`."""
    ranks: NDArray[np.int32]
    """For each character, the rank of its morpheme, or 0."""


SPELLED_WORD = re.compile(r"[^\W\d_가-힣\u1100-\u11ff\u3130-\u318f]+")
_HANGUL_WORD = re.compile("[가-힣]+")
_DIGIT = re.compile(r"\d")
_LONGEST_LISTED = 7
_SALTS = np.array([digest(slot.name) for slot in Slot], dtype=np.uint32)
_MIX = np.uint32(0x9E3779B1)


def _shape(character: str) -> int:
    if "가" <= character <= "힣":
        # Whether the syllable ends in a consonant decides which particle may follow.
        return 1 + ((ord(character) - ord("가")) % 28 > 0)
    if character.isalpha():
        return 3 + character.isupper() + 2 * (character > "\u024f")
    return 7 if character == "0" else 8 if character == " " else 9 if character == "\n" else 10


def _position(index: int, start: int, end: int) -> int:
    return (index == start) + 2 * (index == end - 1)


class Describer:
    def __init__(self, analyser: Analyser, lexicon: Lexicon) -> None:
        self._analyser = analyser
        self._lexicon = lexicon

    def describe(self, text: str, cue: Cue) -> Description:
        """The text must not be empty."""
        columns = [[0] * len(text) for _ in Slot]
        zeroed = _DIGIT.sub("0", text)
        columns[Slot.CHARACTER] = [ord(character.lower()[0]) for character in zeroed]
        columns[Slot.SHAPE] = [_shape(character) for character in zeroed]
        # Where nothing has a capital, the lack of one says nothing about a word.
        columns[Slot.CUE] = [cue + len(Cue) * text.islower()] * len(text)
        ranks = self._add_morphemes(text, columns)
        self._add_hangul_words(text, columns)
        self._add_spelled_words(text, columns)
        table = np.array(columns, dtype=np.uint32)
        characters, shapes = table[Slot.CHARACTER], table[Slot.SHAPE].copy()
        table[Slot.PAIR] = characters
        table[Slot.PAIR, 1:] += characters[:-1] << 16
        table[Slot.SHAPE, 1:] += shapes[:-1] << 4
        table[Slot.SHAPE, :-1] += shapes[1:] << 8
        features = np.asarray(table.T * _MIX + _SALTS, dtype=np.uint32)
        return Description(features, np.array(ranks, dtype=np.int32))

    def _add_morphemes(self, text: str, columns: list[list[int]]) -> list[int]:
        words, grammar = columns[Slot.WORD], columns[Slot.GRAMMAR]
        familiarity, ranks = columns[Slot.FAMILIARITY], [0] * len(text)
        for start, end, form, tag, rarity, surprise, rank in self._analyser.split(text):
            word = digest(form + tag)
            role = digest(f"{tag}{min(end - start, 5)}") & ~3
            known = digest(f"{tag if tag[0] == 'N' else ''}{rarity} {surprise}")
            for index in range(start, min(end, len(text))):
                # An ending can share a syllable with its stem. The stem says more, so it is kept.
                if not words[index]:
                    words[index], familiarity[index], ranks[index] = word, known, rank
                    grammar[index] = role + _position(index, start, end)
        return ranks

    def _add_hangul_words(self, text: str, columns: list[list[int]]) -> None:
        listed, edges, get = columns[Slot.LISTED], columns[Slot.EDGE], self._lexicon.get
        given, place = Shelf.GIVEN.value, Shelf.PLACE.value
        for match in _HANGUL_WORD.finditer(text):
            word, start = match[0], match.start()
            for offset in range(len(word)):
                edges[start + offset] = 1 + min(offset, 4) + 5 * min(len(word) - offset, 6)
            for offset in range(len(word) - 1):
                pair = word[offset : offset + 2]
                found = get(given, pair) + 4 * get(place, pair)
                listed[start + offset] += found
                listed[start + offset + 1] += found << 4
            self._add_opening(Shelf.TITLE.value, word, start, columns[Slot.TITLE])
            # A foreign given name and surname are often written as one word.
            if taken := self._add_opening(Shelf.FOREIGN.value, word, start, columns[Slot.FOREIGN]):
                self._add_opening(
                    Shelf.FOREIGN.value, word[taken:], start + taken, columns[Slot.FOREIGN]
                )

    def _add_opening(self, shelf: str, word: str, start: int, column: list[int]) -> int:
        """Marks the longest entry that opens the word, and gives its length."""
        for length in range(min(len(word), _LONGEST_LISTED), 1, -1):
            if found := self._lexicon.get(shelf, word[:length]):
                end, entry = start + length, (8 * found + min(length, 5)) << 2
                column[start:end] = [entry + _position(at, start, end) for at in range(start, end)]
                return length
        return 0

    def _add_spelled_words(self, text: str, columns: list[list[int]]) -> None:
        for match in SPELLED_WORD.finditer(text):
            word, (start, end) = plain(match[0]), match.span()
            case = 1 + match[0].islower() + 2 * match[0].isupper()
            classes = self._lexicon.get(Shelf.LATIN, word)
            values = {
                Slot.WORD: digest(word),
                Slot.TITLE: digest(f"{classes} {case}"),
                Slot.FAMILIARITY: digest(word[-3:]),
                Slot.LISTED: digest(f"{classes} {min(len(word), 5)}"),
            }
            for slot, value in values.items():
                columns[slot][start:end] = [value] * (end - start)
            for index in range(start, end):
                columns[Slot.GRAMMAR][index] = 4 * case + _position(index, start, end)
