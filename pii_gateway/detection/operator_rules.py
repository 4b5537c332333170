"""An operator's own patterns, word lists, allow list and plugged-in recognizers."""

import pkgutil
import re
from collections.abc import Iterator, Sequence

from presidio_analyzer import EntityRecognizer, RecognizerResult
from presidio_analyzer.nlp_engine import NlpArtifacts

from hub_core.errors import StartupError
from hub_core.tokens import KIND_PATTERN, Kind
from pii_gateway.detection.briefing import UNLABELLED
from pii_gateway.detection.known import KnownValues
from pii_gateway.detection.operator_config import DetectionConfig, Plugin, bounded
from pii_gateway.detection.rules.recognizer import RuleRecognizer
from pii_gateway.detection.scanning import scan
from pii_gateway.detection.spans import SECRET, Span
from pii_gateway.detection.values import canonical

_LABEL_REACH = 30
# Below the built-in rules' score, so that a short pattern cannot break up an RRN.
_SCORE = 0.9
# `KnownValues` never looks for secrets, so those on the deny-list go by this name.
_DENIED_SECRET = "DENIED"


class OperatorRules(RuleRecognizer):
    """The built-in rules and the operator's, which win where both match the very same text."""

    def __init__(self, config: DetectionConfig) -> None:
        super().__init__()
        self.supported_entities += [kind.name for kind in config.kinds] + list(config.deny)
        self._patterns = [
            (kind.name, bounded(pattern), _any_of(kind.labels))
            for kind in config.kinds
            for pattern in kind.patterns
        ]
        self._denied = KnownValues(
            (_DENIED_SECRET if kind == SECRET else kind, canonical(kind, value))
            for kind, values in config.deny.items()
            for value in values
        )

    def analyze(
        self, text: str, entities: list[str], nlp_artifacts: NlpArtifacts | None = None
    ) -> list[RecognizerResult]:
        results = super().analyze(text, entities, nlp_artifacts)
        built_in = {(result.start, result.end): result for result in results}
        cue = " ".join(nlp_artifacts.keywords) if nlp_artifacts else ""
        for kind, start, end in self._matches(text, cue):
            same = built_in.get((start, end))
            if same is None:
                results.append(RecognizerResult(kind, start, end, _SCORE))
            elif same.entity_type != SECRET or _is_guessed_code(text, same):
                same.entity_type, same.recognition_metadata = kind, {}
        return results

    def _matches(self, text: str, cue: str) -> Iterator[tuple[str, int, int]]:
        for kind, pattern, labels in self._patterns:
            needs_label = labels is not None and not labels.search(cue)
            for match in scan(pattern, text):
                start, end = match.span()
                if not needs_label or (labels and labels.search(text, start - _LABEL_REACH, start)):
                    yield kind, start, end
        for span in self._denied.find(text):
            yield SECRET if span.kind == _DENIED_SECRET else span.kind, span.start, span.end


def _is_guessed_code(text: str, secret: RecognizerResult) -> bool:
    """Digits that only their setting made a secret, where the operator knows better."""
    is_unlabelled = secret.recognition_metadata.get(UNLABELLED)
    return bool(is_unlabelled) and text[secret.start : secret.end].isdigit()


class AllowList:
    """Words and numbers that are nobody's personal data, in any usual spelling."""

    def __init__(self, phrases: Sequence[str]) -> None:
        self._allowed = KnownValues(map(_as_value, phrases))

    def sift(self, text: str, spans: list[Span]) -> list[Span]:
        """Drops the spans that lie wholly within an allowed phrase. A secret is never allowed."""
        allowed = self._allowed.find(text) if spans else []
        if not allowed:
            return spans
        phrase_at = {at: span for span in allowed for at in range(span.start, span.end)}
        return [
            span
            for span in spans
            if span.kind == SECRET
            or span.start not in phrase_at
            or span.end > phrase_at[span.start].end
        ]


def _as_value(phrase: str) -> tuple[str, str]:
    number = canonical(Kind.PHONE, phrase)
    if number.removeprefix("+").isdigit():
        return Kind.PHONE, number
    return "ALLOWED", canonical("ALLOWED", phrase)


def _any_of(words: Sequence[str]) -> re.Pattern[str] | None:
    spaced = (r"[\s_]*".join(map(re.escape, "".join(word.split()))) for word in words)
    return re.compile("|".join(spaced), re.IGNORECASE) if words else None


_PARTICLE = re.compile("(?<=[A-Za-z0-9])[가-힣]")


class PluggedRecognizer(EntityRecognizer):
    """Renames a recognizer's entities to our kinds, and drops its weak findings."""

    def __init__(self, plugin: Plugin) -> None:
        self._inner = _build(plugin)
        self._min_score = plugin.min_score
        self._kinds = {e: plugin.kinds.get(e, e) for e in self._inner.supported_entities}
        for entity in plugin.kinds.keys() - self._kinds.keys():
            raise StartupError(f"The recognizer {plugin.target} has no entity {entity}.")
        for entity, kind in self._kinds.items():
            if not re.fullmatch(KIND_PATTERN, kind):
                raise StartupError(f"Under `kinds`, give {plugin.target} a kind for {entity}.")
        super().__init__(supported_entities=list(self._kinds.values()))

    def load(self) -> None:
        """The inner recognizer has loaded itself."""

    def analyze(
        self, text: str, entities: list[str], nlp_artifacts: NlpArtifacts
    ) -> list[RecognizerResult]:
        # Stock patterns end in `\b`, which does not fire before a particle. The second reading
        # has a space in the particle's place, and the same offsets.
        readings = dict.fromkeys((text, _PARTICLE.sub(" ", text)))
        return [
            RecognizerResult(self._kinds[found.entity_type], found.start, found.end, found.score)
            for reading in readings
            for found in self._inner.analyze(reading, list(self._kinds), nlp_artifacts) or []
            if found.score >= self._min_score
        ]


def _build(plugin: Plugin) -> EntityRecognizer:
    try:
        recognizer = pkgutil.resolve_name(plugin.target)(**plugin.options)
    except (ImportError, AttributeError):
        raise StartupError(f"The recognizer {plugin.target} cannot be imported.") from None
    except (TypeError, ValueError):
        raise StartupError(f"The recognizer {plugin.target} refuses its `options`.") from None
    if not isinstance(recognizer, EntityRecognizer):
        raise StartupError(f"{plugin.target} is not a Presidio recognizer.")
    return recognizer
