"""Runs the recognizers over a text and settles their findings into spans."""

import re
import secrets
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from operator import attrgetter
from typing import TypeVar

from presidio_analyzer import EntityRecognizer, RecognizerResult

from hub_core.tokens import TokenGrammar
from pii_gateway.detection.briefing import GUESSED, JOINED, UNLABELLED, Briefing, analyze_all
from pii_gateway.detection.context import Context, Cue
from pii_gateway.detection.dates import this_year
from pii_gateway.detection.folding import BLANK, Folded, blank_tokens, fold_characters
from pii_gateway.detection.health.recognizer import HealthFinder
from pii_gateway.detection.known import KnownValues
from pii_gateway.detection.names.given import NameJudge
from pii_gateway.detection.operator_rules import AllowList, PluggedRecognizer
from pii_gateway.detection.rules.recognizer import RuleRecognizer
from pii_gateway.detection.rules.unmistakable import find_unmistakable
from pii_gateway.detection.scanning import scan
from pii_gateway.detection.spans import SECRET, Claims, Span
from pii_gateway.detection.spelled import spelled_digits
from pii_gateway.detection.structure.layout import Layout
from pii_gateway.detection.structure.rereading import reread
from pii_gateway.detection.structure.spreading import spread
from pii_gateway.detection.values import canonical

T = TypeVar("T")

_LONGEST = 200
# How many texts the recognizers are given at once.
_BATCH = 256


class CleanTexts:
    """Holds no text: only digests, under a random key that never leaves the process.

    Threads may share one. A race between them costs one more scan at worst.
    """

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._key = secrets.token_bytes(16)
        self._digests: set[bytes] = set()

    def digest(self, text: str, cue: str, wary: bool = False) -> bytes | None:
        """None for a text that is not to be remembered."""
        if not self._capacity or len(text) + len(cue) > _LONGEST:
            return None
        # Whether a date is old enough to be a birth date depends on the year.
        message = f"{this_year()} {wary} {len(cue)} {cue}{text}".encode("utf-8", "surrogatepass")
        return blake2b(message, key=self._key, digest_size=16).digest()

    def __contains__(self, digest: bytes | None) -> bool:
        return digest in self._digests

    def __len__(self) -> int:
        return len(self._digests)

    def add(self, digest: bytes) -> None:
        if len(self._digests) >= self._capacity:
            self._digests.clear()
        self._digests.add(digest)


_BLANKS = re.compile(f"{BLANK}{BLANK}*")


