"""A text as the finders and the model see it: without its frame, and with what is already found."""

from collections.abc import Sequence

from hub_core.tokens import Kind
from pii_gateway.detection.context import Context, Hit
from pii_gateway.detection.folding import BLANK, Folded
from pii_gateway.detection.numbers.dictation import Dictated
from pii_gateway.detection.words import Word

OWN_LABELS: dict[str, set[Word]] = {
    Kind.RRN: {Word.RRN, Word.ID_CARD},
    Kind.PHONE: {Word.PHONE},
    Kind.CARD: {Word.CARD},
    Kind.ACCOUNT: {Word.ACCOUNT},
    Kind.BIRTHDATE: {Word.BIRTH},
    Kind.PASSPORT: {Word.PASSPORT},
    Kind.DRIVER_LICENSE: {Word.LICENCE, Word.ID_CARD},
}
# Private-use characters, which no pattern takes for a letter or a digit.
MARKS: dict[str, str] = {
    Kind.PERSON: "\ue000",
    Kind.RRN: "\ue001",
    Kind.PHONE: "\ue002",
    Kind.CARD: "\ue003",
}


class Scene:
    def __init__(
        self, context: Context, found: Sequence[Hit], dictated: Sequence[Dictated] = ()
    ) -> None:
        self.context = context
        self.dictated = dictated
        self.found = found
        text = context.layout.without_frames(context.text)
        self.text = _marked(text, found) if found else text
        """As long as the context's text, with a run of marks in place of each finding."""


def _marked(text: str, found: Sequence[Hit]) -> str:
    edits = [(h.start, h.end, MARKS.get(h.kind, BLANK) * (h.end - h.start)) for h in found]
    return Folded(text, sorted(edits)).text
