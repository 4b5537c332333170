"""A text's whole structure."""

import re
from bisect import bisect_right

from pii_gateway.detection.folding import Folded
from pii_gateway.detection.spans import Claims
from pii_gateway.detection.structure.forms import find_bare_fields, find_fields, find_name_places
from pii_gateway.detection.structure.parts import Column, Part, Range
from pii_gateway.detection.structure.tables import find_columns
from pii_gateway.detection.structure.transcripts import read_transcript
from pii_gateway.detection.words import find_words

_HAS_LAYOUT = re.compile(r"\n|\t|:|\||\(|\[|\.[A-Za-z]|드림|올림|배상")
_NAME_CUE = "성명"


class Layout:
    """Reads a folded text. Most messages have no structure, and then every list is empty."""

    def __init__(self, text: str) -> None:
        self.parts: list[Part] = []
        """In order, and clear of each other."""
        self.turns: list[Part] = []
        self.frames: list[Range] = []
        self.columns: list[Column] = []
        self.names: list[Part] = []
        """Speakers, signatures and parts of file names. They may lie inside other parts."""
        if _HAS_LAYOUT.search(text):
            self._read(text)
        self.columns += find_bare_fields(text)
        self._starts = [part.start for part in self.parts]

    def part_at(self, offset: int) -> Part | None:
        index = bisect_right(self._starts, offset) - 1
        return self.parts[index] if index >= 0 and offset < self.parts[index].end else None

    def without_frames(self, text: str) -> str:
        """With line ends in place of timestamps and speakers, which are no part of any value."""
        if not self.frames:
            return text
        return Folded(text, ((start, end, "\n" * (end - start)) for start, end in self.frames)).text

    def _read(self, text: str) -> None:
        self.turns, self.frames, speakers = read_transcript(text)
        said = self.without_frames(text)
        self.columns = list(find_columns(said)) if "\n" in text else []
        cells = [
            Part(*cell, column.heading)
            for column in self.columns
            if column.heading
            for cell in column.cells
        ]
        claims = Claims(len(text))
        for frame in (*self.frames, *(column.heading_at for column in self.columns)):
            claims.take(*frame)
        # A turn that follows a bare label answers a question, and is no field.
        openings = {turn.start for turn in self.turns}
        fields = [field for field in find_fields(said) if field.start not in openings]
        # A turn keeps what the tables and fields that were pasted into it leave.
        self.parts = [part for part in cells + fields if part.start < part.end]
        self.parts = [part for part in self.parts if claims.take(part.start, part.end)]
        self.parts += [
            Part(start, end, turn.cue, turn.speaker)
            for turn in self.turns
            for start, end in claims.free_parts(turn.start, turn.end)
        ]
        self.parts.sort(key=lambda part: part.start)
        self.names = [
            Part(start, end, _NAME_CUE)
            for start, end in (
                *(_without_title(text, *who) for who in speakers),
                *find_name_places(text),
            )
            if start < end and not _holds_a_word(text[start:end])
        ]


def _holds_a_word(name: str) -> bool:
    return any(found.end - found.start > 1 for found in find_words(name))


def _without_title(text: str, start: int, end: int) -> Range:
    """`피정훈 설계사` and `고객 김서연` without the word that is no name."""
    words = [word.span() for word in re.finditer(r"[^\s()/]+", text[start:end])]
    kept = [
        (start + a, start + b) for a, b in words if not _holds_a_word(text[start + a : start + b])
    ]
    return (kept[0][0], kept[-1][1]) if kept else (start, start)
