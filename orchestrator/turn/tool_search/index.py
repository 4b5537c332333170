"""An inverted index of one set of tools, and their ranking for a text."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hub_core.manifest import ToolManifest
from orchestrator.turn.tool_search.terms import (
    ACTION,
    ENGLISH,
    MEANING,
    PAIR,
    WORD,
    Clause,
    Term,
    TermReader,
)

_TITLE, _EXAMPLE, _OUTPUT, _NAME, _DESCRIPTION, _INPUT = 1.0, 0.7, 0.45, 0.4, 0.4, 0.25
# A Korean word also scores by its pairs of syllables, which an English one lacks.
_KIND_WEIGHTS = {ENGLISH: 1.0, WORD: 0.7, PAIR: 0.35, MEANING: 1.0, ACTION: 0.6}
# A part with more terms than this counts for less, so that a wordy tool does not match everything.
# Examples are exempt, since adding one must not weaken the others.
_USUAL_TERMS = 40
_LEAST_SIMILARITY, _NEIGHBOURS, _NEIGHBOUR_WEIGHT = 0.5, 4, 3.0
# What a term still counts for once a tool has been picked that matches it.
_ONCE_COVERED = 0.75
# These bound the work for a long text.
_MOST_CLAUSES, _MOST_UNKNOWN_WORDS, _CANDIDATES = 12, 12, 200
# A longer text is a pasted one, with the request at its start or end. Reading all of it would hold
# the interpreter lock, and so every other caller, for tens of milliseconds.
_ENDS_READ = 300
# A few hundred words make up most of what is said, and each costs a cosine with every tool word.
_NEAR_KEPT = 1024

_Query = dict[Term, float]


class Match(NamedTuple):
    alias: str
    score: float
    """About 1 for a rare word of the tool's title."""
    is_literal: bool
    """False if only the embeddings tie it to the text."""


@dataclass(frozen=True, slots=True)
class Profile:
    """What one tool is found by."""

    alias: str
    weights: dict[Term, float]
    title: frozenset[Term]
    morphemes: dict[str, int]

    @classmethod
    def of(cls, manifest: ToolManifest, reader: TermReader) -> "Profile":
        parts = {
            "title": (manifest.title, _TITLE),
            "examples": ("\n".join(manifest.examples), _EXAMPLE),
            "outputs": ("\n".join(_labels(manifest.output_schema)), _OUTPUT),
            "name": (manifest.name, _NAME),
            "description": (manifest.description, _DESCRIPTION),
            "inputs": ("\n".join(_labels(manifest.input_schema)), _INPUT),
        }
        read = {name: _joined(reader.clauses(text[:4000])) for name, (text, _) in parts.items()}
        weights: dict[Term, float] = {}
        for name, (_, weight) in parts.items():
            terms = read[name].terms
            if name != "examples":
                weight *= math.sqrt(_USUAL_TERMS / max(len(terms), _USUAL_TERMS))
            weights |= {term: max(weight, weights.get(term, 0)) for term in terms}
        morphemes = read["title"].morphemes | read["outputs"].morphemes
        return cls(manifest.alias, weights, read["title"].terms, morphemes)


class _Postings(NamedTuple):
    tools: NDArray[np.intp]
    scores: NDArray[np.float64]
    title_shares: NDArray[np.float64]
    """How much of each tool's title the term makes up."""


