"""What the detector tells a recognizer about a text, besides the text itself."""

from collections.abc import Sequence

from presidio_analyzer import EntityRecognizer, RecognizerResult
from presidio_analyzer.nlp_engine import NlpArtifacts

from pii_gateway.detection.context import Cue
from pii_gateway.detection.structure.layout import Layout

LANGUAGE = "ko"
# Keys of a result's `recognition_metadata`, which become the span's flags and its value.
GUESSED = "guessed"
JOINED = "joined"
UNLABELLED = "unlabelled"


class Briefing(NlpArtifacts):
    """Travels as Presidio's `nlp_artifacts`. A recognizer reads it with `briefing_of`."""

    def __init__(
        self,
        cue: str = "",
        *,
        wary: bool = False,
        layout: Layout | None = None,
        reading: Cue | None = None,
    ) -> None:
        super().__init__([], [], [], [], None, LANGUAGE)  # type: ignore[arg-type]
        self.keywords = [cue] if cue else []
        self.cue = cue
        """The assistant's last message, or the JSON key of the text."""
        self.reading = reading
        """What the cue asks for, where that was read once for many texts."""
        self.layout = layout
        """The text's tables, turns and fields. None for a part that is being read alone."""
        self.wary = wary
        """The conversation holds a finding, or an earlier recognizer has one in this text.

        A recognizer then asks for less evidence, as it should after a finding of its own.
        """


def analyze_all(
    recognizer: EntityRecognizer, texts: Sequence[str], briefings: Sequence[Briefing]
) -> list[list[RecognizerResult]]:
    """What it finds in each text. One that is quicker over many has an `analyze_all` of its own."""
    if together := getattr(recognizer, "analyze_all", None):
        return list(together(texts, briefings))
    return [
        recognizer.analyze(text, recognizer.supported_entities, briefing) or []
        for text, briefing in zip(texts, briefings, strict=True)
    ]


def briefing_of(artifacts: NlpArtifacts | None) -> Briefing:
    if isinstance(artifacts, Briefing):
        return artifacts
    return Briefing(" ".join(artifacts.keywords) if artifacts else "")
