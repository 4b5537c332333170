import pytest

from audit_log.log import AuditLog
from orchestrator.turn.tool_ranking import ToolRanker


@pytest.mark.parametrize("table", ["audit_records", "messages"])
async def test_a_message_is_kept_with_its_record_or_not_at_all(start_hub, database_url, table):
    hub = await start_hub(database_url=database_url)
    hub.sql(f"ALTER TABLE {table} RENAME TO elsewhere")
    assert (await hub.post("ann", "/api/chat", message="청구 서류 안내")).status_code == 503
    assert ("청구 서류" in hub.stored(), hub.model.requests) == (False, [])


async def test_a_turn_commits_three_times_and_ranks_no_tools_that_all_fit(hub, monkeypatch):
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
        (["model.reply"], True, 1),
        (["turn.ended"], True, 1),
    ]
