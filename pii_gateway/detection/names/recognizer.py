"""The name and address model, as a Presidio recognizer."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from presidio_analyzer import EntityRecognizer, RecognizerResult
from presidio_analyzer.nlp_engine import NlpArtifacts
from threadpoolctl import threadpool_limits

from hub_core.tokens import Kind
from pii_gateway.detection.briefing import LANGUAGE, Briefing, briefing_of
from pii_gateway.detection.names.cues import Cue, read_cue
from pii_gateway.detection.names.decoding import CERTAIN, HINTED, decode
from pii_gateway.detection.names.features import Describer
from pii_gateway.detection.names.given import HONORIFIC
from pii_gateway.detection.names.lexicon import Latin, Shelf, plain
from pii_gateway.detection.names.morphemes import Analyser
from pii_gateway.detection.names.network import (
    MODEL_FILE,
    REACH,
    Floats,
    Label,
    Predictor,
    load_model,
)
from pii_gateway.detection.spans import Span
from pii_gateway.detection.words import LIKE_A_NAME, Word, find_words

# Kiwi holds the interpreter lock, so it is given a few milliseconds' worth at a time.
_WINDOW = 400
_LETTERS = re.compile(r"[^\W\d_][ *]{0,2}[^\W\d_]|[가-힣][*\d]")
# Most values in a tool's result are such codes. One that ends as a file does may name its owner.
_CODE = re.compile(r"(?=.*\d)[A-Za-z0-9_.:/+=-]{1,64}")
_ASKED = (Cue.NAME, Cue.ADDRESS, Cue.NAME_OR_ADDRESS)
_BUSINESS = (Word.THING, Word.EVENT, Word.LOOKUP, Word.AMOUNT)
_MANY_NAMES = 25
_EXTENSION = re.compile(r"\.[A-Za-z][A-Za-z\d]{2,3}$")


class NameRecognizer(EntityRecognizer):
    """Reads folded text."""

    def __init__(self, model_file: Path) -> None:
        super().__init__([str(Kind.PERSON), str(Kind.ADDRESS)], supported_language=LANGUAGE)
        network, self._lexicon = load_model(model_file)
        self.analyser = Analyser()
        self._describer = Describer(self.analyser, self._lexicon)
        # For matrix products this small, BLAS's own threads only waste CPU.
        threadpool_limits(1, user_api="blas")
        self._predictor = Predictor(network)
        self._names_ending_in = cache(self._count_names_ending_in)

    def load(self) -> None:
        """The constructor has loaded everything."""

    def analyze(
        self, text: str, entities: list[str], nlp_artifacts: NlpArtifacts | None = None
    ) -> list[RecognizerResult]:
        (found,) = self.analyze_all([text], [briefing_of(nlp_artifacts)])
        return [one for one in found if one.entity_type in entities]

    def analyze_all(
        self, texts: Sequence[str], briefings: Sequence[Briefing]
    ) -> list[list[RecognizerResult]]:
        """What `analyze` finds in each text. Short texts share a pass through the network."""
        found: list[list[RecognizerResult]] = [[] for _ in texts]
        chosen = [at for at, text in enumerate(texts) if _is_worth_reading(text)]
        cues = {cue: read_cue(cue) for cue in {briefings[at].cue for at in chosen}}
        for batch in _batches(chosen, texts):
            cued = [(texts[at], cues[briefings[at].cue]) for at in batch]
            for at, (text, cue), odds in zip(batch, cued, self._odds_of_batch(cued), strict=True):
                found[at] = [
                    RecognizerResult(str(kind), start, end, score)
                    for kind, start, end, score in decode(
                        text, odds, self.is_word, wary=briefings[at].wary
                    )
                    if score > CERTAIN or cue in _ASKED or not self._is_noun(text, start, end)
                ]
        return found

    def _is_noun(self, text: str, start: int, end: int) -> bool:
        """Whether a finding is a common noun (고용주, Kidney, RRN), or opens a longer one."""
        if (value := text[start:end]).isascii():
            classes = {self._lexicon.get(Shelf.LATIN, word) for word in value.lower().split()}
            is_acronym = value.isupper() and value.isalpha() and classes == {0}
            return is_acronym or classes == {Latin.ENGLISH}
        if HONORIFIC.match(text, end):
            return False
        opening = self.analyser.split(text[start : end + 2])[:1] if len(value) < 4 else []
        if any(part.tag == "NNG" and part.rarity and part.end > len(value) for part in opening):
            return True
        word = value.replace(" ", "")
        if self._lexicon.get(Shelf.GIVEN, word[-2:]) or not 1 < len(word) < 7:
            return False
        # Kiwi knows some words of the business, such as 청구, as proper nouns.
        if any(m.word in _BUSINESS and m.end - m.start == len(word) for m in find_words(word)):
            return True
        parts = self.analyser.split(word)
        is_known = all(part.tag in ("NNG", "XSN") and part.rarity for part in parts)
        return bool(parts) and is_known and parts[0].end > 1

    def is_word(self, name: str) -> bool:
        """Whether a name is also an ordinary word, as 하늘, 하고 and Grace are."""
        if not (parts := self.analyser.split(name)):
            return bool(self._lexicon.get(Shelf.LATIN, plain(name)) & Latin.ENGLISH)
        return parts[-1].tag[0] in "EJ" or (len(parts) == 1 and parts[0].tag != "NNP")

    def is_common(self, word: str) -> bool:
        """Whether a word is built only of dictionary words that are no proper nouns."""
        if word.isascii():
            return len(word) > 2 and self._lexicon.get(Shelf.LATIN, word.lower()) == Latin.ENGLISH
        parts = self.analyser.split(word)
        is_one_noun = len(parts) == 1 and parts[0].tag == "NNG"
        if re.fullmatch(LIKE_A_NAME, word) and self._lexicon.get(Shelf.GIVEN, word[1:]):
            return is_one_noun and bool(parts[0].rarity)
        # Any run of syllables can be read as nouns of one syllable each.
        return bool(parts) and all(
            part.rarity and part.tag != "NNP" and (part.tag[0] not in "NI" or len(part.form) > 1)
            for part in parts
        )

    def is_namelike(self, word: str, *, is_a_term: bool) -> bool:
        """Whether a surname and a given name spell it. Only a known given name beats a term."""
        if not re.fullmatch(LIKE_A_NAME, word):
            return False
        is_given = bool(self._lexicon.get(Shelf.GIVEN, word[1:]))
        return is_given or (not is_a_term and self._names_ending_in(word[-1]) >= _MANY_NAMES)

    def _count_names_ending_in(self, syllable: str) -> int:
        firsts = map(chr, range(ord("가"), ord("힣") + 1))
        return sum(bool(self._lexicon.get(Shelf.GIVEN, first + syllable)) for first in firsts)

    def name_test(self, text: str) -> Callable[[Span], bool]:
        """Tells whether a span of the text may be a name. Only the windows asked about are read."""
        windows: dict[int, Floats] = {}

        def odds_at(index: int) -> Floats:
            start = index - index % _WINDOW
            if start not in windows:
                windows[start] = self._odds(text, start, Cue.NONE)
            return np.asarray(windows[start][index - start])

        def may_be_a_name(span: Span) -> bool:
            odds = np.mean([odds_at(index) for index in range(span.start, span.end)], axis=0)
            return bool(odds[Label.PERSON_START] + odds[Label.PERSON] > HINTED)

        return may_be_a_name

    def _odds_of_batch(self, batch: list[tuple[str, Cue]]) -> list[Floats]:
        text, cue = batch[0]
        if len(text) > _WINDOW:
            windows = [self._odds(text, start, cue) for start in range(0, len(text), _WINDOW)]
            return [np.concatenate(windows)]
        return self._predictor.predict([self._describer.describe(*cued) for cued in batch])

    def _odds(self, text: str, start: int, cue: Cue) -> Floats:
        """The probabilities for one window, which is read with a margin on each side."""
        margin = min(start, REACH)
        window = text[start - margin : start + _WINDOW + REACH]
        if _LETTERS.search(window):
            (odds,) = self._predictor.predict([self._describer.describe(window, cue)])
        else:
            odds = np.zeros((len(window), len(Label)), dtype=np.float32)
            odds[:, Label.OUTSIDE] = 1
        return odds[margin : margin + _WINDOW]


def _is_worth_reading(text: str) -> bool:
    if len(text) > _WINDOW:
        return True
    return bool(_LETTERS.search(text) and (not _CODE.fullmatch(text) or _EXTENSION.search(text)))


def _batches(chosen: list[int], texts: Sequence[str]) -> Iterator[list[int]]:
    """The chosen texts, as many at a time as fit in one window. A longer text stands alone."""
    batch: list[int] = []
    length = 0
    for at in chosen:
        if batch and length + len(texts[at]) > _WINDOW:
            yield batch
            batch, length = [], 0
        batch.append(at)
        length += len(texts[at])
    if batch:
        yield batch


@cache
def build_name_recognizer() -> NameRecognizer:
    """The shipped model. It never changes and is large, so a process loads it once."""
    return NameRecognizer(MODEL_FILE)
