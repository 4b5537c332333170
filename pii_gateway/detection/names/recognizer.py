"""The name and address model, as a Presidio recognizer."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from presidio_analyzer import EntityRecognizer, RecognizerResult
from presidio_analyzer.nlp_engine import NlpArtifacts
from threadpoolctl import threadpool_limits

from hub_core.tokens import Kind
from pii_gateway.detection.names.cues import Cue, read_cue
from pii_gateway.detection.names.features import SPELLED_WORD, Describer
from pii_gateway.detection.names.lexicon import Latin, Shelf, plain
from pii_gateway.detection.names.morphemes import Analyser
from pii_gateway.detection.names.network import MODEL_FILE, REACH, Floats, Label, load_model
from pii_gateway.detection.rules.recognizer import LANGUAGE
from pii_gateway.detection.scanning import scan
from pii_gateway.detection.spans import Span

# Half a value is still a leak, so a span also takes in neighbours with this lower probability.
_POSSIBLE = 0.2
_SURE_OF_FULL_NAME = 0.3
SURE = 0.65
_SURE_OF_TWO = 0.75
CERTAIN = 0.95
_LONGEST_WORD = 30
# 님 may end a name of three syllables, as in 김꽃님.
_TITLE = re.compile(r"(?<=[가-힣]{2})(?: ?(?:고객님|선생님|씨)| 님)$|(?<=[가-힣]{3})님$")
_FULL_NAME = re.compile(
    "[김이박최정강조윤장임한오서신권황안송류전홍고문양손배백허유남심노하곽성차주우구민나진지엄채원"
    "천방공현함변염여추도소석선설마길연위표명기반라왕금옥육인맹제모탁국어은편용예경봉][가-힣]{2}"
)
_WORD_OPENING = re.compile("(?<![가-힣])[가-힣]{2,4}")
_LETTER_RUN = re.compile(r"[가-힣]|[^\W\d_]{2}")
_HINTED = 0.05


class Finding(NamedTuple):
    kind: Kind
    start: int
    end: int
    score: float


def decode(text: str, odds: Floats) -> list[Finding]:
    personal = 1 - odds[:, Label.OUTSIDE]
    findings = list(_read(text, odds, personal))
    return findings + list(_repeats(text, findings, personal))


def _read(text: str, odds: Floats, personal: Floats) -> Iterator[Finding]:
    edges = np.flatnonzero(np.diff(personal > _POSSIBLE, prepend=False, append=False)).tolist()
    for run_start, run_end in zip(edges[::2], edges[1::2], strict=True):
        for start, end in _split(text, odds, run_start, run_end):
            totals = odds[start:end].sum(axis=0).tolist()
            person = totals[Label.PERSON_START] + totals[Label.PERSON]
            address = totals[Label.ADDRESS_START] + totals[Label.ADDRESS]
            kind = Kind.PERSON if person > address else Kind.ADDRESS
            start, end = _tidy(text, kind, start, end)
            if not _LETTER_RUN.search(text, start, end):
                continue
            score = float(personal[start:end].mean())
            if score > _least_score(text, start, end):
                yield Finding(kind, start, end, score)


def _repeats(text: str, findings: list[Finding], personal: Floats) -> Iterator[Finding]:
    """Other mentions of a Korean name, or of its given name, that was clear in one place."""
    names = {
        text[start:end]
        for kind, start, end, score in findings
        if kind == Kind.PERSON and score > CERTAIN
    }
    if not names:
        return
    names |= {name[1:] for name in names if len(name) == 3}
    taken = {index for _, start, end, _ in findings for index in range(start, end)}
    for word in scan(_WORD_OPENING, text):
        start = word.start()
        for end in range(word.end(), start + 1, -1):
            if text[start:end] in names and taken.isdisjoint(range(start, end)):
                # Two syllables are too often an ordinary word to be taken on trust.
                if end - start > 2 or personal[start:end].mean() > _HINTED:
                    yield Finding(Kind.PERSON, start, end, 1.0)
                break


def _least_score(text: str, start: int, end: int) -> float:
    """More is asked of a span that is short, opens inside a word, or opens with a small letter.

    Less is asked of a surname and two syllables, which is most Koreans' whole name.
    """
    if end - start == 1 or text[start - 1 : start].isalpha() or text[start].islower():
        return CERTAIN
    if _FULL_NAME.fullmatch(text, start, end):
        return _SURE_OF_FULL_NAME
    return _SURE_OF_TWO if end - start == 2 else SURE


def _split(text: str, odds: Floats, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Parts a run where a second value opens."""
    opening = odds[start:end, Label.PERSON_START] + odds[start:end, Label.ADDRESS_START]
    for cut in (np.flatnonzero(opening > 0.6) + start).tolist():
        if cut - start > 1 and end - cut > 1 and not text[cut - 1].isalnum():
            yield start, cut
            start = cut
    yield start, end


