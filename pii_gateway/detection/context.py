"""What the surroundings of a value say about it."""

import re
from bisect import bisect_left
from dataclasses import dataclass

from pii_gateway.detection.folding import BLANK, fold_characters
from pii_gateway.detection.structure.layout import Layout
from pii_gateway.detection.words import (
    HARMLESS,
    LABELS,
    SECRETS,
    Mention,
    Word,
    find_words,
    may_name_a_secret,
)

REACH = 40
_CUE_LENGTH = 400
_KEY = re.compile(r"[\w.-]{1,64}(?<![요다까죠은는])")
# What may end a key that holds an id or an amount. `policyHolder` and `premiumPayer` hold neither.
_KEY_ENDING = re.compile(
    r"(?i)(?:[\W_\d]|[액원]|no|number|id|code|list|value|due|paid|won|min|max)*"
)
_SENTENCE = re.compile(r"(?:[^.!]|[.!](?!\s))+")
# A label reaches no further than the next value or the end of its sentence.
_BARRIER = re.compile(rf'\d{{4}}|{BLANK}|[다요][.!]\s|\n\s*\n|",\s*"')
_ONLY_FILLER = re.compile(
    r"(?i)(?:[\W_]|번호|넘버|[은는이가을를도요]|number|num|no|is|was|of|[io]n|at|me|the"
    r"|[a-z]{1,8}(?=\d?\"\s?:)){0,12}"
)
_OWNERS = (Word.PHONE, Word.CARD, Word.ACCOUNT, Word.RRN, Word.REFERENCE)


@dataclass(frozen=True, slots=True)
class Hit:
    """A finding, in offsets of the folded text."""

    start: int
    end: int
    kind: str
    joined: str | None = None
    """The whole value, where the text holds only a piece of it here."""


@dataclass(frozen=True, slots=True)
class Hint:
    """The labels that may apply to a value, likeliest first."""

    labels: tuple[Word, ...] = ()
    direct: bool = False
    """The first label names this very value: it is its key or heading, or the word before it."""

    def names(self, label: Word) -> bool:
        return self.direct and self.labels[0] is label

    @property
    def not_personal(self) -> bool:
        return self.direct and self.labels[0] in HARMLESS


class Cue:
    """A JSON key, a heading or a question."""

    def __init__(self, text: str, *, is_heading: bool = False) -> None:
        text = text[-_CUE_LENGTH:]
        self.text = text if text.isascii() else fold_characters(text).text
        self.is_key = is_heading or _KEY.fullmatch(self.text) is not None
        self.mentions = find_words(self.text) if text else []
        self.words = {found.word for found in self.mentions}
        self.asked_from = 0 if self.is_key or not text else self._first_request()
        """Where the first sentence that asks for something starts."""
        asked = [found for found in self.mentions if found.start >= self.asked_from]
        self.labels = (_labels(asked) or _labels(self.mentions)) if self.mentions else ()
        if self.is_key and self.labels:
            # In `cardPaymentAmount` the last word counts.
            last = next(found for found in reversed(asked) if found.word in LABELS)
            self.ends_in_label = _KEY_ENDING.fullmatch(self.text, last.end) is not None
            is_void = self.labels[0] in HARMLESS and not self.ends_in_label
            self.labels = () if is_void else self.labels[:1]

    ends_in_label = False

    def _first_request(self) -> int:
        asks = [found.start for found in self.mentions if found.word is Word.ASK]
        for sentence in _SENTENCE.finditer(self.text):
            if "?" in sentence[0] or (asks and asks[0] < sentence.end()):
                return sentence.start()
        return 0


class Context:
    """A folded text, and the cue that came just before it."""

    def __init__(self, text: str, cue: str | Cue, layout: Layout | None = None) -> None:
        self.text = text
        # Each is read when it is first needed. Before Python 3.12, `cached_property` would do that
        # under one lock for all threads.
        self._cue, self._layout = cue, layout
        self._mentions: list[Mention] | None = None
        self._secret_names: list[Mention] | None = None
        self._cues: dict[tuple[str, bool], Cue] = {}
        self._hints: dict[int, Hint] = {}

    @property
    def layout(self) -> Layout:
        if self._layout is None:
            self._layout = Layout(self.text)
        return self._layout

    @property
    def cue(self) -> Cue:
        if isinstance(self._cue, str):
            self._cue = Cue(self._cue)
        return self._cue

    @property
    def mentions(self) -> list[Mention]:
        if self._mentions is None:
            self._mentions = find_words(self.text)
        return self._mentions

    @property
    def secret_names(self) -> list[Mention]:
        """The mentions of a secret. A text with no number needs no others."""
        if self._secret_names is None:
            mentions = self.mentions if may_name_a_secret(self.text) else ()
            self._secret_names = [found for found in mentions if found.word in SECRETS]
        return self._secret_names

    def mentions_in(self, start: int, end: int) -> list[Mention]:
        """Those that start in the range."""
        mentions = self.mentions
        first = bisect_left(mentions, (start,))
        return mentions[first : bisect_left(mentions, (end,), first)]

    def before(self, start: int, length: int = REACH) -> str:
        return self.text[max(0, start - length) : start]

    def place(self, offset: int) -> tuple[int, int, Cue]:
        """The stretch that a value at `offset` is read within, and the cue of that stretch."""
        part = self.layout.part_at(offset)
        if part is None:
            return 0, len(self.text), self.cue
        key = part.cue, part.speaker is None
        if key not in self._cues:
            self._cues[key] = Cue(part.cue, is_heading=key[1]) if part.cue else self.cue
        cue = self._cues[key]
        # Under a heading that says nothing, the rest of the row may.
        if part.speaker is None and not cue.labels:
            return 0, len(self.text), cue
        return part.start, part.end, cue

    def hint(self, start: int) -> Hint:
        """What the value at `start` is called: by the words before it, or else by its cue."""
        if start not in self._hints:
            self._hints[start] = self._read_hint(start)
        return self._hints[start]

    def _read_hint(self, start: int) -> Hint:
        opening, end, cue = self.place(start)
        near = [
            found
            for found in self.mentions_in(max(opening, start - REACH), start)
            if found.word in LABELS and not _BARRIER.search(self.text, found.end, start)
        ]
        if not near:
            is_whole = start - opening <= 8 and end - opening <= 64
            return Hint(cue.labels, bool(cue.labels) and cue.is_key and is_whole)
        is_direct = _ONLY_FILLER.fullmatch(self.text, min(near[-1].end, start), start) is not None
        return Hint(_labels(near, cue.labels[:1]), is_direct)


def _labels(mentions: list[Mention], asked: tuple[Word, ...] = ()) -> tuple[Word, ...]:
    """Last first. 뒷자리 is half of an RRN, unless it follows the name of another number."""
    labels = list[Word]()
    for word in (found.word for found in mentions if found.word in LABELS):
        if word in (Word.HALF, Word.LAST):
            owner = labels[-1] if labels else next(iter(asked), None)
            if owner and owner in (*_OWNERS, Word.PASSWORD):
                word = owner
            elif word is Word.HALF:
                word = Word.RRN
        labels.append(word)
    return tuple(dict.fromkeys(reversed(labels)))
