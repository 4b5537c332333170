"""Finds the words of `words.txt`, which say what a value is: 주민번호, `phone`, `amount`."""

import re
from collections.abc import Iterable, Iterator
from enum import StrEnum, auto
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pii_gateway.detection.scanning import scan


class Word(StrEnum):
    RRN = auto()
    HALF = auto()  # "front digits" or "back digits", of whatever was named before
    LAST = auto()  # the last four digits
    PHONE = auto()
    CARD = auto()
    ACCOUNT = auto()
    PASSPORT = auto()
    LICENCE = auto()
    ID_CARD = auto()
    BIRTH = auto()
    PASSWORD = auto()
    CODE = auto()  # a one-time code, PIN or CVC
    KEY = auto()
    REFERENCE = auto()  # the id of a claim, policy or other business object
    AMOUNT = auto()
    TIME = auto()
    MEASURE = auto()
    # The classes above name a number. Those below name something else, or only colour a sentence.
    EMAIL = auto()
    NAME = auto()
    ROLE = auto()
    ADDRESS = auto()
    HEALTH = auto()
    BANK = auto()
    EVENT = auto()
    THING = auto()
    KIN = auto()
    CHILD = auto()
    SEX = auto()
    MESSAGE = auto()
    ARRIVAL = auto()
    TRANSFER = auto()
    LOOKUP = auto()
    NUMBER = auto()
    MINE = auto()
    ASK = auto()
    DONE = auto()
    WHEN = auto()
    HOW_MUCH = auto()
    OTHER = auto()  # only holds a shorter word of another class, as 암호화 holds 암호


LABELS = frozenset(list(Word)[: list(Word).index(Word.EMAIL)])
HARMLESS = frozenset({Word.REFERENCE, Word.AMOUNT, Word.TIME, Word.MEASURE})
SECRETS = frozenset({Word.PASSWORD, Word.CODE, Word.KEY})
WORDED = frozenset({Word.NAME, Word.ROLE, Word.ADDRESS, Word.HEALTH})
"""These call for words, and not for a number."""
TOPICS = LABELS | WORDED | {Word.EMAIL}


class Mention(NamedTuple):
    start: int
    end: int
    word: Word


def _expand(entry: str) -> Iterator[str]:
    if choice := re.search(r"\{([^}]*)\}", entry):
        for option in choice[1].split(","):
            yield from _expand(entry[: choice.start()] + option + entry[choice.end() :])
    else:
        yield entry


@cache
def _lists() -> dict[str, tuple[str, ...]]:
    source = re.sub("(?m)^//.*", "", Path(__file__).with_suffix(".txt").read_text("utf-8"))
    _, *parts = re.split(r"(?m)^\[(\w+)\]$", source)
    return {
        name: tuple(word for entry in body.split() for word in _expand(entry))
        for name, body in zip(parts[::2], parts[1::2], strict=True)
    }


def listed(name: str) -> list[str]:
    """The words under one heading of the file, as they are written in a text."""
    return [word.strip("^$").replace("+", " ") for word in _lists()[name]]


def any_of(name: str) -> str:
    """A pattern for the words under one heading, the longest first."""
    return f"(?:{'|'.join(map(re.escape, sorted(listed(name), key=len, reverse=True)))})"


_SIGNS = {"+": "[ _-]?", "$": "(?![가-힣])|(?=[은는이가도](?![가-힣])|이[고구요에]|[인입][데니])"}
_GAPS = str.maketrans("", "", " _-+^$")


def _branches(words: Iterable[str], depth: int = 0) -> str:
    """One pattern for many words, as a tree, so that each character is read once."""
    tails: dict[str, list[str]] = {}
    for word in words:
        tails.setdefault(word[:1], []).append(word[1:])
    branches = []
    for head in sorted(tails, key=lambda head: (head in ("", "$"), not head)):
        # People space Korean words as they like, and forms space them out.
        gap = " ?" if depth and (head >= "가" or head.isdigit()) else ""
        step = f"(?:{_SIGNS[head]})" if head in _SIGNS else gap + re.escape(head)
        branches.append(head and step + _branches(tails[head], depth + 1))
    return f"(?:{'|'.join(branches)})" if len(branches) > 1 else branches[0]


@cache
def _finder() -> tuple[re.Pattern[str], dict[str, Word]]:
    entries = {entry: word for word in Word for entry in _lists()[word.name]}
    korean = [entry for entry in entries if not entry.isascii()]
    # The edge of an English word is also where camelCase changes case.
    hump = "(?<=[a-z])(?=[A-Z])"
    pattern = (
        f"(?i:{_branches(entry for entry in korean if entry[0] != '^')})"
        f"|(?<![가-힣]){_branches(entry[1:] for entry in korean if entry[0] == '^')}"
        f"|(?:(?<![A-Za-z])|{hump})(?ai:({_branches(filter(str.isascii, entries))})(?:s|no)?)"
        f"(?:(?![A-Za-z])|{hump})"
    )
    return re.compile(pattern), {entry.translate(_GAPS): word for entry, word in entries.items()}


def find_words(text: str) -> list[Mention]:
    pattern, classes = _finder()
    return [
        Mention(*match.span(), word)
        for match in scan(pattern, text)
        if (word := classes.get((match[1] or match[0]).lower().translate(_GAPS)))
        and not _is_across_words(text, *match.span())
    ]


def _is_across_words(text: str, start: int, end: int) -> bool:
    """`생 일` in `고생 일찍` is the end of one word and the start of the next."""
    is_split_pair = end - start == 3 and text[start + 1] == " "
    return is_split_pair and (text[start - 1 : start].isalpha() or text[end : end + 1].isalpha())


# A surname and two syllables: not proof of a name, but enough to ask the name model about.
LIKE_A_NAME = (
    r"(?<![가-힣])[김이박최정강조윤장임한오서신권황안송류전홍고문양손배백허유남심노하곽성차주우구민나진지엄채"
    r"원천방공현함변염여추도소석선설마길연위표명기반라왕금옥육인맹제모탁국어은편용예경봉]"
    r"[가-힣][가-힣](?<![일에는을를요])"
)