def _joined(text: str, index: int) -> bool:
    """Whether `index` is inside a spelled word or a number."""
    pair = text[index - 1 : index + 1]
    return len(pair) == 2 and (pair.isdigit() or SPELLED_WORD.fullmatch(pair) is not None)


def _tidy(text: str, kind: Kind, start: int, end: int) -> tuple[int, int]:
    while start < end and not text[start].isalnum():
        start += 1
    while start < end and not (text[end - 1].isalnum() or text[end - 1] == "*"):
        end -= 1
    if start == end:
        return start, end
    first, last = start - _LONGEST_WORD, end + _LONGEST_WORD
    while start > first and _joined(text, start):
        start -= 1
    while end < last and _joined(text, end):
        end += 1
    if text.startswith(")", end) and text.count("(", start, end) > text.count(")", start, end):
        end += 1
    if kind == Kind.PERSON and (title := _TITLE.search(text, start, end)):
        end = title.start()
    return start, end


# Kiwi holds the interpreter lock, so it is given a few milliseconds' worth at a time.
_WINDOW = 400
_LETTERS = re.compile(r"[^\W\d_][ *]{0,2}[^\W\d_]|[가-힣][*\d]")
_CODE = re.compile(r"[A-Za-z0-9_.:/+=-]{1,64}")
_SYLLABLE = "(?:ch|sh|[bdghjkmnprst])?[wy]?(?:ae|eo|eu|ee|oo|ou|ui|[aeiou])(?:ng|[klmn])?"
_ROMANISED = re.compile(f"{_SYLLABLE}[-_.]?{_SYLLABLE}(?:[-_.]?{_SYLLABLE})?")
_ACRONYM = re.compile("[A-Z_]+")
_MIXED_CODE = re.compile(r"[A-Z]{1,3}\d[A-Z\d]*[가-힣]{0,2}")
# A bank's name, or KakaoTalk, which starts the file name of every photo saved from that app.
_BRAND = re.compile("[가-힣]{2}은행|KakaoTalk")
_WANTS_A_COUNSELOR = re.compile("상담[원사] ?(?:연결|바꿔)")
_SHORT_WORD = re.compile("[가-힣]{2,6}")
_ASKED = (Cue.NAME, Cue.ADDRESS, Cue.NAME_OR_ADDRESS)


