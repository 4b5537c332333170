"""Korean morphemes, from Kiwi."""

import re
from contextlib import chdir, nullcontext
from typing import NamedTuple

from kiwipiepy import Kiwi, Match
from kiwipiepy_model import get_model_path

# Kiwi has nothing to say about other scripts, and is slow on a stutter such as 가가가가가.
_UNREAD = re.compile(r"[^\n -~가-힣]|([가-힣]{1,3})\1{4,}")
_HANGUL = re.compile("[가-힣]")


class Morpheme(NamedTuple):
    start: int
    end: int
    form: str
    tag: str
    rarity: int
    """0 for an unknown word; otherwise it grows with the logarithm of the word's rank."""
    surprise: int
    """How unlikely Kiwi's language model finds the morpheme here."""
    rank: int
    """Kiwi's number for the morpheme, which is its rank by frequency; 0 for an unknown word."""


class Analyser:
    """Threads may share one."""

    def __init__(self) -> None:
        folder = get_model_path()
        # On Windows, Kiwi opens only an ASCII path, so any other is read from inside.
        with nullcontext() if folder.isascii() else chdir(folder):
            self.kiwi = Kiwi(
                num_workers=1,
                model_path=folder if folder.isascii() else ".",
                # Without its lists of proper nouns, Kiwi splits a term into telling common nouns.
                load_default_dict=False,
                load_multi_dict=False,
                load_typo_dict=False,
            )
        # Kiwi builds its tables on first use, which must not be in a request or in two threads.
        self.kiwi.tokenize("가")

    def split(self, text: str) -> list[Morpheme]:
        """The morphemes that are written in Hangul."""
        if not _HANGUL.search(text):
            return []
        readable = _UNREAD.sub(lambda unread: " " * len(unread[0]), text)
        morphemes = []
        for token in self.kiwi.tokenize(readable, match_options=Match.SERIAL):
            start, end = token.span
            if start < end and "가" <= text[start : start + 1] <= "힣":
                rank = token.id
                rarity, rank = (0, 0) if token.oov else ((rank >> 9).bit_length() or 1, rank)
                surprise = min(int(-token.score / 3), 8)
                morphemes.append(
                    Morpheme(start, end, token.form, token.tag, rarity, surprise, rank)
                )
        return morphemes
