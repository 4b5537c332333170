"""Health details and care providers, as a Presidio recognizer."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache, partial
from pathlib import Path

from presidio_analyzer import EntityRecognizer, RecognizerResult
from presidio_analyzer.nlp_engine import NlpArtifacts

from hub_core.tokens import Kind
from pii_gateway.detection.briefing import LANGUAGE, UNLABELLED, Briefing, briefing_of
from pii_gateway.detection.folding import fold_characters
from pii_gateway.detection.health.details import Detail, find_details
from pii_gateway.detection.health.fields import (
    find_codes,
    find_field_values,
    find_shaped,
    find_titles,
)
from pii_gateway.detection.health.lexicon import Lexicon, Role, read_vocabulary
from pii_gateway.detection.health.namesakes import namesakes
from pii_gateway.detection.health.pieces import cut
from pii_gateway.detection.health.providers import find_answers, find_providers
from pii_gateway.detection.health.reading import Reading
from pii_gateway.detection.health.spelling import MODEL_FILE, load_model
from pii_gateway.detection.names.cues import Cue, read_cue
from pii_gateway.detection.names.given import HONORIFIC
from pii_gateway.detection.names.people import PeopleRecognizer
from pii_gateway.detection.words import LIKE_A_NAME

_WORTH_READING = re.compile(r"[가-힣]|[A-Za-z](?:[A-Za-z]|\d\d)")
_SERIAL = re.compile(r"(?=[^ ]{0,60}\d{5})[!-~]{8,64}")
# A text with none of these, under a cue with none, holds nothing that the finders could take.
_SIGNS = ~(
    Role.LATIN | Role.COMMON | Role.NOUN | Role.GRAMMAR | Role.PLAIN | Role.STOP | Role.GENERIC
)
_IN_A_DETAIL = (
    Role.TERM | Role.WEAK | Role.MEASURE | Role.SITE | Role.MODIFIER | Role.TRADE_NAME
) | (Role.FACILITY | Role.SPECIALTY | Role.PROVIDER)
_MEDICAL = _IN_A_DETAIL | Role.HEAD | Role.INJURY | Role.OPERATION | Role.CATEGORY | Role.DERIVED
_ENDS_A_DETAIL = (_MEDICAL | Role.FORM) & ~(Role.SITE | Role.MODIFIER)
_OF_A_POLICY = Role.RIDER | Role.BENEFIT | Role.COST
_LABELS = Role.LABEL | Role.PROVIDER_LABEL
_WORD = re.compile(r"\w+")
_LAST_WORDS = re.compile(r"(?<!\w)(?:\w+[ '-]){0,2}\w*\Z")
_KEY = re.compile(r"[\w.-]{1,64}")
_ASKS = re.compile(r"[?]|알려|입력|말씀|[나가까은는]요|tell|enter")
_HUMPS = re.compile(r"(?<=[a-z])(?=[A-Z])|_")
_CUE_LENGTH = 80
# It holds no medical word, and has three syllables, as every namesake has.
_PLAIN_NAME = "김서연"
# The detector lets the highest score take its span first, and a name scores 1 at most.
_SCORES = {Kind.HOSPITAL: 3.0, Kind.HEALTH: 2.0}
_GUESS_SCORE = 0.01


class HealthFinder:
    """Threads may share one."""

    def __init__(self, model_file: Path) -> None:
        self._spelling, derived = load_model(model_file)
        self._lexicon = Lexicon(derived, read_vocabulary())
        # A result repeats a few keys in every row. Only ASCII keys are kept, which name fields.
        self._asked_by_key = lru_cache(1024)(partial(self._asked_by, is_key=True))

    def find(
        self, text: str, cue: str, people: list[RecognizerResult]
    ) -> list[tuple[Kind, Detail]]:
        if not _WORTH_READING.search(text) or _SERIAL.fullmatch(text):
            return []
        reading = Reading(text, self._lexicon, self._spelling, people)
        is_key = _KEY.fullmatch(cue) is not None
        is_an_answer = len(text) <= _CUE_LENGTH and _ASKS.search(cue[-_CUE_LENGTH:])
        cue = cue[-_CUE_LENGTH:] if is_key or is_an_answer else ""
        asked = self._asked_by_key(cue) if is_key and cue.isascii() else self._asked_by(cue, is_key)
        # Under a key that names something else, even a lone code is that thing's.
        expected = 2 if asked & Role.LABEL else -1 if is_key else 0
        if not (reading.roles & _SIGNS or asked & _LABELS or is_an_answer):
            return []
        if details := find_details(reading, max(expected, 0)):
            details += list(find_titles(reading, details))
        details += find_shaped(reading)
        details += find_codes(reading, self._lexicon, expected)
        providers = [*find_providers(reading), *find_answers(reading, cue)]
        named = asked if is_key else 0
        if (reading.roles | named) & _LABELS:
            details += _fields_besides(details, reading, Role.LABEL, named)
            providers += _fields_besides(providers, reading, Role.PROVIDER_LABEL, named)
        if not (details or providers):
            return []
        return [(Kind.HEALTH, one) for one in details] + [(Kind.HOSPITAL, one) for one in providers]

    def may_be_in(self, text: str) -> bool:
        """A quick test for text that is not scanned as a whole."""
        return bool(self.find(fold_characters(text).text, "", []))

    def is_medical(self, word: str) -> bool:
        """Whether a word could be a part of a detail, even if it is none by itself."""
        return any(
            piece.roles & _MEDICAL and (piece.end - piece.start > 1 or piece.roles & Role.TERM)
            for piece in cut(word, self._lexicon)
        )

    def may_be_a_detail(self, word: str) -> bool:
        """`may_be_in` for one Korean word. Most are ruled out quickly by how they end."""
        endings = (self._lexicon.get(word[at:]) for at in range(len(word)))
        return any(roles & _ENDS_A_DETAIL for roles in endings) and self.may_be_in(word)

    def is_term(self, word: str) -> bool:
        """Whether the lexicon lists the whole word as a detail."""
        return bool(self._lexicon.get(word) & Role.TERM)

    def is_policy_term(self, word: str) -> bool:
        """Whether a Korean word names a coverage, a benefit or a cost."""
        return not word.isascii() and bool(self._lexicon.get(word) & _OF_A_POLICY)

    def is_site(self, word: str) -> bool:
        """Whether a word names a part of the body, or is one of the disease classification."""
        return any(piece.roles & (Role.SITE | Role.DERIVED) for piece in cut(word, self._lexicon))

    def open_end(self, text: str) -> int:
        """Where the words begin that more text could still turn into a detail."""
        clause = _LAST_WORDS.search(text, max(len(text) - _CUE_LENGTH, 0))
        for word in _WORD.finditer(text, clause.start()) if clause else ():
            pieces = cut(word[0], self._lexicon)
            may_grow = word.end() == len(text) and self._lexicon.opens_a_term(word[0])
            if may_grow or any(piece.roles & _IN_A_DETAIL for piece in pieces):
                return word.start()
        return len(text)

    def _asked_by(self, cue: str, is_key: bool) -> int:
        """The roles of a question's words, or of the word that ends a key."""
        pieces = cut(_HUMPS.sub(" ", cue), self._lexicon)[1:-1] if cue else []
        roles = 0
        for piece in pieces[-1:] if is_key else pieces:
            roles |= piece.roles
        return roles