class ToolIndex:
    """It never changes, so threads may share one."""

    def __init__(self, profiles: Sequence[Profile], reader: TermReader) -> None:
        self._aliases, self._reader = [profile.alias for profile in profiles], reader
        having: dict[Term, list[int]] = defaultdict(list)
        for at, profile in enumerate(profiles):
            for term in profile.weights:
                having[term].append(at)
        count = len(profiles)
        worth = {
            term: _KIND_WEIGHTS[term[0]] * math.log1p(count / len(tools)) / math.log1p(count)
            for term, tools in having.items()
        }
        titles = [math.fsum(map(worth.__getitem__, profile.title)) for profile in profiles]
        self._postings = {
            term: _Postings(
                np.array(tools),
                np.array([profiles[at].weights[term] for at in tools]) * worth[term],
                np.array(
                    [worth[term] / titles[at] if term in profiles[at].title else 0 for at in tools]
                ),
            )
            for term, tools in having.items()
        }
        morphemes = dict(sorted(chain.from_iterable(one.morphemes.items() for one in profiles)))
        self._words, self._morphemes = list(morphemes), list(morphemes.values())
        self._near = lru_cache(_NEAR_KEPT)(self._find_near)

    def search(self, text: str, count: int) -> list[Match]:
        """The closest first. Each clause takes its turn, so that each request gets a tool."""
        if len(text) > 2 * _ENDS_READ:
            text = f"{text[:_ENDS_READ]}\n{text[-_ENDS_READ:]}"
        clauses = self._reader.clauses(text)
        whole = _joined(clauses)
        unknown = (
            pair for pair in whole.morphemes.items() if (WORD, pair[0]) not in self._postings
        )
        near = {word: self._near(rank) for word, rank in islice(unknown, _MOST_UNKNOWN_WORDS)}
        rankings = [self._ranking(_query(whole, near), count)]
        if len(clauses) > 1:
            each = (self._ranking(_query(clause, near), count) for clause in clauses)
            rankings += sorted(filter(None, each), key=lambda one: -one[0].score)[:_MOST_CLAUSES]
        best: dict[str, Match] = {}
        for match in filter(None, chain.from_iterable(zip_longest(*rankings))):
            best[match.alias] = max(match, best.get(match.alias, match))
        return list(best.values())[:count]

    def _find_near(self, morpheme: int) -> _Query:
        """The tools' words that are closest in meaning to one that no tool has."""
        cosines = self._reader.similarity(morpheme, self._morphemes)
        close = [at for at, cosine in enumerate(cosines) if cosine > _LEAST_SIMILARITY]
        return {
            (WORD, self._words[at]): _NEIGHBOUR_WEIGHT * (cosines[at] - _LEAST_SIMILARITY)
            for at in sorted(close, key=lambda at: -cosines[at])[:_NEIGHBOURS]
        }

    def _ranking(self, query: _Query, count: int) -> list[Match]:
        """Picks one tool at a time, and then favours the terms that no pick has matched yet."""
        if not (terms := sorted(query.keys() & self._postings.keys())):
            return []
        scores = np.zeros((len(terms), len(self._aliases)))
        title_share = np.zeros(len(self._aliases))
        for row, term in enumerate(terms):
            postings = self._postings[term]
            scores[row, postings.tools] = query[term] * postings.scores
            title_share[postings.tools] += min(query[term], 1) * postings.title_shares
        is_on_topic = scores[[kind != ACTION for kind, _ in terms]].any(axis=0)
        literal = scores[[term[0] != ACTION and query[term] == 1 for term in terms]].sum(axis=0)
        boost = is_on_topic * (1 + title_share)
        totals = scores.sum(axis=0) * boost
        tools = np.argsort(-totals, kind="stable")[: min(_CANDIDATES, np.count_nonzero(totals))]
        scores, weights, picks = scores[:, tools] * boost[tools], np.ones(len(terms)), []
        covering = np.where(scores.T > 0, _ONCE_COVERED, 1)
        for _ in range(min(count, len(tools))):
            picks.append(pick := weights.dot(scores).argmax())
            weights *= covering[pick]
            scores[:, pick] = 0
        picked = tools[picks]
        aliases = map(self._aliases.__getitem__, picked.tolist())
        return list(map(Match, aliases, totals[picked].tolist(), (literal[picked] > 0).tolist()))


def _query(clause: Clause, near: dict[str, _Query]) -> _Query:
    query: _Query = {}
    for word in clause.morphemes:
        query |= {term: max(w, query.get(term, 0)) for term, w in near.get(word, {}).items()}
    return query | dict.fromkeys(clause.terms, 1.0)


def _joined(clauses: Iterable[Clause]) -> Clause:
    terms, morphemes = set[Term](), dict[str, int]()
    for clause in clauses:
        terms |= clause.terms
        morphemes |= clause.morphemes
    return Clause(frozenset(terms), morphemes)


def _labels(schema: Any) -> Iterator[str]:
    """Each field's name, and its title or else the opening of its description."""
    if isinstance(schema, dict):
        fields = schema.get("properties")
        for name, field in fields.items() if isinstance(fields, dict) else ():
            label = isinstance(field, dict) and (field.get("title") or field.get("description"))
            yield from (name, label[:40]) if isinstance(label, str) else (name,)
        schema = list(schema.values())
    for inner in schema if isinstance(schema, list) else ():
        yield from _labels(inner)
