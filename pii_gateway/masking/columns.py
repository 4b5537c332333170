"""Takes the names that were missed in a list of records, where the others show what a field is."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from hub_core.tokens import Kind
from pii_gateway.detection.spans import Span
from pii_gateway.detection.words import Word, find_words, listed
from pii_gateway.masking.documents import Leaf

Cell = tuple[str, str]
"""A text and its key."""

_INDEX = re.compile(r"\[\d+]")
_NAME = re.compile("[가-힣]{2,4}(?<![님씨])")
_WHOLE_NAME = 3
_FEWEST_NAMES = 3
_NO_NAMES = frozenset(listed("no_value") + listed("title"))
_STAND_INS = (Word.ROLE, Word.KIN, Word.CHILD, Word.NAME)


def missed_names(places: Iterable[Leaf], found: Mapping[Cell, Sequence[Span]]) -> Iterator[Cell]:
    """The cells that look like a name, in columns of which most cells are wholly one.

    The detector judges each cell alone, so it misses a name that is also a word, or cuts it short.
    """
    columns: defaultdict[tuple[str, str], dict[Cell, Sequence[Span]]] = defaultdict(dict)
    for leaf in places:
        if "[" in leaf.path and (cell := (str(leaf.value), leaf.key)) in found and cell[0]:
            # A path spells out only the keys that the schema declares.
            columns[_INDEX.sub("", leaf.path), leaf.key][cell] = found[cell]
    for column in columns.values():
        others = [cell for cell, spans in column.items() if not _is_a_name(cell[0], spans)]
        names = len(column) - len(others)
        if names >= _FEWEST_NAMES and 5 * names >= 3 * len(column):
            yield from (cell for cell in others if _may_be_a_name(cell[0], column[cell]))


def _is_a_name(text: str, spans: Sequence[Span]) -> bool:
    return any(s.kind == Kind.PERSON and s.end - s.start == len(text) for s in spans)


def _may_be_a_name(text: str, spans: Sequence[Span]) -> bool:
    if not _NAME.fullmatch(text) or text in _NO_NAMES:
        return False
    # What is beside a whole name is no part of it: 김서연외.
    if any(s.kind == Kind.PERSON and s.end - s.start >= _WHOLE_NAME for s in spans):
        return False
    # 본인 and 배우자 stand in a column of names.
    return not any(w.word in _STAND_INS and w.end - w.start == len(text) for w in find_words(text))
