"""Tables and lists: tabs, pipes, commas or aligned columns, with a heading row or without."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import groupby

from pii_gateway.detection.scanning import scan
from pii_gateway.detection.structure.parts import Column, Range, trimmed
from pii_gateway.detection.words import TOPICS, Word, find_words

_LINE = re.compile(r"[^\n]+")
_CELLS = {
    **{mark: re.compile(rf'(?: ?"[^"]{{0,200}}")?[^{mark}]*[{mark}]') for mark in "\t|,;/"},
    "  ": re.compile(r"\S+(?: \S+)*  "),
    " ": re.compile(r"\S+ "),
}
_BULLET = re.compile(r" {0,8}(?:[-*·▶>]|\d{1,3}[.)]) ")
_VALUE = re.compile(r"\d\d\d")
_HEADING_WORDS = TOPICS | {Word.OTHER}
_LONGEST_ROW = 2000
_LONGEST_HEADING = 24
_LONGEST_ITEM = 40

Row = list[Range]
Split = Callable[[Range, str], Row]
"""Cuts a line at a mark."""


def heading_word(cell: str) -> Word | None:
    """What a cell calls for, if it reads as a heading or as a form's label."""
    if not 0 < len(cell) <= _LONGEST_HEADING or _VALUE.search(cell):
        return None
    # In `계약자 연락처` the last word counts, and in `연락처(보호자)` the one outside the brackets.
    cell = cell.partition("(")[0].strip() or cell
    topics = [found for found in find_words(cell) if found.word in _HEADING_WORDS]
    is_last = topics and len(cell) - topics[-1].end <= (8 if cell.isascii() else 4)
    return topics[-1].word if is_last and topics[-1].word is not Word.OTHER else None


def find_columns(text: str) -> Iterator[Column]:
    lines = [line.span() for line in scan(_LINE, text) if any(map(str.isalnum, line[0]))]
    at, loose, split = 0, list[Range](), cache(partial(_split, text))
    while at < len(lines):
        if table := _headed_table(text, split, lines, at):
            columns, at = table
            yield from _headless_tables(text, split, loose)
            yield from columns
            loose = []
        else:
            loose.append(lines[at])
            at += 1
    yield from _headless_tables(text, split, loose)


def _split(text: str, line: Range, mark: str) -> Row:
    start, end = line
    if end - start > _LONGEST_ROW:
        return []
    if bullet := _BULLET.match(text, start, end):
        start = bullet.end()
    row = text[start:end].rstrip("\r") + mark
    cells = _CELLS[mark].finditer(row) if mark else ()
    ranges = [(start + cell.start(), start + cell.end() - len(mark)) for cell in cells]
    if ranges and mark == " " and '"' not in row:
        return ranges  # Words have nothing to trim.
    return [trimmed(text, *cell, ' \r"') for cell in ranges or [(start, end)]]


def _headings(text: str, row: Row) -> list[Word | None]:
    return [heading_word(text[start:end]) for start, end in row]


def _is_heading_row(text: str, row: Row, least: int) -> bool:
    is_worded = bool(row) and not _VALUE.search(text, row[0][0], row[-1][1])
    return is_worded and sum(map(bool, _headings(text, row))) >= least


def _headed_table(
    text: str, split: Split, lines: list[Range], at: int
) -> tuple[list[Column], int] | None:
    """The table whose heading row is line `at`, and the line after its last row."""
    line = text[slice(*lines[at])]
    if at + 1 == len(lines) or _VALUE.search(line):
        return None
    for mark in (mark for mark in _CELLS if mark in line.strip(" ")):
        head = split(lines[at], mark)
        if not _fits(split(lines[at + 1], mark), mark, len(head)):
            continue
        # Single spaces also part the words of a sentence, so most of those must be headings.
        if not _is_heading_row(text, head, max(2, len(head) // 2 + 1) if mark == " " else 1):
            continue
        rows, after = _rows(text, split, lines, at + 1, mark, len(head))
        if rows and not _is_form(text, head, rows[0]):
            return [
                Column(
                    text[slice(*cell)], tuple(row[index] for row in rows if index < len(row)), cell
                )
                for index, cell in enumerate(head)
            ], after
    return None


def _is_form(text: str, first: Row, second: Row) -> bool:
    """Labels that run down the first column, each with its value beside it."""
    above, below = (_headings(text, [c for c in row if c[0] < c[1]]) for row in (first, second))
    # A label may also have two cells, as in 환자 | 성명. The next row then has more labels too.
    return any(above[:1]) and any(below[:1]) and (not any(above[1:2]) or any(below[1:]))


def _rows(
    text: str, split: Split, lines: list[Range], at: int, mark: str, width: int
) -> tuple[list[Row], int]:
    rows, after = list[Row](), at
    # A row or two that do not fit, such as a note or a subtotal, do not end the table.
    while at < len(lines) and at - after <= 2 * bool(rows):
        row = split(lines[at], mark)
        at += 1
        if _is_heading_row(text, row, max(2, (len(row) + 1) // 2)):
            break
        if _fits(row, mark, width):
            rows.append(row)
            after = at
    return rows, after


def _fits(row: Row, mark: str, width: int) -> bool:
    # A spreadsheet leaves out a row's last cells when they are empty.
    return len(row) == width or (mark == "\t" and 1 < len(row) < width)


def _headless_tables(text: str, split: Split, lines: list[Range]) -> Iterator[Column]:
    """Neighbouring lines that split alike. Short lines that do not split at all are a list."""

    def at_first_mark(line: Range) -> tuple[str, Row]:
        content = text[slice(*line)].strip(" ")
        mark = next((mark for mark in _CELLS if mark in content), "")
        return mark, split(line, mark)

    splits = map(at_first_mark, lines if len(lines) > 1 else ())
    for (mark, width), group in groupby(splits, lambda line: (line[0], len(line[1]))):
        rows = [row for _, row in group]
        is_prose = mark == " " and width > 8
        for cells in zip(*rows, strict=True) if len(rows) > 1 and not is_prose else ():
            if mark in ("\t", "|") or all(end - start <= _LONGEST_ITEM for start, end in cells):
                yield Column("", cells)
