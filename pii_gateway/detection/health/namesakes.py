"""Tells a person from a health detail where a name is spelled like one, as 양수경 and 장태열 are.

The name model takes almost any three syllables after a surname for a name, 성홍열 included. So the
rest of the word must also be a given name, or end as many do.
"""

import re
from collections.abc import Callable, Sequence

from presidio_analyzer import RecognizerResult

from hub_core.tokens import Kind
from pii_gateway.detection.health.details import Detail
from pii_gateway.detection.names.cues import Cue, read_cue
from pii_gateway.detection.names.decoding import CERTAIN
from pii_gateway.detection.names.given import NAME_ENDING, NameJudge
from pii_gateway.detection.words import Word, find_words

_ADDRESSED = re.compile(" ?(?:고객|[님씨])")
# Diagnoses have names too.
_OF_ANYTHING = ("name", "nm")


def namesakes(
    text: str,
    cue: str,
    people: Sequence[RecognizerResult],
    found: Sequence[tuple[Kind, Detail]],
    is_term: Callable[[str], bool],
    judge: NameJudge,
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
        return judge.is_namelike(word, is_a_term=is_listed)

    return list(filter(is_a_namesake, people))


def _is_a_sure_name(text: str, one: RecognizerResult) -> bool:
    is_sure = one.entity_type == Kind.PERSON and one.score > CERTAIN
    return is_sure and NAME_ENDING.match(text, one.end) is not None


def _asks_who(cue: str) -> bool:
    if cue.lower() in _OF_ANYTHING or read_cue(cue) is not Cue.NAME:
        return False
    return all(mention.word is not Word.HEALTH for mention in find_words(cue))