class Detector:
    """Finds personal data. Threads may share one.

    Where findings overlap, the earlier recognizer wins, and the later one keeps what is left.
    Recognizers are called directly: `AnalyzerEngine` compares every result with every other.
    """

    def __init__(
        self,
        recognizers: Sequence[EntityRecognizer],
        allow_list: AllowList,
        remembered: int = 0,
        *,
        names: NameJudge | None = None,
        health: HealthFinder | None = None,
    ) -> None:
        self._names = names
        self._health = health
        self._clean = CleanTexts(remembered)
        self.is_quick = not any(isinstance(one, PluggedRecognizer) for one in recognizers)
        """False if an operator's code may take any time, even for a short text."""
        self._allow_list = allow_list
        self._recognizers = [
            (one, not isinstance(one, RuleRecognizer | PluggedRecognizer)) for one in recognizers
        ]
        """Each with whether it is also shown a text's cells, fields and turns alone."""
        kinds = {kind for recognizer in recognizers for kind in recognizer.supported_entities}
        self._kinds = frozenset(kinds)
        self.grammar = TokenGrammar(kinds - {SECRET})

    def detect(self, text: str, cue: str = "", *, wary: bool = False) -> list[Span]:
        """The spans of `text`, in order, clear of each other and of existing tokens.

        `cue` is what came just before, and is not itself scanned: the assistant's last message,
        or the JSON key of a value. `wary` says that the conversation already holds a finding,
        so that less evidence is enough for the next.
        """
        digest = self._clean.digest(text, cue, wary)
        if digest in self._clean:
            return []
        spans = self._find([(text, cue)], wary)[0]
        if digest and not spans:
            self._clean.add(digest)
        return spans

    def detect_all(
        self, texts: Sequence[tuple[str, str]], *, wary: bool = False
    ) -> list[list[Span]]:
        """What `detect` finds in each of these texts, which come with their cues."""
        digests = {one: self._clean.digest(*one, wary) for one in dict.fromkeys(texts)}
        unread = [one for one, digest in digests.items() if digest not in self._clean]
        found: dict[tuple[str, str], list[Span]] = {}
        for first in range(0, len(unread), _BATCH):
            batch = unread[first : first + _BATCH]
            found.update(zip(batch, self._find(batch, wary), strict=True))
        for one, spans in found.items():
            if not spans and (digest := digests[one]):
                self._clean.add(digest)
        return [list(found.get(one, ())) for one in texts]

    def index(self, values: Iterable[tuple[str, str]]) -> KnownValues:
        """Finds these kinds and canonical values wherever they appear again."""
        return KnownValues(values, self._names)

    def find_known(self, known: KnownValues, text: str) -> list[Span]:
        """Masking searches an index through here, so that a long search can run elsewhere."""
        return known.find(text)

    def paced(self, items: Iterable[T]) -> Iterable[T]:
        """For a loop that may be long. Under a scheduler, other work gets its turn meanwhile."""
        return items

    def may_hold_health(self, text: str) -> bool:
        """False if the text has no word that is worth a scan for health details."""
        return self._health is not None and self._health.may_be_in(text)

    def may_be_health(self, word: str) -> bool:
        """`may_hold_health` for one Korean word, and quick enough to ask of thousands."""
        return self._health is not None and self._health.may_be_a_detail(word)

    def is_also_a_name(self, word: str) -> bool:
        """Whether people are called by a word that reads as a health detail, as by 박동기."""
        if self._names is None or self._health is None:
            return False
        return self._names.is_namelike(word, is_a_term=self._health.is_term(word))

    def without_allowed(self, text: str, spans: list[Span]) -> list[Span]:
        """The spans, less what the operator's allow list lets through."""
        return self._allow_list.sift(text, spans)

    def is_common(self, word: str) -> bool:
        """Whether the dictionaries know a word, and as neither a name nor a word of medicine."""
        if self._names is None or self._health is None:
            return False
        return self._names.is_common(word) and not self._health.is_medical(word)

    def is_body_site(self, word: str) -> bool:
        return self._health is not None and self._health.is_site(word)

    def open_health_end(self, text: str) -> int:
        """Where the part begins that more text could still turn into a health detail."""
        return self._health.open_end(text) if self._health else len(text)

    def redact(self, text: str) -> str:
        """The text with `[KIND]` in place of each span, for logs."""
        pieces: list[str] = []
        position = 0
        for span in self.detect(text):
            pieces += (text[position : span.start], f"[{span.kind}]")
            position = span.end
        return "".join(pieces) + text[position:]

    def _find(self, texts: Sequence[tuple[str, str]], wary: bool) -> list[list[Span]]:
        folded = [folded_for_scanning(blank_tokens(text, self.grammar)) for text, _ in texts]
        layouts = [Layout(one.text) for one in folded]
        readings = {cue: Cue(cue) for cue in {cue for _, cue in texts}}
        briefings = [
            Briefing(cue, wary=wary, layout=layout, reading=readings[cue])
            for (_, cue), layout in zip(texts, layouts, strict=True)
        ]
        results = self._results([one.text for one in folded], briefings)
        return [
            self._settle(text, one, layout, found) if found or layout.columns else []
            for (text, _), one, layout, found in zip(texts, folded, layouts, results, strict=True)
        ]

    def _results(self, texts: list[str], briefings: list[Briefing]) -> list[list[RecognizerResult]]:
        """For each text, in order of precedence."""
        results: list[list[RecognizerResult]] = [[] for _ in texts]
        for recognizer, reads_parts in self._recognizers:
            answers = analyze_all(recognizer, texts, briefings)
            for text, briefing, found, kept in zip(texts, briefings, answers, results, strict=True):
                if found := reread(recognizer, text, briefing, found) if reads_parts else found:
                    briefing.wary = True
                    kept += sorted(found, key=lambda one: (-one.score, one.start - one.end))
        return results

    def _settle(
        self, text: str, folded: Folded, layout: Layout, results: list[RecognizerResult]
    ) -> list[Span]:
        claims = Claims(len(folded.text))
        for blank in scan(_BLANKS, folded.text) if BLANK in folded.text else ():
            claims.take(*blank.span())
        spans = [
            _span(text, folded, result, start, end)
            for result in spread(folded.text, layout, results)
            if result.entity_type in self._kinds
            for start, end in _claim(claims, folded.text, result)
        ]
        return self._allow_list.sift(text, sorted(spans, key=attrgetter("start")))


def folded_for_scanning(text: str) -> Folded:
    """An O or an 일 beside a number that is whole without it is no digit of that number."""
    letters = fold_characters(text)
    if not (edits := spelled_digits(letters.text)):
        return letters
    whole = find_unmistakable(Context(letters.text, ""))
    edges = {edge for hit in whole for edge in (hit.start, hit.end)}
    return Folded(letters, (edit for edit in edits if edges.isdisjoint(edit[:2])))


def _claim(claims: Claims, text: str, result: RecognizerResult) -> Iterator[tuple[int, int]]:
    for start, end in claims.free_parts(result.start, result.end):
        part = text[start:end]
        if part.strip() and (result.entity_type == SECRET or any(map(str.isalnum, part))):
            claims.take(start, end)
            yield end - len(part.lstrip()), start + len(part.rstrip())


def _span(text: str, folded: Folded, result: RecognizerResult, start: int, end: int) -> Span:
    start, end = folded.origin(start, end)
    kind, metadata = result.entity_type, result.recognition_metadata or {}
    value = "" if kind == SECRET else metadata.get(JOINED) or canonical(kind, text[start:end])
    guessed, unlabelled = bool(metadata.get(GUESSED)), bool(metadata.get(UNLABELLED))
    return Span(start, end, kind, value, guessed, unlabelled)
