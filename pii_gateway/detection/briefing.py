"""What the detector tells a recognizer about a text, besides the text itself."""

from presidio_analyzer.nlp_engine import NlpArtifacts

from pii_gateway.detection.structure.layout import Layout

LANGUAGE = "ko"
# Keys of a result's `recognition_metadata`, which become the span's flags and its value.
GUESSED = "guessed"
JOINED = "joined"
UNLABELLED = "unlabelled"


class Briefing(NlpArtifacts):
    """Travels as Presidio's `nlp_artifacts`. A recognizer reads it with `briefing_of`."""

    def __init__(self, cue: str = "", *, wary: bool = False, layout: Layout | None = None) -> None:
        super().__init__([], [], [], [], None, LANGUAGE)  # type: ignore[arg-type]
        self.keywords = [cue] if cue else []
        self.cue = cue
        """The assistant's last message, or the JSON key of the text."""
        self.layout = layout
        """The text's tables, turns and fields. None for a part that is being read alone."""
        self.wary = wary
        """The conversation holds a finding, or an earlier recognizer has one in this text.

        A recognizer then asks for less evidence, as it should after a finding of its own.
        """


def briefing_of(artifacts: NlpArtifacts | None) -> Briefing:
    if isinstance(artifacts, Briefing):
        return artifacts
    return Briefing(" ".join(artifacts.keywords) if artifacts else "")
