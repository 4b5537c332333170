"""Streams matching records as JSON lines, or as CSV in which no cell can run as a formula."""

import asyncio
import csv
import io
import re
import unicodedata
from collections.abc import AsyncGenerator, Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import zip_longest

import sqlalchemy as sa

from audit_log.chain import newest_link
from audit_log.conditions import KST
from audit_log.events import AuditRecord
from audit_log.log import AuditLog
from audit_log.reading import Entry, is_damaged
from audit_log.search import Filter, Selection, search
from audit_log.verification import Progress
from hub_core.wire import compact

# People's spreadsheets go by position, so these never move. A new field comes after them.
_PLACED = (
    *("seq", "part", "at", "principal", "address", "action", "tool", "decision", "code"),
    *("traceId", "requestId", "onBehalfOf", "isCustomer", "conversationId", "callId"),
    *("approvalId", "checks", "pod", "tokens", "subjects", "model", "provider", "generationId"),
    *("through", "digests", "facts", "askedFor", "text", "data", "textState"),
    *("interfaceId", "items", "links", "linkedSubjects", "damage"),
)
_FIELDS = (info.alias or name for name, info in AuditRecord.model_fields.items())
COLUMNS = tuple(dict.fromkeys((*_PLACED, *_FIELDS)))

# Excel spills what is beyond 32,767 UTF-16 units into new cells, where it could be a formula.
_CELL_CHARS = 16_000
_MONTHS = "(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]{0,6}+"
_CONVERTED = re.compile(
    r"true|false|(?!(?:\d+\.){3}\d+$)(?=\D*\d)"
    rf"(?:[\d\s.,:/()%$₩\\¥€£e+\-년월일시분초]|오[전후]|{_MONTHS}|[ap]m?)++",
    re.IGNORECASE,
)
"""What Excel may turn into a number, a date, a time or a truth value. IP addresses are safe."""

_PAGE = 500


def as_text(cell: str) -> str:
    """Prefixes an apostrophe where Excel would misread the text. Removing one restores it."""
    if not cell:
        return cell
    first = unicodedata.normalize("NFKC", cell[0])[0]
    is_plain = first.isalnum() or first in "[{("
    return cell if is_plain and not _CONVERTED.fullmatch(cell.rstrip()) else f"'{cell}"


def header() -> bytes:
    # Without a byte order mark, Korean Excel reads the file as CP949.
    return _written([COLUMNS]).encode("utf-8-sig")


def lines(records: Iterable[Entry]) -> bytes:
    return _written(row for record in records for row in _rows(record)).encode()


def _rows(record: Entry) -> Iterator[tuple[object, ...]]:
    """A text that is too long for a cell goes on in further rows."""
    fields = record.to_json()
    fields["at"] = record.at and record.at.astimezone(KST).isoformat(timespec="milliseconds")
    cells = [_pieces(fields.get(column)) for column in COLUMNS[2:]]
    for part, row in enumerate(zip_longest(*cells, fillvalue=""), 1):
        yield record.seq, part, *row


def _pieces(value: object) -> list[str]:
    if value is None:
        return []
    text = value if isinstance(value, str) else compact(value)
    return [as_text(text[at : at + _CELL_CHARS]) for at in range(0, len(text), _CELL_CHARS)]


def _written(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    return text.getvalue()


class Format(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"


@dataclass
class Sent:
    records: int = 0
    damaged: int = 0
    """How many of them are marked as edited, tampered with or unreadable."""
    is_whole: bool = False


@dataclass(frozen=True)
class Export:
    """The records that matched at planning time, which excludes the export's own audit record."""

    audit: AuditLog
    selection: Selection
    format: Format
    records: int
    through_seq: int
    sent: Sent = field(default_factory=Sent)
    """What `chunks` has handed over so far."""

    @classmethod
    async def plan(cls, audit: AuditLog, wanted: Filter, file_format: Format) -> "Export":
        def measure(db: sa.Connection) -> "Export":
            newest = newest_link(db).seq
            selection = Selection.of(db, wanted).between(0, newest + 1)
            return cls(audit, selection, file_format, selection.count(db), newest)

        return await audit.database.read(measure)

    async def chunks(
        self, progress: Progress = lambda done, total: None
    ) -> AsyncGenerator[bytes, None]:
        write, sent, after = _json_lines, self.sent, 0
        if self.format is Format.CSV:
            write = lines
            yield header()
        while page := await search(self.audit, self.selection, _PAGE, after=after):
            chunk = await asyncio.to_thread(write, page)
            sent.records += len(page)
            sent.damaged += sum(map(is_damaged, page))
            yield chunk
            after = page[-1].seq
            progress(sent.records, self.records)
        sent.is_whole = True


def _json_lines(records: Iterable[Entry]) -> bytes:
    text = "".join(record.model_dump_json(exclude_none=True) + "\n" for record in records)
    # Escape these Unicode separators, which some readers treat as line ends.
    for separator in "\x85\u2028\u2029":
        text = text.replace(separator, f"\\u{ord(separator):04x}")
    return text.encode()
