"""Reads Korean or English text into the terms that tools are searched by."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files

from hub_core.tokens import SUFFIX_PATTERN
from orchestrator.model.vocabulary import stem
from pii_gateway.detection.names.morphemes import Analyser, Morpheme
from prompts.planner_data import VOCABULARY

WORD, ENGLISH, PAIR, MEANING, ACTION = "word", "english", "pair", "meaning", "action"
Term = tuple[str, str]
"""Its kind and its text. A pair is two syllables, which match however a compound is split. A
meaning is a group of the thesaurus. An action, such as "look up", is no topic by itself."""

_TOKEN = re.compile(f"[A-Z_]{{1,40}}_{SUFFIX_PATTERN}")
_BREAK = re.compile(r"[,;?!\n·/]|\.\s|\b(?:and|then|also|plus)\b|그리고|및")
_JOINING_ENDINGS = ("고", "지", "며")
_NOUNS, _VERBS = ("NNG", "NNP", "XR"), ("VV", "VA")
_LONGEST_PHRASE = 8
_CHANGE_VERBS = {"변경": ["바꾸다", "바뀌다", "고치다", "옮기다", "switch"], "발송": ["보내다"]}


@dataclass(frozen=True, slots=True)
class Clause:
    terms: frozenset[Term]
    morphemes: dict[str, int]
    """Kiwi's number for each Korean word that it knows."""


class TermReader:
    """Threads may share one."""

    def __init__(self, analyser: Analyser, thesaurus: Sequence[Sequence[str]]) -> None:
        self._analyser = analyser
        self._meanings: dict[str, set[Term]] = defaultdict(set)
        for kind, groups in (
            (ACTION, [VOCABULARY["look_up"], *VOCABULARY["changes"]]),
            (MEANING, [*VOCABULARY["synonyms"], *thesaurus]),
        ):
            for group in groups:
                for word in (*group, *_CHANGE_VERBS.get(group[0], ())):
                    self._meanings[_key(word)].add((kind, group[0]))
        self._openings = {key[:end] for key in self._meanings for end in range(len(key) + 1)}
        actions = (key for key, terms in self._meanings.items() if ACTION in dict(terms))
        self._no_topics = {*actions, *map(_key, VOCABULARY["filler"])}

    def clauses(self, text: str) -> list[Clause]:
        """The text, cut wherever another request may begin."""
        text = _TOKEN.sub(" ", unicodedata.normalize("NFKC", text))
        text = re.sub("(?<=[a-z])(?=[A-Z])", " ", text).lower()
        parts = self._analyser.split(text)
        ends = {found.end() for found in _BREAK.finditer(text)} | {len(text)}
        ends |= {part.end for part in parts if _joins_clauses(part)}
        clauses, start = [], 0
        for end in sorted(ends):
            within = [part for part in parts if start <= part.start < end]
            clauses.append(self._clause(text, text[start:end], within))
            start = end
        return [clause for clause in clauses if clause.terms]

    def similarity(self, morpheme: int, others: Sequence[int]) -> list[float]:
        """The cosines between Kiwi's word embeddings."""
        between = self._analyser.kiwi.morpheme_similarity
        return [between(morpheme, other) for other in others]

    def _clause(self, text: str, own_text: str, parts: Sequence[Morpheme]) -> Clause:
        english = list(map(stem, re.findall("[a-z]+", own_text)))
        korean = {_lemma(part): part.rank for part in parts if _has_content(part)}
        phrases = {*korean, *_phrases(text, parts, self._openings)}
        phrases |= {" ".join(english[at : at + n]) for at in range(len(english)) for n in (1, 2)}
        terms = {term for key in self._meanings.keys() & phrases for term in self._meanings[key]}
        terms |= {(WORD, word) for word in korean if word not in self._no_topics}
        terms |= {(ENGLISH, word) for word in english if word not in self._no_topics}
        terms |= {(PAIR, pair) for pair in _pairs(text, parts) if pair not in self._no_topics}
        known = {word: rank for word, rank in korean.items() if rank and (WORD, word) in terms}
        return Clause(frozenset(terms), known)


def read_thesaurus() -> list[list[str]]:
    lines = (files(__package__) / "thesaurus.txt").read_text("utf-8").splitlines()
    return [line.split(", ") for line in lines if line and not line.startswith("#")]


def _key(phrase: str) -> str:
    return " ".join(map(stem, phrase.split())) if phrase.isascii() else phrase.replace(" ", "")


def _joins_clauses(part: Morpheme) -> bool:
    return part.tag == "JC" or (part.tag == "EC" and part.form.endswith(_JOINING_ENDINGS))


def _has_content(part: Morpheme) -> bool:
    return part.tag.startswith((*_NOUNS, *_VERBS)) and _lemma(part) not in ("하다", "있다", "되다")


def _lemma(part: Morpheme) -> str:
    return f"{part.form}다" if part.tag.startswith(_VERBS) else part.form


def _phrases(text: str, parts: Sequence[Morpheme], openings: set[str]) -> Iterator[str]:
    """Each run of whole morphemes that is one of the `openings`, and each piece of a noun."""
    for at, first in enumerate(parts):
        for last in parts[at : at + _LONGEST_PHRASE]:
            phrase = text[first.start : last.end].replace(" ", "")
            if last.end - first.start > _LONGEST_PHRASE or phrase not in openings:
                break
            if len(phrase) > 1 or first.tag in ("MM", "MAG"):
                yield phrase
        if first.tag in _NOUNS and len(first.form) > 2:
            yield from (first.form[i : i + n] for i in range(len(first.form) - 1) for n in (2, 3))


def _pairs(text: str, parts: Sequence[Morpheme]) -> Iterator[str]:
    """The pairs of syllables within a noun, or between it and its neighbour in a compound."""
    nominal = [part for part in parts if part.tag.startswith(("NN", "XR", "XPN", "XSN", "MM"))]
    places = {at for part in nominal for at in range(part.start, part.end)}
    for at in places:
        following = at + 2 if text[at + 1 : at + 2] == " " else at + 1
        if following in places:
            yield text[at] + text[following]