class NameRecognizer(EntityRecognizer):
    """Reads folded text, and takes the cue from the artifacts' context keywords."""

    def __init__(self, model_file: Path) -> None:
        super().__init__([str(Kind.PERSON), str(Kind.ADDRESS)], supported_language=LANGUAGE)
        self._network, self._lexicon = load_model(model_file)
        self._analyser = Analyser()
        self._describer = Describer(self._analyser, self._lexicon)
        # For matrix products this small, BLAS's own threads only waste CPU.
        threadpool_limits(1, user_api="blas")

    def load(self) -> None:
        """The constructor has loaded everything."""

    def analyze(
        self, text: str, entities: list[str], nlp_artifacts: NlpArtifacts | None = None
    ) -> list[RecognizerResult]:
        if not _LETTERS.search(text, 0, _WINDOW) and len(text) <= _WINDOW:
            return []
        is_code = _CODE.fullmatch(text)
        if is_code and any(map(str.isdigit, text)):
            return []
        cue = read_cue(" ".join(nlp_artifacts.keywords) if nlp_artifacts else "")
        if _WANTS_A_COUNSELOR.match(text):
            cue = Cue.NONE
        if is_code and self._is_label(text, cue):
            return []
        odds = np.concatenate([self._odds(text, at, cue) for at in range(0, len(text), _WINDOW)])
        return [
            RecognizerResult(str(kind), start, end, score)
            for kind, start, end, score in decode(text, odds)
            if kind in entities and (cue in _ASKED or self._stands(text[start:end], score))
        ]

    def is_word(self, name: str) -> bool:
        """Whether a name is also an ordinary word, as 하늘, 하고 and Grace are."""
        if not (parts := self._analyser.split(name)):
            return bool(self._lexicon.get(Shelf.LATIN, plain(name)) & Latin.ENGLISH)
        return parts[-1].tag[0] in "EJ" or (len(parts) == 1 and parts[0].tag != "NNP")

    def possible_names(self, text: str, spans: Sequence[Span]) -> Iterator[Span]:
        """Those of the spans that the model cannot rule out as names."""
        windows: dict[int, Floats] = {}

        def odds_at(index: int) -> Floats:
            start = index - index % _WINDOW
            if start not in windows:
                windows[start] = self._odds(text, start, Cue.NONE)
            return np.asarray(windows[start][index - start])

        for span in spans:
            odds = np.mean([odds_at(index) for index in range(span.start, span.end)], axis=0)
            if odds[Label.PERSON_START] + odds[Label.PERSON] > _HINTED:
                yield span

    def _is_label(self, text: str, cue: Cue) -> bool:
        """Whether a lone spelled word is a label, such as `OK` or `Reinstated`."""
        if cue in _ASKED or ":" in text or "=" in text:
            return False
        word = text.rstrip(".").lower()
        return not self._may_be_name(word)

    def _stands(self, value: str, score: float) -> bool:
        """Whether to keep a finding that no question or key called for."""
        # A noun of three syllables may well be someone's whole name, as 한정식 is.
        enough = SURE if len(value) == 3 else CERTAIN
        return not self._is_jargon(value) and (score > enough or not self._is_noun(value))

    def _is_noun(self, value: str) -> bool:
        """Whether a finding is one common noun, such as 연결, with no given name in it."""
        if not _SHORT_WORD.fullmatch(value) or self._lexicon.get(Shelf.GIVEN, value[-2:]):
            return False
        parts = self._analyser.split(value)
        return len(parts) == 1 and parts[0].tag == "NNG" and parts[0].rarity > 0

    def _is_jargon(self, value: str) -> bool:
        """Whether a finding is only an acronym, a code or a brand, such as `RRN` or `B7W`."""
        if _MIXED_CODE.fullmatch(value) or _BRAND.fullmatch(value):
            return True
        return bool(_ACRONYM.fullmatch(value)) and not self._may_be_name(value.lower())

    def _may_be_name(self, word: str) -> bool:
        classes = self._lexicon.get(Shelf.LATIN, word)
        if classes & Latin.ENGLISH:
            return False
        return bool(classes & (Latin.GIVEN | Latin.SURNAME) or _ROMANISED.fullmatch(word))

    def _odds(self, text: str, start: int, cue: Cue) -> Floats:
        """The probabilities for one window, which is read with a margin on each side."""
        margin = min(start, REACH)
        window = text[start - margin : start + _WINDOW + REACH]
        if _LETTERS.search(window):
            odds = self._network.predict(self._describer.describe(window, cue))
        else:
            odds = np.zeros((len(window), len(Label)), dtype=np.float32)
            odds[:, Label.OUTSIDE] = 1
        return odds[margin : margin + _WINDOW]


@cache
def build_name_recognizer() -> NameRecognizer:
    """The shipped model. It never changes and is large, so a process loads it once."""
    return NameRecognizer(MODEL_FILE)
