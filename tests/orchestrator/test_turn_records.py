import threading

import pytest

from audit_log.log import AuditLog
from orchestrator.turn.tool_ranking import ToolRanker
from tests.support.scripted_model import USAGE, Pause, chunk, raw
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


async def test_a_reply_is_recorded_and_charged_even_if_it_cannot_be_stored(hub):
    go_on = threading.Event()
    hub.model.play(raw(chunk(content="네, "), Pause(until=go_on), chunk("stop")))
    async with hub.stream("안녕") as response:
        hub.sql("ALTER TABLE messages RENAME TO elsewhere")
        go_on.set()
        code = (await read_events(response)).one("error")["code"]
    [reply], [ended] = await hub.audit("model.reply"), await hub.audit("turn.ended")
    assert (reply["text"], ended["code"]) == ("네, ", code)
    with hub.database.engine.connect() as db:
        charged = db.exec_driver_sql("SELECT total_tokens FROM model_usage").scalar()
    assert charged == USAGE["total_tokens"]
