"""Describes each character of a text by a row of hashed features, and by its morpheme."""

import re
from array import array
from enum import IntEnum
from functools import cache
from typing import NamedTuple
from zlib import crc32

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
_LONGEST_LISTED = 7
_SALTS = np.array([[digest(slot.name)] for slot in Slot], dtype=np.uint32)
_MIX = np.uint32(0x9E3779B1)
_CUES = len(Cue)
# A CRC can be continued, so `crc32(word, _GIVEN)` is the lexicon's key for a word on that shelf.
_GIVEN, _PLACE, _TITLE, _FOREIGN = map(
    digest, (Shelf.GIVEN, Shelf.PLACE, Shelf.TITLE, Shelf.FOREIGN)
)
_SYLLABLE_BYTES = 3


def _code_and_shape(character: str) -> tuple[int, int]:
    if "가" <= character <= "힣":
        # Whether the syllable ends in a consonant decides which particle may follow.
        return ord(character), 1 + ((ord(character) - ord("가")) % 28 > 0)
    if character.isdecimal():
        return ord("0"), 7
    code = ord(character.lower()[0])
    if character.isalpha():
        return code, 3 + character.isupper() + 2 * (character > "\u024f")
    return code, 8 if character == " " else 9 if character == "\n" else 10


def _positions(value: int, length: int) -> list[int]:
    """The value for each character of a word, plus 1 for the first and 2 for the last."""
    values = [value] * length
    values[0] += 1
    values[-1] += 2
    return values


@cache
def _grammar(tag: str, length: int) -> list[int]:
    return _positions(digest(f"{tag}{min(length, 5)}") & ~3, length)


@cache
def _familiarity(tag: str, rarity: int, surprise: int) -> int:
    return digest(f"{tag if tag[0] == 'N' else ''}{rarity} {surprise}")


@cache
def _edges(length: int) -> list[int]:
    return [1 + min(offset, 4) + 5 * min(length - offset, 6) for offset in range(length)]


class _Columns:
    """The slots that words and morphemes fill, with a value for each character."""

    def __init__(self, length: int) -> None:
        self.word, self.grammar, self.title = [0] * length, [0] * length, [0] * length
        self.familiarity, self.listed, self.edge = [0] * length, [0] * length, [0] * length
        self.foreign, self.rank = [0] * length, [0] * length


class Describer:
    def __init__(self, analyser: Analyser, lexicon: Lexicon) -> None:
        self._analyser = analyser
        self._lexicon = lexicon
        usual = map(chr, (*range(128), *range(ord("가"), ord("힣") + 1)))
        self._usual = {character: _code_and_shape(character) for character in usual}

    def describe(self, text: str, cue: Cue) -> Description:
        """The text must not be empty."""
        columns = _Columns(len(text))
        self._add_morphemes(text, columns)
        self._add_hangul_words(text, columns)
        self._add_spelled_words(text, columns)
        characters, shapes, pairs = self._spelling(text)
        # Numpy takes four times as long to read a list as `array` does.
        values = array("I")
        for in_slot_order in (
            characters,
            shapes,
            pairs,
            columns.word,
            columns.grammar,
            columns.title,
            columns.familiarity,
            columns.listed,
            columns.edge,
            # Where nothing has a capital, the lack of one says nothing about a word.
            [cue + _CUES * text.islower()] * len(text),
            columns.foreign,
        ):
            values.fromlist(in_slot_order)
        table = np.frombuffer(values, np.uint32).reshape(-1, len(text)) * _MIX + _SALTS
        return Description(table.T, np.array(columns.rank, dtype=np.int32))

    def _spelling(self, text: str) -> tuple[list[int], list[int], list[int]]:
        """Each character's code, its shape with its neighbours' shapes, and the pair it ends."""
        codes, pairs = [], []
        shapes: list[int] = []
        left_code = left_shape = 0
        for character in text:
            code, shape = self._usual.get(character) or _code_and_shape(character)
            if left_shape:
                shapes[-1] += shape << 8
            codes.append(code)
            shapes.append(shape + (left_shape << 4))
            pairs.append((code + (left_code << 16)) & 0xFFFFFFFF)
            left_code, left_shape = code, shape
        return codes, shapes, pairs

    def _add_morphemes(self, text: str, columns: _Columns) -> None:
        words, grammar = columns.word, columns.grammar
        familiarity, ranks = columns.familiarity, columns.rank
        for start, end, form, tag, rarity, surprise, rank in self._analyser.split(text):
            word, known = digest(form + tag), _familiarity(tag, rarity, surprise)
            for index, role in enumerate(_grammar(tag, end - start), start):
                # An ending can share a syllable with its stem. The stem says more, so it is kept.
                if index < len(words) and not words[index]:
                    words[index], familiarity[index], ranks[index] = word, known, rank
                    grammar[index] = role

    def _add_hangul_words(self, text: str, columns: _Columns) -> None:
        listed, get = columns.listed, self._lexicon.classes.get
        for match in _HANGUL_WORD.finditer(text):
            word, (start, end) = match[0].encode(), match.span()
            columns.edge[start:end] = _edges(end - start)
            for index in range(start, end - 1):
                offset = _SYLLABLE_BYTES * (index - start)
                pair = word[offset : offset + 2 * _SYLLABLE_BYTES]
                if found := get(crc32(pair, _GIVEN), 0) + 4 * get(crc32(pair, _PLACE), 0):
                    listed[index] += found
                    listed[index + 1] += found << 4
            self._add_opening(_TITLE, word, start, columns.title)
            # A foreign given name and surname are often written as one word.
            if taken := self._add_opening(_FOREIGN, word, start, columns.foreign):
                rest = word[_SYLLABLE_BYTES * taken :]
                self._add_opening(_FOREIGN, rest, start + taken, columns.foreign)

    def _add_opening(self, shelf: int, word: bytes, start: int, column: list[int]) -> int:
        """Marks the longest entry that opens the word, and gives its length."""
        length = min(len(word) // _SYLLABLE_BYTES, _LONGEST_LISTED)
        while length > 1:
            if found := self._lexicon.classes.get(crc32(word[: _SYLLABLE_BYTES * length], shelf)):
                entry = (8 * found + min(length, 5)) << 2
                column[start : start + length] = _positions(entry, length)
                return length
            length -= 1
        return 0

    def _add_spelled_words(self, text: str, columns: _Columns) -> None:
        for match in SPELLED_WORD.finditer(text):
            word, (start, end) = plain(match[0]), match.span()
            case, length = 1 + match[0].islower() + 2 * match[0].isupper(), end - start
            classes = self._lexicon.get(Shelf.LATIN, word)
            columns.word[start:end] = [digest(word)] * length
            columns.title[start:end] = [digest(f"{classes} {case}")] * length
            columns.familiarity[start:end] = [digest(word[-3:])] * length
            columns.listed[start:end] = [digest(f"{classes} {min(len(word), 5)}")] * length
            columns.grammar[start:end] = _positions(4 * case, length)
