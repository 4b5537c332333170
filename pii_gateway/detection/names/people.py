"""Names and addresses, and the birth dates that follow a name."""

import re
from collections.abc import Iterator, Sequence

from presidio_analyzer import EntityRecognizer, RecognizerResult
from presidio_analyzer.nlp_engine import NlpArtifacts

from hub_core.tokens import Kind
from pii_gateway.detection.briefing import Briefing, briefing_of
from pii_gateway.detection.context import Context
from pii_gateway.detection.names.cues import Cue, read_cue
from pii_gateway.detection.names.recognizer import NameRecognizer
from pii_gateway.detection.numbers.judge import birthdates_after
from pii_gateway.detection.rules.recognizer import JOINED, LANGUAGE
from pii_gateway.detection.scanning import scan
from pii_gateway.detection.words import any_of, find_words, listed

# An elder's name is given with 자 after each syllable: 함자는 김 영자 철자.
_RESPECTFUL = re.compile(
    r"(?:함자|존함|성함|이름)[은는이가]?[ :,]{0,2}"
    r"(([가-힣]{1,2}?)(?:[자가씨][에,]? ?| )([가-힣]) ?자,? ?([가-힣]) ?자)"
    r"(?= ?(?:[를을] )?(?:쓰|되|이|입|십|예요|세요|요|[.,]|$))"
)
# The second line of an address, which gives the model too few letters to read.
_UNIT = re.compile(
    r"(?:(?P<plain>\d{1,4}동 ?\d{1,4}호)|\w{1,4}동 ?B?\d{1,4}호?"
    r"|(?!1[568]\d\d-)\d{1,4}-\d{3,4}호?|(?:\d\d?층 ?)?B?\d{1,4}호)"
    r"(?= ?(?:이?[에예]?요|입니다)?\.?$)"
)
# An account is usually named after its owner.
_HOME_FOLDER = re.compile(
    r"(?:[\\/](?:Users|사용자)|:\\+users|(?<![\w.])/home)[\\/]{1,2}"
    rf"(?!(?i:{any_of('system_account')})[\\/])([^\W\d][\w.-]{{1,30}}(?: \w{{1,20}})?)(?=[\\/])"
)
_EPONYM = re.compile(rf"[A-Za-z-]+(?:'s)? (?i:{any_of('after_an_eponym')})(?![A-Za-z])")
_TITLED = re.compile(r"(?:M[rs]s?|Dr)\.? $")
_JOB_TITLES = frozenset(title for title in listed("title") if title.endswith("장"))
_LONGEST_WORD = 10


class PeopleRecognizer(EntityRecognizer):
    def __init__(self, names: NameRecognizer) -> None:
        kinds = [*names.supported_entities, str(Kind.BIRTHDATE)]
        super().__init__(kinds, supported_language=LANGUAGE)
        self.names = names

    def load(self) -> None:
        """The name model is already loaded."""

    def analyze(
        self, text: str, entities: list[str], nlp_artifacts: NlpArtifacts | None = None
    ) -> list[RecognizerResult]:
        briefing = briefing_of(nlp_artifacts)
        return _revised(text, briefing, self.names.analyze(text, entities, briefing))

    def analyze_all(
        self, texts: Sequence[str], briefings: Sequence[Briefing]
    ) -> list[list[RecognizerResult]]:
        every = zip(texts, briefings, self.names.analyze_all(texts, briefings), strict=True)
        return [_revised(text, briefing, seen) for text, briefing, seen in every]


def _revised(text: str, briefing: Briefing, seen: list[RecognizerResult]) -> list[RecognizerResult]:
    """What the name model has `seen`, less terms, and with what only a rule finds."""
    found = [*_respectful_names(text), *(one for one in seen if not _is_term(text, one))]
    if "/" in text or "\\" in text:
        found += (
            RecognizerResult(str(Kind.PERSON), *folder.span(1), 1.0)
            for folder in scan(_HOME_FOLDER, text)
        )
    unit = _UNIT.match(text)
    if unit and (unit["plain"] or read_cue(briefing.cue) in (Cue.ADDRESS, Cue.NAME_OR_ADDRESS)):
        found.append(RecognizerResult(str(Kind.ADDRESS), *unit.span(), 1.0))
    people = [(one.start, one.end) for one in found if one.entity_type == Kind.PERSON]
    dates = birthdates_after(Context(text, "", briefing.layout), people) if people else ()
    return found + [RecognizerResult(str(hit.kind), hit.start, hit.end, 1.0) for hit in dates]


def _is_term(text: str, found: RecognizerResult) -> bool:
    """Whether a name is a job title, or part of a term: 동명 in 동명이인, Levin in Levin tube."""
    if found.entity_type != Kind.PERSON:
        return False
    opening = max(0, found.start - _LONGEST_WORD)
    start, end = found.start - opening, found.end - opening
    near = text[opening : found.end + 2 * _LONGEST_WORD]
    if near[start:end].isascii():
        is_one_word = " " not in near[start:end] and not _TITLED.search(near[:start])
        return is_one_word and _EPONYM.match(near, start) is not None
    if near[start:end] in _JOB_TITLES:
        return True
    return any(word.start <= start and end + 1 < word.end for word in find_words(near))


def _respectful_names(text: str) -> Iterator[RecognizerResult]:
    for match in scan(_RESPECTFUL, text):
        name = {JOINED: "".join(match.group(2, 3, 4))}
        yield RecognizerResult(str(Kind.PERSON), *match.span(1), 1.0, recognition_metadata=name)
