import asyncio


async def test_only_reviewers_read_the_log_and_their_searches_are_in_it(hub):
    assert (await hub.request("ann", "GET", "/api/audit")).status_code == 403
    await hub.audit()
    assert [record["principal"] for record in await hub.audit("audit.searched")] == ["reviewer"]


async def test_records_written_at_once_are_all_kept_and_page_in_order(start_hub, database_url):
    hub = await start_hub(database_url=database_url)
    started = (await hub.audit())[-1]["seq"]
    await asyncio.gather(*(hub.call(f"tool-{n}") for n in range(30)))
    first = await hub.audit("tool.decision", after=started, limit=24)
    rest = await hub.audit("tool.decision", after=first[-1]["seq"])
    assert sorted(r["askedFor"] for r in first + rest) == sorted(f"tool-{n}" for n in range(30))
    order = [record["seq"] for record in first + rest]
    assert order == sorted(set(order))
