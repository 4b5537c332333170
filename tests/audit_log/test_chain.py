import asyncio
import json
from datetime import UTC, datetime, timedelta

import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations

from audit_log.chain import Chain, milliseconds, newest_link, records
from audit_log.events import Action, AuditEvent
from audit_log.purges import Cutoff, purge_records, purge_transcripts
from audit_log.redaction import redact_records
from audit_log.search import Filter, search
from audit_log.verification import verify
from axhub.migrations.versions import v009_delegations
from hub_core.errors import ConflictError


def edit(assignment, seq=4):
    return f"UPDATE audit_records SET {assignment} WHERE seq = {seq}"


def replacing(old, new):
    return lambda texts: json.loads(json.dumps(texts, ensure_ascii=False).replace(old, new))


async def moment_between():
    await asyncio.sleep(0.003)
    moment = datetime.now(UTC)
    await asyncio.sleep(0.003)
    return moment


async def cutoff_now(books, days=0):
    """As retention would find it, if all that is written so far were old."""
    now = datetime.now(UTC)
    if not days:
        return Cutoff(now, now, (await books.database.read(newest_link)).seq)
    return await books.database.read(lambda db: Cutoff.of(db, [], milliseconds(now), days))


async def test_a_change_to_any_column_names_its_record(books):
    await books.write(8)
    books.sql("CREATE TABLE kept AS SELECT * FROM audit_records")
    for column in records.columns.keys()[1:]:
        changes = ["at + 1"] if column == "at" else ["'x'"]
        for value in changes + ["NULL"] * records.c[column].nullable:
            assert books.faults() == []
            books.sql(edit(f"{column} = {value}"))
            assert books.faults()[0][1] == 4, column
            books.sql(edit(f"{column} = (SELECT {column} FROM kept WHERE seq = 4)"))


@pytest.mark.parametrize(
    ("statements", "first_fault"),
    [
        (["DELETE FROM audit_records WHERE seq = 4"], ("GAP", 4)),
        (["DELETE FROM audit_records WHERE seq < 3"], ("GAP", 1)),
        (["DELETE FROM audit_records WHERE seq > 6"], ("TAIL_CUT", 7)),
        (["DELETE FROM audit_records"], ("TAIL_CUT", 1)),
        ([edit("seq = 99"), edit("seq = 4", 5), edit("seq = 5", 99)], ("EDITED", 4)),
        ([edit("seq = -1", 1)], ("EDITED", -1)),
        (["DELETE FROM audit_subjects WHERE seq = 4"], ("INDEX_EDITED", 4)),
        (["INSERT INTO audit_subjects VALUES (4, 'another')"], ("INDEX_EDITED", 4)),
    ],
)
async def test_gaps_moves_and_cuts_are_found(books, statements, first_fault):
    await books.write(8)
    books.sql(*statements)
    assert books.faults()[0] == first_fault


async def test_writing_on_after_a_cut_does_not_cover_it(books):
    unaware = books.replica()
    await books.write(8)
    cut = ("DELETE FROM audit_records WHERE seq > 6", "DELETE FROM audit_subjects WHERE seq > 6")
    books.sql(*cut)
    await books.write(1, books.replica())
    assert books.faults() == [("GAP", 7)]
    books.sql(*cut)
    await books.write(5, unaware)
    assert books.faults() == [("REPLACED", 8), ("REPLACED", 9)]


async def test_a_forged_purge_cannot_move_the_checkpoint_back(books):
    await books.write(8)
    books.sql("CREATE TABLE kept AS SELECT * FROM audit_records")
    forged = """action = 'audit.purged', detail = '{"code": "records", "through": [99, "x"]}'"""
    books.sql("DELETE FROM audit_records WHERE seq > 6", edit(forged))
    await books.database.read(books.checkpoints.advance)
    for column in ("action", "detail"):
        books.sql(edit(f"{column} = (SELECT {column} FROM kept WHERE seq = 4)"))
    assert books.faults() == [("TAIL_CUT", 7)]


async def test_a_checkpoint_must_be_there_and_signed_with_the_same_key(books):
    await books.write(3)
    assert verify(books.database, Chain(b"another"), books.checkpoints).faults[0].seq == 1
    [file] = books.folder.glob("audit-checkpoint*")
    file.write_text(json.dumps(json.loads(file.read_text()) | {"seq": 2}))
    assert books.faults() == [("CHECKPOINT_FORGED", None)]
    file.unlink()
    assert books.faults() == [("CHECKPOINT_MISSING", None)]


async def test_replicas_that_write_at_once_make_one_chain(books):
    async def write_many(log):
        for _ in range(15):
            await books.write(2, log)

    await asyncio.gather(*(write_many(books.replica()) for _ in range(4)))
    verdict = verify(books.database, books.chain, books.checkpoints)
    assert (verdict.faults, verdict.records, verdict.through_seq) == ((), 120, 120)


