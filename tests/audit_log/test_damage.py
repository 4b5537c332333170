"""What searches, exports and the status say of a log that was tampered with."""

import csv
import io
import json
from functools import partial

import pytest

from audit_log.chain import records
from audit_log.events import Action, AuditEvent
from audit_log.export import Export, Format
from audit_log.purges import purge_transcripts
from audit_log.redaction import redact_records
from audit_log.review.routes import _overview
from audit_log.review.service import AuditQueries
from audit_log.search import Filter, records_of_call, search
from audit_log.status import log_status
from hub_core.errors import ConflictError
from tests.audit_log.test_chain import cutoff_now, edit, replacing
from tests.audit_log.test_export import contents
from tests.support.by_hand import by_hand


async def text_states(books):
    """The same in a search and in an export."""
    wanted = Filter(action=Action.TOOL_DECISION)
    states = [record.text_state for record in await search(books.log, wanted, 99)]
    file = await contents(await Export.plan(books.log, wanted, Format.JSONL))
    assert [json.loads(line).get("textState") for line in file.splitlines()] == states
    return states


async def test_a_verdict_outlasts_the_records_before_it(books):
    await books.write(4)
    books.sql("DELETE FROM audit_records WHERE seq > 2")
    await books.log.record(books.who, AuditEvent(action=Action.AUDIT_VERIFIED, code="broken"))
    await books.write(1)
    await books.log.record(books.who, AuditEvent(action=Action.AUDIT_SIGNED_OFF))
    books.sql("DELETE FROM audit_records WHERE seq = 6")
    status = await books.database.read(lambda db: log_status(db, books.chain, books.checkpoints))
    assert (status.verification.code, [one.seq for one in status.sign_offs]) == ("broken", [7])


async def test_a_text_is_redacted_or_purged_only_if_the_chain_says_so(books):
    await books.write(2)
    await purge_transcripts(books.log, await cutoff_now(books))
    await books.write(5)  # From 4 to 8.
    for old in ("메모 0", "메모 1"):
        await redact_records(books.log, books.who, replacing(old, "[REDACTED]"))
    assert await text_states(books) == [*["purged"] * 2, *["redacted"] * 2, None, None, None]

    books.sql(
        edit("""text = '{"text":"forged"}'""", 1),
        edit("""text = '{"text":"메모 1"}'""", 5),
        edit("""text = '{"text":"[REDACTED]","code":"forged"}'""", 6),
        edit("text = NULL", 7),
        edit("text = '{'", 8),
    )
    assert await text_states(books) == ["tampered", "purged", "redacted", *["tampered"] * 4]
    assert [seq for _, seq in books.faults()] == [1, 5, 6, 7, 8]
    assert [r.code for r in await search(books.log, Filter(), 1, after=5)] == [None]
    with pytest.raises(ConflictError, match="Record 8 "):
        await redact_records(books.log, books.who, replacing("any", "?"))

    # A forged purge or redaction vouches for nothing.
    books.sql(
        edit("""detail = replace(detail, '"through":[2', '"through":[8')""", 3),
        edit("principal = 'bob'", 9),
    )
    assert await text_states(books) == ["tampered"] * 7


async def test_any_damage_to_a_row_is_marked_and_stops_no_search_or_export(books):
    await books.write(3)
    books.sql("CREATE TABLE kept AS SELECT * FROM audit_records")
    is_sqlite = books.database.engine.dialect.name == "sqlite"
    changes = [("at", value) for value in ("-1", "253402300000000", str(2**62))]
    changes += [(name, "'x'") for name in records.columns.keys()[2:]]
    changes += [(name, "'[]'") for name in ("detail", "text")]
    changes += [("text", r"""'{"data":{"a":"\ud800"}}'"""), ("detail", """'{"tokens":[1]}'""")]
    if is_sqlite:
        changes += [(name, "x'ff'") for name in ("at", "principal", "action", "detail", "text")]
    for column, value in changes:
        books.sql(edit(f"{column} = {value}", 3))
        for wanted in (Filter(), Filter(subject="5" * 32)):
            overview = await books.database.read(partial(_overview, wanted, books.chain))
        assert overview["summary"].damaged == (column != "text"), (column, value)
        as_json, as_csv = [await Export.plan(books.log, Filter(), one) for one in Format]
        text = (await contents(as_csv)).decode("utf-8-sig")
        for rows in (
            map(json.loads, (await contents(as_json)).splitlines()),
            csv.DictReader(io.StringIO(text, newline="")),
        ):
            marked = [bool(row.get("damage") or row.get("textState") == "tampered") for row in rows]
            assert marked == [False, False, True], (column, value)
        assert (as_csv.sent.records, as_csv.sent.damaged) == (3, 1)
        books.sql(edit(f"{column} = (SELECT {column} FROM kept WHERE seq = 3)", 3))


async def test_an_export_that_stops_is_recorded_as_far_as_it_came(books):
    await books.write(501)
    queries = AuditQueries(books.log, books.database, masker=None, references=None)
    chunks = queries.send(books.who, await Export.plan(books.log, Filter(), Format.JSONL))
    sent = (await anext(chunks)).splitlines()
    await chunks.aclose()
    [ended] = await search(books.log, Filter(action=Action.AUDIT_EXPORT_ENDED), 9)
    assert (len(sent), ended.code) == (500, "interrupted")
    assert ended.facts == {"records": 500, "damaged": 0}


async def test_a_repeated_call_is_not_answered_from_a_tampered_result(books):
    result = by_hand(AuditEvent, action=Action.TOOL_RESULT, call_id="c1", data={"paid": 1})
    await books.log.record(books.who, result)
    assert len(await records_of_call(books.log, books.who.trace_id, "c1")) == 1
    books.sql(edit("text = replace(text, '1', '9')", 1))
    with pytest.raises(ConflictError, match="Record 1 "):
        await records_of_call(books.log, books.who.trace_id, "c1")
