import threading

import pytest
import sqlalchemy as sa

from audit_log.log import AuditLog
from orchestrator.turn.tool_ranking import ToolRanker
from tests.support.scripted_model import USAGE, Pause, chunk, fragment, raw
from tests.support.streams import read_events


@pytest.mark.parametrize("table", ["audit_records", "messages"])
async def test_a_message_is_kept_with_its_record_or_not_at_all(start_hub, database_url, table):
    hub = await start_hub(database_url=database_url)
    hub.sql(f"ALTER TABLE {table} RENAME TO elsewhere")
    assert (await hub.post("ann", "/api/chat", message="청구 서류 안내")).status_code == 503
    assert ("청구 서류" in hub.stored(), hub.model.requests) == (False, [])


async def test_a_turn_commits_twice_and_ranks_no_tools_that_all_fit(hub, monkeypatch):
    commits = []
    record = AuditLog.record

    async def noted(log, who, *events, change=None):
        await record(log, who, *events, change=change)
        commits.append(([one.action for one in events], bool(change), len(hub.model.requests)))

    monkeypatch.setattr(AuditLog, "record", noted)
    monkeypatch.setattr(ToolRanker, "first_choice", lambda *_, **__: 1 / 0)
    assert (await hub.chat("안녕")).names[-1] == "done"
    assert commits == [
        (["turn.started", "model.request"], True, 0),
        (["model.reply", "turn.ended"], True, 1),
    ]


@pytest.mark.parametrize(
    ("table", "calls"),
    [("messages", False), ("model_usage", False), ("audit_records", False), ("model_usage", True)],
)
async def test_a_table_that_fails_takes_no_other_part_of_a_reply_with_it(hub, table, calls):
    go_on = threading.Event()
    call = fragment("{}", name="nothing", call_id="c1")
    last = [call, chunk("tool_calls")] if calls else [chunk("stop")]
    hub.model.play(raw(chunk(content="네, "), Pause(until=go_on), *last))
    async with hub.stream("안녕") as response:
        hub.sql(f"ALTER TABLE {table} RENAME TO elsewhere")
        go_on.set()
        code = (await read_events(response)).one("error")["code"]
    hub.sql(f"ALTER TABLE elsewhere RENAME TO {table}")
    with hub.database.engine.connect() as db:
        charged = db.exec_driver_sql("SELECT total_tokens FROM model_usage").scalar()
        stored = db.exec_driver_sql("SELECT body FROM messages").scalars().all()
    replies, endings = await hub.audit("model.reply"), await hub.audit("turn.ended")
    recorded = [one["text"] for one in replies] + [one["code"] for one in endings]
    assert recorded == ([] if table == "audit_records" else ["네, ", code])
    assert charged == (None if table == "model_usage" else USAGE["total_tokens"])
    assert ("네, " in "".join(stored)) is (table != "messages")


@pytest.mark.parametrize(("is_kept", "calls"), [(True, False), (True, True), (False, False)])
async def test_a_commit_whose_answer_is_lost_charges_and_records_a_reply_once(
    start_hub, database_url, monkeypatch, is_kept, calls
):
    hub = await start_hub(database_url=database_url, publish=False)
    dialect, charging, lost = hub.database.engine.dialect, set(), []
    really_commit = dialect.do_commit

    @sa.event.listens_for(hub.database.engine, "before_cursor_execute")
    def note(_db, _cursor, statement, *_):
        if statement.startswith("UPDATE model_usage"):
            charging.add(threading.get_ident())

    def commit(connection):
        if lost or threading.get_ident() not in charging:
            return really_commit(connection)
        lost.append(connection)
        really_commit(connection) if is_kept else connection.rollback()
        raise dialect.loaded_dbapi.OperationalError("the connection was lost")

    monkeypatch.setattr(dialect, "do_commit", commit)
    call = fragment("{}", name="nothing", call_id="c1")
    last = [call, chunk("tool_calls")] if calls else [chunk("stop")]
    events = await hub.chat("안녕", raw(chunk(content="네"), *last))
    # Without a call, the commit is the turn's last, so a turn whose commit was kept has succeeded.
    code = events.one("done")["status"] if is_kept and not calls else events.one("error")["code"]
    assert code == ("completed" if is_kept and not calls else "AUDIT_UNAVAILABLE")
    assert [record["code"] for record in await hub.audit("turn.ended")] == [code]
    with hub.database.engine.connect() as db:
        charged = db.exec_driver_sql("SELECT total_tokens FROM model_usage").scalar()
    assert (charged, len(await hub.audit("model.reply"))) == (USAGE["total_tokens"], 1)
