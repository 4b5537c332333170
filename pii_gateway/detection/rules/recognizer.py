"""The rules, as one Presidio recognizer."""

from presidio_analyzer import EntityRecognizer, RecognizerResult
from presidio_analyzer.nlp_engine import NlpArtifacts

from hub_core.tokens import Kind
from pii_gateway.detection.briefing import GUESSED, JOINED, LANGUAGE, UNLABELLED
from pii_gateway.detection.context import Context, Hit
from pii_gateway.detection.labels import Label
from pii_gateway.detection.rules.birthdates import find_birthdates, find_partial_birthdates
from pii_gateway.detection.rules.codes import find_document_numbers
from pii_gateway.detection.rules.emails import find_emails
from pii_gateway.detection.rules.encoded import find_encoded
from pii_gateway.detection.rules.fragments import (
    find_broken_numbers,
    find_last_digits,
    find_phone_parts,
    find_phones_without_prefix,
    find_rrns_with_century,
)
from pii_gateway.detection.rules.numbers import find_numbers
from pii_gateway.detection.rules.phones import find_phones_with_extension
from pii_gateway.detection.rules.plain_values import is_plain_value
from pii_gateway.detection.rules.secret_answers import find_secret_answers, find_secret_values
from pii_gateway.detection.rules.secrets import find_bare_passwords, find_secrets
from pii_gateway.detection.spans import SECRET, Claims

__all__ = ["JOINED", "LANGUAGE", "RuleRecognizer"]

_OWN_LABELS: dict[str, set[Label]] = {
    Kind.RRN: {Label.RRN, Label.ID_CARD},
    Kind.PHONE: {Label.PHONE},
    Kind.CARD: {Label.CARD},
    Kind.BIRTHDATE: {Label.BIRTH},
    Kind.PASSPORT: {Label.PASSPORT},
    Kind.DRIVER_LICENSE: {Label.LICENCE, Label.ID_CARD},
}

# Where two rules match the same characters, the earlier rule wins.
RULES = (
    find_secret_values,
    find_secrets,
    find_emails,
    find_encoded,
    find_document_numbers,
    find_phones_with_extension,
    find_rrns_with_century,
    find_numbers,
    find_phones_without_prefix,
    find_phone_parts,
    find_broken_numbers,
    find_secret_answers,
    find_birthdates,
    find_partial_birthdates,
    find_last_digits,
    find_bare_passwords,
)


class RuleRecognizer(EntityRecognizer):
    """Reads folded text, and takes the cue from the artifacts' context keywords."""

    def __init__(self) -> None:
        kinds = [str(kind) for kind in Kind if kind not in (Kind.PERSON, Kind.ADDRESS)]
        super().__init__(supported_entities=[*kinds, SECRET], supported_language=LANGUAGE)

    def load(self) -> None:
        """The rules need nothing loaded."""

    def analyze(
        self, text: str, entities: list[str], nlp_artifacts: NlpArtifacts | None = None
    ) -> list[RecognizerResult]:
        context = Context(text, " ".join(nlp_artifacts.keywords) if nlp_artifacts else "")
        if is_plain_value(context):
            return []
        claims = Claims(len(text))
        results = []
        for rule in RULES:
            for hit in rule(context):
                if hit.kind not in entities:
                    continue
                # Half a number is still a leak, so a hit keeps the parts that no earlier hit has
                # claimed.
                for start, end in claims.free_parts(hit.start, hit.end):
                    if hit.kind == SECRET or any(map(str.isalnum, text[start:end])):
                        claims.take(start, end)
                        metadata = {
                            GUESSED: hit.guessed,
                            JOINED: hit.joined,
                            UNLABELLED: _is_unlabelled(context, hit),
                        }
                        results.append(
                            RecognizerResult(
                                str(hit.kind), start, end, 1.0, recognition_metadata=metadata
                            )
                        )
        return results


def _is_unlabelled(context: Context, hit: Hit) -> bool:
    if hit.kind not in _OWN_LABELS or hit.joined:
        return False
    own, hint = _OWN_LABELS[hit.kind], context.hint(hit.start)
    if hint.direct:
        return hint.labels[0] not in own
    # Asked for an RRN or a contract number, people give either.
    return own.isdisjoint(hint.labels) or Label.REFERENCE in hint