async def test_the_chain_holds_after_a_purge_and_still_shows_one_record_too_few(books):
    await books.write(7)
    cutoff = await cutoff_now(books)
    await books.write(3)
    await asyncio.gather(*(purge_records(log, cutoff, 3) for log in (books.log, books.replica())))
    assert [r.seq for r in await search(books.log, Filter(subject="5" * 32), 99)] == [8, 9, 10]
    assert books.faults() == []
    books.sql("DELETE FROM audit_records WHERE seq = 8")
    assert books.faults() == [("GAP", 8)]


@pytest.mark.parametrize("purge", [purge_records, purge_transcripts])
async def test_retention_goes_on_past_a_gap(books, purge):
    await books.write(14)
    books.sql("DELETE FROM audit_records WHERE seq BETWEEN 3 AND 9")
    await purge(books.log, await cutoff_now(books), batch_size=3)
    assert not any(record.text for record in await search(books.log, Filter(), 99))


async def test_a_backdated_record_purges_nothing(books):
    await books.write(6)
    books.sql(edit("at = 1"))
    assert (await cutoff_now(books, days=1)).through == 0
    books.sql("UPDATE audit_records SET at = 1 WHERE seq < 4")
    for purge in (purge_records, purge_transcripts):
        with pytest.raises(ConflictError, match="Record 4"):
            await purge(books.log, await cutoff_now(books, days=1))
    assert all(record.text for record in await search(books.log, Filter(), 99))
    assert books.faults() == [("EDITED", seq) for seq in (1, 2, 3, 4)]


async def test_transcripts_go_before_their_records_and_reasons_stay(books):
    await books.write(1, action=Action.VALUE_REVEALED)
    await books.write(2)
    cutoff = await cutoff_now(books)
    await books.write(1)
    for _ in range(2):
        await purge_transcripts(books.log, cutoff)
    found = await search(books.log, Filter(), 99)
    assert [record.text for record in found] == ["메모 0", None, None, "메모 0", None]
    assert [record.text_state for record in found] == [None, "purged", "purged", None, None]
    assert books.faults() == []
    books.sql(edit("text = NULL", 1), edit("text = NULL", 4))
    assert books.faults() == [("TEXT_EDITED", 1), ("TEXT_EDITED", 4)]


async def test_redactions_verify_and_cannot_be_undone_or_used_to_bless_an_edit(books):
    await books.write(3)
    assert await redact_records(books.log, books.who, replacing(" 1", " ?")) == 1
    assert await redact_records(books.log, books.who, replacing("메모", "?")) == 3
    assert books.faults() == []
    books.sql(edit("""text = '{"text":"메모 1"}'""", 2), edit("""text = '{"text":"forged"}'""", 3))
    with pytest.raises(ConflictError, match="Record 3"):
        await redact_records(books.log, books.who, replacing("forged", "?"))
    assert books.faults() == [("TEXT_EDITED", 2), ("TEXT_EDITED", 3)]


async def test_a_period_holds_its_start_and_not_its_end(books):
    await books.write(2)
    since = await moment_between()
    await books.write(2)
    until = await moment_between()
    await books.write(2)
    within = await search(books.log, Filter(since=since, until=until), 9, newest_first=True)
    assert [record.seq for record in within] == [4, 3]
    assert await search(books.log, Filter(since=until + timedelta(days=1)), 9) == []


async def test_an_upgrade_indexes_what_agents_did_for_people_before_it(books):
    for user in ("bob", "김_bob", None):
        who = books.who.model_copy(update={"on_behalf_of": user})
        await books.log.record(who, *[AuditEvent(action=Action.TURN_STARTED)] * 2)
    await books.database.read(books.checkpoints.advance)

    async def found():
        people = ("bob", "김_bob")
        return [[r.seq for r in await search(books.log, Filter(principal=p), 9)] for p in people]

    books.sql("DROP TABLE audit_delegations")
    assert (await found(), books.faults()) == ([[1, 2], [3, 4]], [])
    books.sql(edit("""detail = '{"onBehalfOf":'""", 6))
    with books.database.engine.begin() as db, Operations.context(MigrationContext.configure(db)):
        v009_delegations.upgrade()
    assert (await found(), books.faults()) == ([[1, 2], [3, 4]], [("EDITED", 6)])
    books.sql("DELETE FROM audit_delegations WHERE seq = 2")
    assert books.faults()[0] == ("INDEX_EDITED", 2)


async def test_a_running_hub_sees_a_cut_that_no_checkpoint_covers_yet(books):
    await books.write(3)
    await books.log.record(books.who, AuditEvent(action=Action.SIGNED_IN))
    books.sql("DELETE FROM audit_records WHERE seq = 4")
    verdict = verify(books.database, books.chain, books.checkpoints, reached=books.log.reached)
    assert [(fault.code, fault.seq) for fault in verdict.faults] == [("TAIL_CUT", 4)]
