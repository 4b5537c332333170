"""Finds the words of `words.txt`, which say what a value is: 주민번호, `phone`, `amount`."""

import re
from collections.abc import Collection, Iterable, Iterator
from enum import StrEnum, auto
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from pii_gateway.detection.scanning import LATIN, scan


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
_FORKS = 64


def _tails(words: Iterable[str]) -> dict[str, list[str]]:
    tails: dict[str, list[str]] = {}
    for word in words:
        tails.setdefault(word[:1], []).append(word[1:])
    return tails


def _tree(words: Iterable[str]) -> str:
    """One pattern for many words, so that each character is read once."""
    tails = _tails(words)
    heads = list(map(re.escape, tails))
    branches = [head + _branches(rest) for head, rest in zip(heads, tails.values(), strict=True)]
    # `re` tries a choice's branches in turn, but looks a character up in a class at once.
    return _either(
        f"(?=[{''.join(heads[at : at + _FORKS])}]){_either(branches[at : at + _FORKS])}"
        for at in range(0, len(heads), _FORKS)
    )


def _branches(endings: Iterable[str]) -> str:
    tails, branches = _tails(endings), list[str]()
    heads = sorted(tails, key=lambda head: (head in ("", "$"), not head))
    # People space Korean words as they like, and forms space them out.
    for may_be_spaced, group in groupby(heads, lambda head: head >= "가" or head.isdigit()):
        steps = [head and _step(head) + _branches(tails[head]) for head in group]
        branches += [f" ?+{_either(steps)}"] if may_be_spaced else steps
    return _either(branches)


def _step(head: str) -> str:
    return f"(?:{_SIGNS[head]})" if head in _SIGNS else re.escape(head)


def _either(branches: Iterable[str]) -> str:
    first, *others = branches
    return f"(?:{'|'.join([first, *others])})" if others else first


def _pattern(entries: Collection[str]) -> re.Pattern[str]:
    korean = [entry for entry in entries if not entry.isascii()]
    anywhere = [entry for entry in korean if entry[0] != "^"]
    opening = [entry[1:] for entry in korean if entry[0] == "^"]
    heads = "".join(sorted({entry.lstrip("^")[0] for entry in entries}))
    # The edge of an English word is also where camelCase changes case.
    hump = "(?<=[a-z])(?=[A-Z])"
    return re.compile(
        f"(?=[{LATIN}{re.escape(heads)}])(?:(?i:{_tree(anywhere)})"
        + (f"|(?<![가-힣]){_tree(opening)}" if opening else "")
        + f"|(?:(?<![A-Za-z])|{hump})(?ai:({_tree(filter(str.isascii, entries))})(?:s|no)?)"
        f"(?:(?![A-Za-z])|{hump}))"
    )


@cache
def _finder() -> tuple[re.Pattern[str], dict[str, Word]]:
    entries = {entry: word for word in Word for entry in _lists()[word.name]}
    return _pattern(entries), {entry.translate(_GAPS): word for entry, word in entries.items()}


@cache
def _secret_finder() -> re.Pattern[str]:
    classes = _finder()[1]
    entries = (entry for word in Word for entry in _lists()[word.name])
    return _pattern([entry for entry in entries if classes[entry.translate(_GAPS)] in SECRETS])


def compile_finders() -> None:
    """It takes a fifth of a second, which would otherwise delay the first scan."""
    _finder()
    _secret_finder()


def find_words(text: str) -> list[Mention]:
    pattern, classes = _finder()
    mentions = []
    for match in scan(pattern, text):
        (start, end), typed = match.span(), match[1] or match[0]
        word = classes.get(typed) or classes.get(typed.lower().translate(_GAPS))
        if word and not (end - start == 3 and _is_across_words(text, start, end)):
            mentions.append(Mention(start, end, word))
    return mentions


def may_name_a_secret(text: str) -> bool:
    """False if `find_words` would find no word of `SECRETS`, at a fraction of its cost."""
    return next(scan(_secret_finder(), text), None) is not None


def _is_across_words(text: str, start: int, end: int) -> bool:
    """`생 일` in `고생 일찍` is the end of one word and the start of the next."""
    is_split_pair = text[start + 1] == " "
    return is_split_pair and (text[start - 1 : start].isalpha() or text[end : end + 1].isalpha())


# A surname and two syllables: not proof of a name, but enough to ask the name model about.
LIKE_A_NAME = (
    r"(?<![가-힣])[김이박최정강조윤장임한오서신권황안송류전홍고문양손배백허유남심노하곽성차주우구민나진지엄채"
    r"원천방공현함변염여추도소석선설마길연위표명기반라왕금옥육인맹제모탁국어은편용예경봉]"
    r"[가-힣][가-힣](?<![일에는을를요])"
)
