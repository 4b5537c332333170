"""Column headings of a pasted table, so that a cell is read as what its heading says."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from pii_gateway.detection.labels import Label, find_labels
from pii_gateway.detection.scanning import scan

_CELLS = {
    delimiter: re.compile(rf'(?: ?"[^"]{{0,200}}")?[^{delimiter}]*[{delimiter}]')
    for delimiter in "\t|,;/"
}
_VALUE = re.compile(r"\d{3}")
_LINE = re.compile(r"[^\n]+")
_LONGEST_HEADING_ROW = 600

Cell = tuple[int, int, Label]


class Columns:
    def __init__(self, text: str) -> None:
        self.cells: list[Cell] = list(_labelled_cells(text)) if "\n" in text else []
        self._starts = [start for start, _, _ in self.cells]

    def label_at(self, offset: int) -> Label | None:
        index = bisect_right(self._starts, offset) - 1
        if index >= 0 and offset < self.cells[index][1]:
            return self.cells[index][2]
        return None


def _labelled_cells(text: str) -> Iterator[Cell]:
    delimiter = ""
    headings: list[Label | None] = []
    for line in scan(_LINE, text):
        cells = _split(line[0], delimiter) if delimiter else []
        if cells and len(cells) == len(headings) and not _names_columns(line[0], cells):
            for (start, end), label in zip(cells, headings, strict=True):
                if label:
                    yield line.start() + start, line.start() + end, label
        else:
            delimiter, headings = _heading_row(line[0])


def _names_columns(line: str, cells: list[tuple[int, int]]) -> bool:
    if len(line) > _LONGEST_HEADING_ROW or _VALUE.search(line):
        return False
    return sum(_heading(line[start:end]) is not None for start, end in cells) > 1


def _heading_row(line: str) -> tuple[str, list[Label | None]]:
    if len(line) <= _LONGEST_HEADING_ROW and not _VALUE.search(line):
        for delimiter in _CELLS:
            if delimiter in line:
                headings = [_heading(line[start:end]) for start, end in _split(line, delimiter)]
                if any(headings):
                    return delimiter, headings
    return "", []


def _heading(cell: str) -> Label | None:
    found = find_labels(cell) if 1 < len(cell.strip()) <= 24 else []
    if not found or len(found[0][1].strip()) > 8:
        return None
    return Label.RRN if found[0][0] is Label.HALF else found[0][0]


def _split(line: str, delimiter: str) -> list[tuple[int, int]]:
    return [(cell.start(), cell.end() - 1) for cell in _CELLS[delimiter].finditer(line + delimiter)]
