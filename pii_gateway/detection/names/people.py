"""Names and addresses, and the birth dates that follow a name."""

import re
from collections.abc import Iterator

from presidio_analyzer import EntityRecognizer, RecognizerResult
from presidio_analyzer.nlp_engine import NlpArtifacts

from hub_core.tokens import Kind
from pii_gateway.detection.context import Context
from pii_gateway.detection.names.cues import Cue, read_cue
from pii_gateway.detection.names.recognizer import NameRecognizer
from pii_gateway.detection.numbers.judge import birthdates_after
from pii_gateway.detection.rules.recognizer import JOINED, LANGUAGE
from pii_gateway.detection.scanning import scan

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


class PeopleRecognizer(EntityRecognizer):
    def __init__(self, names: NameRecognizer) -> None:
        kinds = [*names.supported_entities, str(Kind.BIRTHDATE)]
        super().__init__(kinds, supported_language=LANGUAGE)
        self._names = names

    def load(self) -> None:
        """The name model is already loaded."""

    def analyze(
        self, text: str, entities: list[str], nlp_artifacts: NlpArtifacts | None = None
    ) -> list[RecognizerResult]:
        found = [*_respectful_names(text), *self._names.analyze(text, entities, nlp_artifacts)]
        cue = " ".join(nlp_artifacts.keywords) if nlp_artifacts else ""
        unit = _UNIT.match(text)
        if unit and (unit["plain"] or read_cue(cue) in (Cue.ADDRESS, Cue.NAME_OR_ADDRESS)):
            found.append(RecognizerResult(str(Kind.ADDRESS), *unit.span(), 1.0))
        people = [(one.start, one.end) for one in found if one.entity_type == Kind.PERSON]
        dates = birthdates_after(Context(text, ""), people) if people else ()
        return found + [RecognizerResult(str(hit.kind), hit.start, hit.end, 1.0) for hit in dates]


def _respectful_names(text: str) -> Iterator[RecognizerResult]:
    for match in scan(_RESPECTFUL, text):
        name = {JOINED: "".join(match.group(2, 3, 4))}
        yield RecognizerResult(str(Kind.PERSON), *match.span(1), 1.0, recognition_metadata=name)