def _fields_besides(found: list[Detail], reading: Reading, label: int, named: int) -> list[Detail]:
    """The values under this label that touch nothing `found`. `named` are the roles of the key."""
    covered = {at for detail in found for at in range(detail.start, detail.end)}
    values = find_field_values(reading, label, bool(named & label))
    return [value for value in values if covered.isdisjoint(range(value.start, value.end))]


@cache
def build_health_finder() -> HealthFinder:
    """The shipped model. It never changes, so a process loads it once."""
    return HealthFinder(MODEL_FILE)


class HealthRecognizer(EntityRecognizer):
    """Adds health details to what `people` finds, since either may hold or resemble the other.

    김영수내과의원 is a provider and no person, 박천식 is a person and no asthma, and a guess at
    an unlisted word yields to a name.
    """

    def __init__(self, finder: HealthFinder, people: PeopleRecognizer) -> None:
        kinds = [*people.supported_entities, str(Kind.HEALTH), str(Kind.HOSPITAL)]
        super().__init__(kinds, supported_language=LANGUAGE)
        self._finder, self._people = finder, people

    def load(self) -> None:
        """Both parts are already loaded."""

    def analyze(
        self, text: str, entities: list[str], nlp_artifacts: NlpArtifacts | None = None
    ) -> list[RecognizerResult]:
        briefing = briefing_of(nlp_artifacts)
        return self._with_health(text, briefing.cue, self._people.analyze(text, entities, briefing))

    def analyze_all(
        self, texts: Sequence[str], briefings: Sequence[Briefing]
    ) -> list[list[RecognizerResult]]:
        every = zip(texts, briefings, self._people.analyze_all(texts, briefings), strict=True)
        return [self._with_health(text, briefing.cue, people) for text, briefing, people in every]

    def _with_health(
        self, text: str, cue: str, people: list[RecognizerResult]
    ) -> list[RecognizerResult]:
        people = [one for one in people if not self._is_a_policy_term(text, cue, one)]
        if not (found := self._finder.find(text, cue, people)):
            return people
        if mistaken := namesakes(
            text, cue, people, found, self._finder.is_term, self._people.names
        ):
            # Such a name may have led to other details, so the text is read again with another.
            found = self._finder.find(_renamed(text, mistaken), cue, people)
        in_addresses = _after_a_street_number(text, people)
        return people + [
            RecognizerResult(
                str(kind),
                start,
                end,
                _SCORES[kind] if is_sure else _GUESS_SCORE,
                recognition_metadata={UNLABELLED: is_code},
            )
            for kind, (start, end, is_sure, is_code) in found
            if end - 1 not in in_addresses
        ]

    def _is_a_policy_term(self, text: str, cue: str, found: RecognizerResult) -> bool:
        """Among other nouns, the name model can be sure that 보장 is somebody."""
        word = text[found.start : found.end]
        if found.entity_type != Kind.PERSON or not self._finder.is_policy_term(word):
            return False
        # 진단비 could be a surname and a given name.
        is_namelike = re.fullmatch(LIKE_A_NAME, word) or HONORIFIC.match(text, found.end)
        return not is_namelike and read_cue(cue) not in (Cue.NAME, Cue.NAME_OR_ADDRESS)


def _renamed(text: str, names: list[RecognizerResult]) -> str:
    letters = list(text)
    for name in names:
        letters[name.start : name.end] = _PLAIN_NAME
    return "".join(letters)


def _after_a_street_number(text: str, people: list[RecognizerResult]) -> set[int]:
    """Where a provider's name is the building of an address, which must stay in one piece."""
    offsets: set[int] = set()
    for address in people:
        number = re.search(r"[로길동리] ?\d", text[address.start : address.end])
        if address.entity_type == Kind.ADDRESS and number:
            offsets.update(range(address.start + number.end(), address.end))
    return offsets
