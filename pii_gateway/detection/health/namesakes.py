"""Tells a person from a health detail where a name is spelled like one, as 양수경 and 장태열 are.

The name model takes almost any three syllables after a surname for a name, 성홍열 included. So the
rest of the word must also be a given name, or end as many do.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache

from presidio_analyzer import RecognizerResult

from hub_core.tokens import Kind
from pii_gateway.detection.health.details import Detail
from pii_gateway.detection.names.cues import Cue, read_cue
from pii_gateway.detection.names.decoding import CERTAIN
from pii_gateway.detection.names.given import NAME_ENDING
from pii_gateway.detection.names.lexicon import Lexicon, Shelf
from pii_gateway.detection.names.network import MODEL_FILE, load_model
from pii_gateway.detection.words import LIKE_A_NAME, Word, find_words

_NAME = re.compile(LIKE_A_NAME)
_ADDRESSED = re.compile(" ?(?:고객|[님씨])")
# Diagnoses have names too.
_OF_ANYTHING = ("name", "nm")
_MANY_NAMES = 25


def namesakes(
    text: str,
    cue: str,
    people: Sequence[RecognizerResult],
    found: Sequence[tuple[Kind, Detail]],
    is_term: Callable[[str], bool],
) -> list[RecognizerResult]:
    """Those of the `people` whom the `found` details have taken for medical words."""
    taken: dict[int, tuple[Kind, Detail]] = {}
    for kind, detail in found if people else ():
        taken.update(dict.fromkeys(range(detail.start, detail.end), (kind, detail)))

    def is_a_namesake(one: RecognizerResult) -> bool:
        rival, word = taken.get(one.end - 1) or taken.get(one.start), text[one.start : one.end]
        if rival is None or not _is_a_sure_name(text, one):
            return False
        kind, detail = rival
        if kind == Kind.HOSPITAL and detail.end - detail.start > len(word):
            return False  # A clinic bears its doctor's name.
        is_listed = kind == Kind.HOSPITAL or is_term(word)
        if is_listed and not (_ADDRESSED.match(text, one.end) or (word == text and _asks_who(cue))):
            return False
        return may_be_a_name(word, is_listed=is_listed)

    return list(filter(is_a_namesake, people))


def may_be_a_name(word: str, *, is_listed: bool) -> bool:
    """`is_listed` says that the word is a term of its own, and no mere compound of two."""
    if not _NAME.fullmatch(word):
        return False
    return _is_given(word[1:]) or (not is_listed and _ends_many_names(word[-1]))


def _is_a_sure_name(text: str, one: RecognizerResult) -> bool:
    is_sure = one.entity_type == Kind.PERSON and one.score > CERTAIN
    return is_sure and NAME_ENDING.match(text, one.end) is not None


def _asks_who(cue: str) -> bool:
    if cue.lower() in _OF_ANYTHING or read_cue(cue) is not Cue.NAME:
        return False
    return all(mention.word is not Word.HEALTH for mention in find_words(cue))


def _is_given(name: str) -> bool:
    return bool(_names().get(Shelf.GIVEN, name))


@cache
def _ends_many_names(syllable: str) -> bool:
    firsts = map(chr, range(ord("가"), ord("힣") + 1))
    return sum(_is_given(first + syllable) for first in firsts) >= _MANY_NAMES


@cache
def _names() -> Lexicon:
    """Loaded at the first such clash, which most processes never meet."""
    return load_model(MODEL_FILE)[1]
