import pytest


@pytest.mark.parametrize("table", ["audit_records", "messages"])
async def test_a_message_is_kept_with_its_record_or_not_at_all(start_hub, database_url, table):
    hub = await start_hub(database_url=database_url)
    hub.sql(f"ALTER TABLE {table} RENAME TO elsewhere")
    assert (await hub.post("ann", "/api/chat", message="청구 서류 안내")).status_code == 503
    assert ("청구 서류" in hub.stored(), hub.model.requests) == (False, [])
