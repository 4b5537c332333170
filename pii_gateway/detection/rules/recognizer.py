"""Numbers, dates, codes and email addresses, as one Presidio recognizer.

Unmistakable shapes decide outright. The number model judges every other candidate.
"""

import re

from presidio_analyzer import EntityRecognizer, RecognizerResult
from presidio_analyzer.nlp_engine import NlpArtifacts

from hub_core.tokens import Kind
from pii_gateway.detection.briefing import GUESSED, JOINED, LANGUAGE, UNLABELLED, briefing_of
from pii_gateway.detection.context import Context, Hit
from pii_gateway.detection.numbers.halves import join_halves
from pii_gateway.detection.numbers.judge import judge
from pii_gateway.detection.numbers.model import NumberModel, shipped_model
from pii_gateway.detection.numbers.scene import OWN_LABELS
from pii_gateway.detection.rules.outright import apart, set_scene
from pii_gateway.detection.rules.unmistakable import find_unmistakable
from pii_gateway.detection.shapes import YYMMDD
from pii_gateway.detection.spans import SECRET
from pii_gateway.detection.words import HARMLESS, SECRETS, Word

__all__ = ["JOINED", "LANGUAGE", "RuleRecognizer"]

# A number that ends in 00 cannot be a date, since no month has a day 00.
_PLAIN = re.compile(r"[1-9]\d{3,5}00|\d\d?|[A-Z]\d\d|[A-Z][A-Z_]{1,30}")
# An X before digits may be a hidden digit.
_BUSINESS_ID = re.compile(r"[A-Z]{2}[A-WYZ]\d{6,16}")
_KEYED = re.compile(r"-?[1-9][\d,.]{0,11}|20\d\d-\d\d-\d\d(?:[T ][\d:.+Z]{5,24})?")
_TIDY = re.compile(rf"(?P<PHONE>010-?\d{{4}}-?\d{{4}})|(?P<RRN>{YYMMDD}-[1-8]\d{{6}})", re.ASCII)
_OTHER_KINDS = SECRETS | {Word.ACCOUNT}


class RuleRecognizer(EntityRecognizer):
    """Reads folded text."""

    def __init__(self, model: NumberModel | None = None) -> None:
        kinds = [*map(str, OWN_LABELS), str(Kind.EMAIL), SECRET]
        super().__init__(supported_entities=kinds, supported_language=LANGUAGE)
        self._model = model or shipped_model()

    def load(self) -> None:
        """The constructor has loaded everything."""

    def analyze(
        self, text: str, entities: list[str], nlp_artifacts: NlpArtifacts | None = None
    ) -> list[RecognizerResult]:
        briefing = briefing_of(nlp_artifacts)
        context = Context(text, briefing.reading or briefing.cue, briefing.layout)
        if is_plain_value(context):
            return []
        hits = tidy_value(context) or self._find(context, wary=briefing.wary)
        return [
            RecognizerResult(
                str(hit.kind), hit.start, hit.end, 1.0, recognition_metadata=_doubts(context, hit)
            )
            for hit in hits
            if hit.kind in entities
        ]

    def _find(self, context: Context, *, wary: bool) -> list[Hit]:
        scene = set_scene(context)
        judged = judge(self._model, scene, wary=wary or bool(scene.found))
        hits = apart(context.text, [*scene.found, *judged]) if judged else list(scene.found)
        return join_halves(context, hits)


def tidy_value(context: Context) -> list[Hit]:
    """The whole text, if it is a mobile number or an RRN as a database holds one, and its cue
    calls it nothing else. A result may hold thousands."""
    value = _TIDY.fullmatch(context.text)
    if value and value.lastgroup and _OTHER_KINDS.isdisjoint(context.cue.labels):
        return [Hit(*value.span(), Kind(value.lastgroup))]
    return []


def is_plain_value(context: Context) -> bool:
    """Whether the whole text is one of a tool's usual values, which must be quick and stay clear:
    a business id, a round number, or a keyed amount or date."""
    text, labels = context.text, context.cue.labels
    if HARMLESS.issuperset(labels) and _BUSINESS_ID.fullmatch(text):
        is_labelled = any(found.word not in HARMLESS for found in context.mentions)
    elif labels and context.cue.is_key and labels[0] in HARMLESS and _KEYED.fullmatch(text):
        is_labelled = False
    else:
        return HARMLESS.issuperset(labels) and _PLAIN.fullmatch(text) is not None
    return not is_labelled and not any(find_unmistakable(context))


def _doubts(context: Context, hit: Hit) -> dict[str, object]:
    """Whether the kind is only a guess, so that the value may still go into a field it fits."""
    if hit.kind == SECRET:
        return {UNLABELLED: SECRETS.isdisjoint(context.hint(hit.start).labels)}
    if hit.kind not in OWN_LABELS:
        return {JOINED: hit.joined}
    own, hint = OWN_LABELS[hit.kind], context.hint(hit.start)
    if hit.kind == Kind.ACCOUNT:
        near = context.mentions_in(hit.start - 16, hit.end + 10)
        is_named = Word.ACCOUNT in (*hint.labels, *(found.word for found in near))
        return {JOINED: hit.joined, GUESSED: not is_named and not context.text[hit.start].isalpha()}
    if hint.direct:
        is_named = hint.labels[0] in own
    else:
        # Asked for an RRN or a contract number, people give either.
        is_named = not own.isdisjoint(hint.labels) and Word.REFERENCE not in hint.labels
    return {JOINED: hit.joined, UNLABELLED: not (is_named or hit.joined)}
