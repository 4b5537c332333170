"""Word classes, looked up by hash."""

import unicodedata
from collections.abc import Mapping
from enum import IntEnum, StrEnum
from zlib import crc32


class Shelf(StrEnum):
    GIVEN = "g"
    """How common two syllables are as a given name."""
    PLACE = "p"
    """A Korean district, town or neighbourhood, without its suffix."""
    FOREIGN = "f"
    """How common a Hangul word is in foreign names, and whether other titles have it too."""
    TITLE = "t"
    """A proper noun of one word: somebody, somewhere or something well known."""
    LATIN = "l"
    """The `Latin` bits of a spelled word."""


class Latin(IntEnum):
    GIVEN = 1
    SURNAME = 2
    ENGLISH = 4
    PLACE = 8


def digest(text: str) -> int:
    return crc32(text.encode("utf-8", "surrogatepass"))


def plain(word: str) -> str:
    """Lower case, without accents."""
    if word.isascii():
        return word.lower()
    letters = unicodedata.normalize("NFD", word.lower())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


class Lexicon:
    def __init__(self, classes: Mapping[int, int]) -> None:
        self.classes = classes

    def get(self, shelf: str, word: str) -> int:
        """The word's class, or 0."""
        return self.classes.get(digest(shelf + word), 0)
