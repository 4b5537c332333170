"""Any Presidio recognizer, named in the configuration."""

import pkgutil
import re

from presidio_analyzer import EntityRecognizer, RecognizerResult
from presidio_analyzer.nlp_engine import NlpArtifacts

from hub_core.errors import StartupError
from hub_core.tokens import KIND_PATTERN
from pii_gateway.detection.operator_config import Plugin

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
