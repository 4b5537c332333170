"""How well a request's words match each tool's own words, in Korean or English.

Korean is compared by pairs of syllables, so particles and spacing change little.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Protocol

from hub_core.tokens import SUFFIX_PATTERN
from prompts.planner_data import VOCABULARY

_TITLE, _EXAMPLE, _ALIAS, _DESCRIPTION = 3.0, 2.0, 1.0, 1.0
_VERB_WEIGHT = 0.5
_TOKEN = re.compile(f"[A-Z_]{{1,40}}_{SUFFIX_PATTERN}")


class Described(Protocol):
    @property
    def alias(self) -> str: ...
    @property
    def title(self) -> str: ...
    @property
    def description(self) -> str: ...
    @property
    def examples(self) -> tuple[str, ...]: ...


def stem(word: str) -> str:
    return re.sub("(?<=...)(?:ing|ed|es|e|(?<!s)s)$", "", word)


_GROUPS = [VOCABULARY["look_up"], *VOCABULARY["changes"], *VOCABULARY["synonyms"]]
_STEMS = [set(map(stem, group)) for group in _GROUPS]
MEANINGS = {
    word: [group[0] for group, stems in zip(_GROUPS, _STEMS, strict=True) if word in stems]
    for word in set(map(stem, VOCABULARY["filler"])).union(*_STEMS)
}
_KNOWN_KOREAN = re.compile(
    "|".join(sorted((word for word in MEANINGS if not word.isascii()), key=len, reverse=True))
)

LOOK_UP: str = VOCABULARY["look_up"][0]
CHANGES = frozenset[str](group[0] for group in VOCABULARY["changes"])
VERBS = CHANGES | {LOOK_UP}


def terms(text: str) -> frozenset[str]:
    """What a text is compared by: the meanings of known words, and the pieces of the others."""
    text = _TOKEN.sub(" ", unicodedata.normalize("NFKC", text))
    text = re.sub("(?<=[a-z])(?=[A-Z])", " ", text).lower()
    words = set(map(stem, re.findall("[a-z]+", text)))
    words.update(_KNOWN_KOREAN.findall(text), _KNOWN_KOREAN.findall("".join(text.split())))
    found = {meaning for word in words for meaning in MEANINGS.get(word, [word])}
    for run in re.findall("[가-힣]+", _KNOWN_KOREAN.sub(" ", text)):
        found.update(run[at : at + 2] for at in range(len(run) - 1))
    return frozenset(found)


def relevance(request: str, tools: Sequence[Described]) -> list[float]:
    """A score for each tool. It is 0 unless they share more than a verb."""
    asked = terms(request)
    profiles = [_profile(t.alias, t.title, t.description, t.examples) for t in tools]
    spread = Counter(term for weights, _ in profiles for term in asked & weights.keys())
    rarity = {
        term: math.log(1 + len(tools) / count) * (_VERB_WEIGHT if term in VERBS else 1)
        for term, count in spread.items()
    }
    scores = []
    for weights, phrases in profiles:
        shared = asked & weights.keys()
        total = math.fsum(rarity[term] * weights[term] for term in shared) if shared - VERBS else 0
        scores.append(total * (1 + _closest(asked, phrases)))
    return scores


def _closest(asked: frozenset[str], phrases: Iterable[frozenset[str]]) -> float:
    return max((len(asked & p) / len(asked | p) for p in phrases if p), default=0)


@lru_cache(maxsize=4096)
def _profile(
    alias: str, title: str, description: str, examples: tuple[str, ...]
) -> tuple[dict[str, float], list[frozenset[str]]]:
    phrases = [terms(title), *map(terms, examples)]
    weights = dict.fromkeys(terms(description), _DESCRIPTION)
    weights |= {term: _EXAMPLE for phrase in phrases[1:] for term in phrase}
    weights |= dict.fromkeys(phrases[0], _TITLE)
    for term in terms(alias.replace("_", " ")):
        weights[term] = weights.get(term, 0) + _ALIAS
    return weights, phrases
