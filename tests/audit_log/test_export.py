import csv
import io
import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from audit_log.events import Action, AuditEvent
from audit_log.export import COLUMNS, Export, Format, as_text
from audit_log.search import Filter
from tests.support.by_hand import by_hand


@pytest.mark.parametrize(
    "cell",
    [
        *("=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1", "＝1", "\u200b=1", "#N/A", "'a"),
        *(
            "1" * 32,
            "12345e67",
            "007",
            "3-1",
            "1,000",
            "(5)",
            "10:30 PM",
            "3월 1일",
            "Mar-1",
            "TRUE",
        ),
    ],
)
def test_what_excel_would_run_or_convert_is_marked_as_text(cell):
    assert as_text(cell) == f"'{cell}"


@pytest.mark.parametrize("cell", ["청구 조회", "3fa9" * 8, "10.0.0.1", '{"a":"=1"}', "ann", "may"])
def test_other_text_is_left_alone(cell):
    assert as_text(cell) == cell


@given(st.text() | st.text("=+-@'＝ \t1e"))
def test_no_cell_begins_a_formula_and_none_is_lost(cell):
    written = as_text(cell)
    assert not unicodedata.normalize("NFKC", written).lstrip().startswith(tuple("=+-@"))
    assert written.removeprefix("'") == cell


async def contents(export, **options):
    return b"".join([chunk async for chunk in export.chunks(**options)])


async def test_an_export_holds_what_matched_when_it_was_planned(books):
    await books.write(1100)
    await books.log.record(
        books.who, by_hand(AuditEvent, action=Action.TURN_STARTED, text="a\u2028b")
    )
    export, told = await Export.plan(books.log, Filter(), Format.JSONL), []
    await books.write(3)
    lines = (await contents(export, progress=lambda *p: told.append(p))).decode().splitlines()
    assert [json.loads(line)["seq"] for line in lines] == list(range(1, 1102))
    assert json.loads(lines[-1])["text"] == "a\u2028b"
    assert told == [(500, 1101), (1000, 1101), (1101, 1101)]


async def test_a_long_text_goes_on_in_further_rows(books):
    text = '가,"나"\r\n' + "😀=" * 20_000
    await books.log.record(books.who, by_hand(AuditEvent, action=Action.TURN_STARTED, text=text))
    file = await contents(await Export.plan(books.log, Filter(), Format.CSV))
    assert file.startswith(b"\xef\xbb\xbf")
    rows = list(csv.DictReader(io.StringIO(file.decode("utf-8-sig"), newline="")))
    assert [(row["seq"], row["part"]) for row in rows] == [("1", "1"), ("1", "2"), ("1", "3")]
    assert rows[0]["at"].endswith("+09:00")
    assert "".join(row["text"].removeprefix("'") for row in rows) == text
    for row in rows:
        assert len(row["text"].encode("utf-16-le")) // 2 < 32_767
        assert not row["text"].startswith("=")


def test_the_columns_of_version_0_1_0_keep_their_places():
    old = (
        "seq part at principal address action tool decision code traceId requestId onBehalfOf "
        "isCustomer conversationId callId approvalId checks pod tokens subjects model provider "
        "generationId through digests facts askedFor text data textState "
    )
    assert " ".join(COLUMNS).startswith(old)
    assert set(COLUMNS) >= {"interfaceId", "items", "links", "linkedSubjects", "damage"}
