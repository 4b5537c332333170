"""The roles that words play in or around a health detail, looked up by hash."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from zlib import crc32

VOCABULARY = Path(__file__).with_name("vocabulary")
UNIT = re.compile(r"[가-힣]|[A-Za-zÀ-ÖØ-öø-ɏ]+|[0-9]+(?:\.[0-9]+)?")
"""What a key is made of: a syllable, a spelled word or a number."""
_BASE, _MODULUS = 1_000_000_007, 2**44 - 17


class Role:
    """Bits. The files in `vocabulary/` say what each of the first group means.

    They are plain numbers, because reading an enum's member would double the time of a scan.
    """

    TERM = 1 << 0
    WEAK = 1 << 1
    ABBREVIATION = 1 << 2
    CATEGORY = 1 << 3
    MEASURE = 1 << 4
    SITE = 1 << 5
    HEAD = 1 << 6
    EPONYM = 1 << 7
    MODIFIER = 1 << 8
    TAIL = 1 << 9
    INJURY = 1 << 10
    CUE = 1 << 11
    DRUG_CUE = 1 << 12
    HINT = 1 << 13
    LEAD = 1 << 14
    TOPIC = 1 << 15
    LABEL = 1 << 16
    RIDER = 1 << 17
    BENEFIT = 1 << 18
    COST = 1 << 19
    PLAIN = 1 << 20
    GRAMMAR = 1 << 21
    STOP = 1 << 22
    FACILITY = 1 << 23
    SPECIALTY = 1 << 24
    GENERIC = 1 << 25
    TRADE_NAME = 1 << 26
    PROVIDER = 1 << 27
    FORM = 1 << 28
    FILLER = 1 << 29
    OPERATION = 1 << 30
    STEM = 1 << 31
    PROVIDER_LABEL = 1 << 32

    SPACED = 1 << 33
    """A Korean entry that is listed with a space in it."""
    DERIVED = 1 << 34
    """A word of the disease classification."""
    NOUN = 1 << 35
    COMMON = 1 << 36
    """An ordinary word."""
    PROPER = 1 << 37
    """A well-known proper noun."""
    CODE = 1 << 38
    """A category of the disease classification, such as C73."""
    OPENING = 1 << 39
    """A longer entry starts with this."""
    OPENS_A_TERM = 1 << 40

    NUMBER = 1 << 41
    LATIN = 1 << 42
    UNKNOWN = 1 << 43
    GUESS = 1 << 44
    """An unlisted word, which the spelling model has scored."""


def code_of(unit: str) -> int:
    return ord(unit) if unit >= "가" else crc32(unit.lower().encode())


def extended(key: int, code: int) -> int:
    return (key * _BASE + code) % _MODULUS


def keys_of(entry: str) -> Iterator[int]:
    """The key of each opening of an entry. The last is the entry's own."""
    key = 0
    for unit in UNIT.findall(entry):
        key = extended(key, code_of(unit))
        yield key


def read_vocabulary() -> dict[str, int]:
    roles: dict[str, int] = defaultdict(int)
    for path in sorted(VOCABULARY.glob("*.txt")):
        role = 0
        for line in path.read_text("utf-8").splitlines():
            if line.startswith("["):
                role = getattr(Role, line.strip("[]").upper())
            elif not line.startswith("//"):
                for word in line.split():
                    roles[word.replace("+", " ")] |= role | (Role.SPACED * ("+" in word))
    for word, role in list(roles.items()):
        if (
            len(word) > 2
            and word.isascii()
            and not role & (Role.STOP | Role.ABBREVIATION | Role.STEM)
        ):
            roles.setdefault(word + "s", role)
    return dict(roles)


def index(entries: Mapping[str, int]) -> dict[int, int]:
    """The roles of each entry, and of its openings, by key."""
    roles: dict[int, int] = defaultdict(int)
    for entry, role in entries.items():
        *openings, whole = keys_of(entry)
        roles[whole] |= role
        for key in openings:
            roles[key] |= Role.OPENING | Role.OPENS_A_TERM * bool(role & Role.TERM)
    return dict(roles)


class Lexicon:
    def __init__(self, derived: Mapping[int, int], vocabulary: Mapping[str, int]) -> None:
        """The vocabulary overrules the roles that training derived."""
        self.roles = dict(derived)
        words = {word: role for word, role in vocabulary.items() if role != Role.STEM}
        for key, role in index(words).items():
            known = self.roles.get(key, 0)
            openings = Role.OPENING | Role.OPENS_A_TERM
            self.roles[key] = role | (known & openings if role & ~openings else known)

    def opens_a_term(self, word: str) -> bool:
        return bool(self.get(word) & Role.OPENS_A_TERM)

    def get(self, entry: str) -> int:
        keys = list(keys_of(entry))
        return self.roles.get(keys[-1], 0) if keys else 0
