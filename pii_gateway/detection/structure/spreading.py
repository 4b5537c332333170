"""Gives every cell of a column, and every item of a list, the kind that the others have."""

import re
from collections import Counter
from collections.abc import Iterator

from presidio_analyzer import RecognizerResult

from hub_core.tokens import Kind
from pii_gateway.detection.briefing import GUESSED, UNLABELLED
from pii_gateway.detection.folding import BLANK
from pii_gateway.detection.scanning import Runs, scan
from pii_gateway.detection.structure.layout import Layout
from pii_gateway.detection.structure.parts import Column, Range
from pii_gateway.detection.structure.tables import heading_word
from pii_gateway.detection.words import TOPICS, Word, find_words, listed

_NUMBER = r"(?=(?:\D*\d){4})[-+\d*. ()/A-Z]{4,24}"
_CELL_FORMS: dict[str, re.Pattern[str]] = {
    Kind.PERSON: re.compile(
        r"[가-힣一-鿿*]{1,5}|[가-힣](?: [가-힣]{1,3}){1,3}"
        r"|[A-Z][A-Za-z.'-]+(?:,? [A-Za-z.'-]+){0,3}"
    ),
    Kind.ADDRESS: re.compile(r"(?=.*[^\W\d] ?[^\W\d])[^@]{2,120}"),
    **dict.fromkeys(
        (Kind.RRN, Kind.PHONE, Kind.CARD, Kind.ACCOUNT, Kind.BIRTHDATE, Kind.PASSPORT),
        re.compile(_NUMBER),
    ),
}
_HEADED = {Word.NAME: Kind.PERSON, Word.ADDRESS: Kind.ADDRESS}
# A spreadsheet drops their leading zeros or rounds them, and then no finder knows their shape.
_HEADED_NUMBERS = {Word.RRN: Kind.RRN, Word.BIRTH: Kind.BIRTHDATE}
# The name of a street or a building is often taken for a person's.
_PARTS: dict[str, tuple[str, ...]] = {Kind.ADDRESS: (Kind.ADDRESS, Kind.PERSON)}
_NO_VALUE = frozenset(listed("no_value") + listed("title"))
# How an address ends, unlike a sentence that goes on after one.
_LAST_OF_ADDRESS = re.compile(r"(?:\d[호층동]|-\d{1,4}|번지|집)$")
_HANGUL = re.compile("[가-힣]+")
_LISTS = Runs(r"(?<![가-힣])[가-힣]{2,4}(?![가-힣])", ", ?| ?[/·] ?| ", least=4, opens="[가-힣]")


def spread(text: str, layout: Layout, results: list[RecognizerResult]) -> list[RecognizerResult]:
    """`results` with whole cells in place of the cells that were missed, or found only in part."""
    names = {(one.start, one.end) for one in results if one.entity_type == Kind.PERSON}
    if not (layout.columns or layout.parts or len(names) > 2):
        return results
    columns = [*layout.columns, *_lists_in_a_line(text, names)]
    cells = {cell for column in columns for cell in column.cells}
    columns += (one for one in _address_fields(text, layout, results) if one.cells[0] not in cells)
    if not columns:
        return results
    owners: list[RecognizerResult | None] = [None] * len(text)
    for result in reversed(results):
        owners[result.start : result.end] = [result] * (result.end - result.start)
    added, replaced = [], set[int]()
    for column in columns:
        kind = _kind_of(text, column, owners)
        for start, end in column.cells if kind else ():
            within = {id(owner): owner for owner in owners[start:end] if owner}
            is_whole = bool(within) and owners[start] is owners[end - 1] is not None
            is_free = all(
                one.entity_type in _PARTS.get(kind, (kind,))
                and start <= one.start
                and one.end <= end
                for one in within.values()
            )
            if is_free and not is_whole and _fits(kind, text[start:end], column):
                doubts = {GUESSED: kind == Kind.ACCOUNT, UNLABELLED: kind not in _HEADED.values()}
                added.append(RecognizerResult(kind, start, end, 1.0, recognition_metadata=doubts))
                replaced |= within.keys()
    return [result for result in results if id(result) not in replaced] + added


def _kind_of(text: str, column: Column, owners: list[RecognizerResult | None]) -> str:
    """By its heading, or else by most of its cells. Empty if neither says."""
    heading = heading_word(column.heading)
    if heading in _HEADED:
        return str(_HEADED[heading])
    if heading in _HEADED_NUMBERS and find_words(column.heading)[-1].end == len(column.heading):
        return str(_HEADED_NUMBERS[heading])
    cells = [(start, end) for start, end in column.cells if start < end]
    kinds = Counter(
        owner.entity_type
        for start, end in cells
        if (owner := owners[start]) and 2 * (min(owner.end, end) - start) > end - start
    )
    kind, count = kinds.most_common(1)[0] if kinds else ("", 0)
    if heading is Word.ROLE:
        return str(Kind.PERSON) if kinds[Kind.PERSON] else ""
    is_most = count > 1 and 5 * count >= 3 * len(cells)
    return kind if is_most and kind in _CELL_FORMS else ""


def _fits(kind: str, cell: str, column: Column) -> bool:
    if BLANK in cell or cell.lower() in _NO_VALUE or not _CELL_FORMS[kind].fullmatch(cell):
        return False
    # 본인 and 배우자 stand in a column of names. One syllable is a name only under a heading.
    is_word = any(found.end - found.start >= max(2, len(cell) - 1) for found in find_words(cell))
    return not is_word and any(map(str.isalnum, cell)) and (len(cell) > 1 or bool(column.heading))


def _address_fields(text: str, layout: Layout, results: list[RecognizerResult]) -> Iterator[Column]:
    """A form's field that opens with an address, since the model often stops before its end."""
    openings = {one.start for one in results if one.entity_type == Kind.ADDRESS}
    for part in layout.parts if openings else ():
        if part.start in openings and heading_word(part.cue) is Word.ADDRESS:
            value = text[part.start : part.end]
            is_alone = not any(found.word in TOPICS for found in find_words(value))
            if part.speaker is None and is_alone and _LAST_OF_ADDRESS.search(value):
                yield Column(part.cue, ((part.start, part.end),))


def _lists_in_a_line(text: str, names: set[Range]) -> Iterator[Column]:
    """Each short word that stands between two names of a list, with those two."""
    for start, end in _LISTS.find(text) if len(names) > 2 else ():
        items = [word.span() for word in scan(_HANGUL, text[start:end])]
        items = [(start + left, start + right) for left, right in items]
        found = [False, *(item in names for item in items), False]
        for at in range(1, len(items) - 1):
            # Where names alternate with other words, those are titles or the like.
            if found[at] and found[at + 2] and (found[at - 1] or found[at + 3]):
                yield Column("", tuple(items[at - 1 : at + 2]))
