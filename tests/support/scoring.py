"""Measures a detector on a file of texts whose personal data is marked as ⟦KIND|value⟧."""

import re
from dataclasses import dataclass

MARK = re.compile(r"⟦([A-Z_]+)\|([^⟧]*)⟧")
NEUTRAL = "OTHER"
"""The mark of a stretch that may be masked or not."""


@dataclass(frozen=True)
class Figures:
    """Percentages, each None where the file has nothing to measure it on."""

    recall: float | None
    """Marked values of which every character but spaces was masked."""
    precision: float | None
    """Spans that touch a marked value."""
    flagged: float | None
    """Unmarked texts in which anything was masked."""


def unmark(line):
    """The plain text of a line, and the kind and offsets of each mark in it."""
    line = line.replace("\\n", "\n").replace("\\t", "\t")
    marks = []
    for mark in MARK.finditer(line):
        start = len(MARK.sub(r"\2", line[: mark.start()]))
        marks.append((mark[1], set(range(start, start + len(mark[2])))))
    return MARK.sub(r"\2", line), marks


def read_lines(path):
    return [line for line in path.read_text("utf-8").split("\n") if line and line[0] != "#"]


def measure(detect, lines, skipped_kinds=()):
    """Score `detect`, which maps a text to spans. Marks of `skipped_kinds` count as neutral."""
    caught, right, flagged = [], [], []
    for text, marks in map(unmark, lines):
        spans = [set(range(span.start, span.end)) for span in detect(text)]
        masked = set().union(*spans)
        values = [offsets for kind, offsets in marks if kind not in (NEUTRAL, *skipped_kinds)]
        caught += (all(text[at].isspace() for at in value - masked) for value in values)
        for span in spans:
            if any(span & value for value in values):
                right.append(True)
            elif not any(span & offsets for _, offsets in marks):
                right.append(False)
        if not marks:
            flagged.append(bool(spans))
    return Figures(_share(caught), _share(right) if caught else None, _share(flagged))


def _share(outcomes):
    return 100 * sum(outcomes) / len(outcomes) if outcomes else None
