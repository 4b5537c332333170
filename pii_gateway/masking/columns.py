"""Scans the cells of a result, and takes a column of names as evidence about each of its cells.

The detector judges a cell alone, so it misses a name that is also a word, or cuts it short.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from hub_core.tokens import HEALTH_KINDS, Kind
from pii_gateway.detection.detector import Detector
from pii_gateway.detection.spans import SECRET, Span
from pii_gateway.detection.words import Word, find_words, listed
from pii_gateway.masking.documents import Leaf

Cell = tuple[str, str]
"""A text and its key."""

_INDEX = re.compile(r"\[\d+]")
_NAME = re.compile("[가-힣]{2,4}(?<![님씨])")
_WHOLE_NAME = 3
_FEWEST_NAMES = 3
_SAMPLE = 100
# The shares of whole names that make a column one of names. A sample must be clearer.
_MOST, _NEARLY_ALL = 0.6, 0.9
_NO_NAMES = frozenset(listed("no_value") + listed("title"))
_STAND_INS = (Word.ROLE, Word.KIN, Word.CHILD, Word.NAME)


def found_in_cells(
    detector: Detector, cells: Sequence[Cell], places: Iterable[Leaf], *, wary: bool
) -> dict[Cell, list[Span]]:
    """`places` are the leaves that may form columns."""
    findings = _Findings(detector, wary=wary)
    columns = _columns(places, set(cells)) if len(cells) >= _FEWEST_NAMES else []
    for column in (column for column in columns if len(column) >= 2 * _SAMPLE):
        findings.scan(sample := column[:: len(column) // _SAMPLE])
        if findings.names_among(sample) >= _NEARLY_ALL * len(sample):
            # A short cell here is masked whole in any case. A scan would matter only to a health
            # detail, which a name's display mask would give away.
            short = (cell for cell in column if len(cell[0]) <= _WHOLE_NAME)
            findings.take_names(cell for cell in short if not detector.may_be_health(cell[0]))
    findings.scan(cells)
    for column in columns:
        if findings.names_among(column) >= max(_FEWEST_NAMES, _MOST * len(column)):
            findings.take_names(column)
    return {cell: findings.spans[cell] for cell in cells}


class _Findings:
    def __init__(self, detector: Detector, *, wary: bool) -> None:
        self.spans: dict[Cell, list[Span]] = {}
        self._detector = detector
        self._wary = wary

    def scan(self, cells: Sequence[Cell]) -> None:
        unread = [cell for cell in cells if cell not in self.spans]
        found = self._detector.detect_all(unread, wary=self._wary)
        self.spans.update(zip(unread, found, strict=True))

    def names_among(self, cells: Sequence[Cell]) -> int:
        return sum(_is_a_name(cell[0], self.spans[cell]) for cell in cells)

    def take_names(self, cells: Iterable[Cell]) -> None:
        """Takes the whole of each cell that looks like a name, unless the operator allows it."""
        for text, key in self._detector.paced(cells):
            spans = self.spans.get((text, key), ())
            if _may_be_a_name(text, spans) or self._is_a_namesake(text, spans):
                whole = [Span(0, len(text), Kind.PERSON, text)]
                if self._detector.without_allowed(text, whole):
                    self.spans[text, key] = whole

    def _is_a_namesake(self, text: str, spans: Sequence[Span]) -> bool:
        """Whether a cell that passed for a health detail is somebody's name."""
        is_health = bool(spans) and all(span.kind in HEALTH_KINDS for span in spans)
        return is_health and self._detector.is_also_a_name(text)


def _columns(places: Iterable[Leaf], cells: set[Cell]) -> list[list[Cell]]:
    """The different cells of each field of a list's records."""
    columns: defaultdict[tuple[str, str], dict[Cell, None]] = defaultdict(dict)
    for leaf in places:
        if "[" in leaf.path and (cell := (str(leaf.value), leaf.key)) in cells and cell[0]:
            # A path spells out only the keys that the schema declares.
            columns[_INDEX.sub("", leaf.path), leaf.key][cell] = None
    return [list(column) for column in columns.values()]


def _is_a_name(text: str, spans: Sequence[Span]) -> bool:
    return any(s.kind == Kind.PERSON and s.end - s.start == len(text) for s in spans)


def _may_be_a_name(text: str, spans: Sequence[Span]) -> bool:
    if not _NAME.fullmatch(text) or text in _NO_NAMES:
        return False
    # A cell that is masked whole already keeps its kind.
    if any(s.kind == SECRET or s.end - s.start == len(text) for s in spans):
        return False
    # What is beside a whole name is no part of it: 김서연외.
    if any(s.kind == Kind.PERSON and s.end - s.start >= _WHOLE_NAME for s in spans):
        return False
    # 본인 and 배우자 stand in a column of names.
    return not any(w.word in _STAND_INS and w.end - w.start == len(text) for w in find_words(text))
