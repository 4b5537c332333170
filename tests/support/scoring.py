"""Measures a detector on a file of texts whose personal data is marked as ⟦KIND|value⟧.

`python -m tests.support.scoring [FILE ...]` prints the model card's tables, for every set in
tests/pii_gateway/data/ unless files are named. It prints no text, so held-out sets stay unseen.
"""

import argparse
import re
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

DATA = Path(__file__).parents[1] / "pii_gateway" / "data"
MARK = re.compile(r"⟦([A-Z_]+)\|([^⟧]*)⟧")
NEUTRAL = "OTHER"
"""The mark of a stretch that may be masked or not."""
HEALTH_KINDS = frozenset({"HEALTH", "HOSPITAL"})
STYLE_HEADING = "# style:"


@dataclass(frozen=True)
class Figures:
    """Percentages, each None where the file has nothing to measure it on."""

    recall: float | None
    """Marked values of which every character but spaces was masked."""
    precision: float | None
    """Spans that touch a marked value."""
    flagged: float | None
    """Unmarked texts in which anything was masked."""


@dataclass(frozen=True)
class Outcome:
    """How a detector did on one text."""

    caught: list[tuple[str, bool]]
    """The kind of each marked value, and whether it was masked whole."""
    right: list[bool]
    """Whether each span touches a marked value. Neutral spans are left out."""
    flagged: bool | None
    """Whether anything was masked, or None if the text has a mark."""


def unmark(line):
    """The plain text of a line, and the kind and offsets of each mark in it."""
    line = line.replace("\\n", "\n").replace("\\t", "\t")
    marks = []
    for mark in MARK.finditer(line):
        start = len(MARK.sub(r"\2", line[: mark.start()]))
        marks.append((mark[1], set(range(start, start + len(mark[2])))))
    return MARK.sub(r"\2", line), marks


def read_styled_lines(path):
    """Each text's line, after the name in the last `# style: NAME` above it, or None."""
    style, lines = None, []
    for line in path.read_text("utf-8").split("\n"):
        if line.startswith(STYLE_HEADING):
            style = line.removeprefix(STYLE_HEADING).strip()
        elif line and line[0] != "#":
            lines.append((style, line))
    return lines


def read_lines(path):
    return [line for _, line in read_styled_lines(path)]


def measure(detect, lines, skipped_kinds=()):
    """Score `detect`, which maps a text to spans. Marks of `skipped_kinds` count as neutral."""
    return summarize(score_lines(detect, lines, skipped_kinds))


def score_lines(detect, lines, skipped_kinds=()):
    """An outcome for each line of a whole set.

    A set with no health mark does not say where its health details are, so a span of a health kind
    is neither a hit nor a false alarm there. It still hides the characters that it covers.
    """
    texts = [unmark(line) for line in lines]
    marked_kinds = {kind for _, marks in texts for kind, _ in marks}
    unmarked_kinds = () if marked_kinds & HEALTH_KINDS else HEALTH_KINDS
    return [
        _score_text(text, marks, detect(text), skipped_kinds, unmarked_kinds)
        for text, marks in texts
    ]


def _score_text(text, marks, found, skipped_kinds, unmarked_kinds):
    masked = {at for span in found for at in range(span.start, span.end)}
    spans = [set(range(span.start, span.end)) for span in found if span.kind not in unmarked_kinds]
    values = [(kind, value) for kind, value in marks if kind not in (NEUTRAL, *skipped_kinds)]
    caught = [(kind, all(text[at].isspace() for at in value - masked)) for kind, value in values]
    right = []
    for span in spans:
        if any(span & value for _, value in values):
            right.append(True)
        elif not any(span & offsets for _, offsets in marks):
            right.append(False)
    return Outcome(caught, right, None if marks else bool(spans))


def summarize(outcomes):
    caught = [whole for outcome in outcomes for _, whole in outcome.caught]
    right = [hit for outcome in outcomes for hit in outcome.right]
    flagged = [outcome.flagged for outcome in outcomes if outcome.flagged is not None]
    return Figures(_share(caught), _share(right) if caught else None, _share(flagged))


def _share(outcomes):
    return 100 * sum(outcomes) / len(outcomes) if outcomes else None


def tables(detect, paths):
    """Markdown tables of the figures by set, by style and by kind."""
    by_set, by_style, by_kind = [], [], []
    for path in paths:
        name, styled = f"`{path.stem}`", read_styled_lines(path)
        outcomes = score_lines(detect, [line for _, line in styled])
        by_set.append([name, *_cells(outcomes)])
        styles = _grouped(zip((style for style, _ in styled), outcomes, strict=True))
        by_style += ([name, style, *_cells(group)] for style, group in styles.items() if style)
        kinds = _grouped(value for outcome in outcomes for value in outcome.caught)
        for kind, caught in sorted(kinds.items(), key=lambda item: -len(item[1])):
            by_kind.append([name, f"`{kind}`", len(caught), _percent(_share(caught))])
    figures = ["Values", "Recall", "Precision", "Clean texts", "Flagged"]
    headed = [
        (["Set", *figures], by_set),
        (["Set", "Style", *figures], by_style),
        (["Set", "Kind", "Values", "Recall"], by_kind),
    ]
    return "\n".join(_table(headings, rows) for headings, rows in headed if rows)


def _grouped(pairs):
    groups = defaultdict(list)
    for key, item in pairs:
        groups[key].append(item)
    return groups


def _cells(outcomes):
    figures = summarize(outcomes)
    return [
        sum(len(outcome.caught) for outcome in outcomes),
        _percent(figures.recall),
        _percent(figures.precision),
        sum(outcome.flagged is not None for outcome in outcomes),
        _percent(figures.flagged),
    ]


def _percent(share):
    return "" if share is None else f"{share:.1f}"


def _table(headings, rows):
    lines = [f"| {' | '.join(map(str, row))} |\n" for row in (headings, *rows)]
    lines.insert(1, "|---" * len(headings) + "|\n")
    return "".join(lines)


def main():
    # Imported here so that reading and scoring a set need no detector.
    from pii_gateway.detection.build import build_detector

    parser = argparse.ArgumentParser(description="Print the detector's accuracy as Markdown.")
    parser.add_argument("files", nargs="*", type=Path, default=sorted(DATA.glob("*.txt")))
    paths = parser.parse_args().files
    if missing := [str(path) for path in paths if not path.is_file()]:
        parser.error(f"no such file: {', '.join(missing)}")
    sys.stdout.write(tables(build_detector().detect, paths))


if __name__ == "__main__":
    main()
