"""The pieces that a text's layout gives."""

from dataclasses import dataclass

Range = tuple[int, int]


@dataclass(frozen=True, slots=True)
class Part:
    """A cell, a form's field or a speaker's turn, with what its place says of it."""

    start: int
    end: int
    cue: str
    """Its heading, its label, or the question that it answers."""
    speaker: str | None = None
    """Set for a turn, and empty if the transcript names nobody."""


@dataclass(frozen=True, slots=True)
class Column:
    """Cells that hold one kind of value. A list is a column too."""

    heading: str
    cells: tuple[Range, ...]
    heading_at: Range = (0, 0)


def trimmed(text: str, start: int, end: int, marks: str = " \t\r\n") -> Range:
    piece = text[start:end]
    start += len(piece) - len(piece.lstrip(marks))
    return start, start + len(piece.strip(marks))
