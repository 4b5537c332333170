"""A store that answers but takes no write: what the hub says, and that it recovers."""

import asyncio
import resource
import socket
from contextlib import closing, contextmanager
from types import SimpleNamespace

import psycopg
import pytest
import sqlalchemy as sa

from hub_core.errors import UnavailableError
from hub_core.files import write_privately
from hub_core.stores.database import Database
from tests.support.clocks import Clock
from tests.support.lab_pod import TYPED_RRN
from tests.support.programs import RedisServer, free_port

READY = (200, None, None)


@pytest.fixture
def readiness(monkeypatch):
    """Asks `/readyz` once its last answer is too old to be given again."""
    monkeypatch.setattr("axhub.ops.health.time", clock := Clock(), raising=False)

    async def ask(hub):
        clock.skip(3)
        return outcome(await hub.http.get("/readyz"))

    return ask


def outcome(reply):
    error = reply.json().get("error", {})
    return reply.status_code, error.get("code"), error.get("message")


def vault_refusal(cause):
    return 503, "VAULT_UNAVAILABLE", f"The vault is unavailable: Redis {cause}."


def database_refusal(cause):
    return 503, "DATABASE_UNAVAILABLE", f"The database {cause}."


@contextmanager
def file_size_limit(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


async def test_a_full_or_read_only_redis(start_hub, readiness, tmp_path):
    server = RedisServer(tmp_path)
    try:
        hub = await start_hub(redis_url=server.url, requests_per_minute=30)
        conversation = (await hub.chat(TYPED_RRN)).one("start")["conversationId"]
        valueless = (await hub.chat("안녕")).one("start")["conversationId"]
        assert server.client.keys("*:values:*")
        assert await readiness(hub) == READY
        for note in server.client.keys("*:open"):
            server.client.delete(note)

        server.client.config_set("maxmemory", 1)
        assert await readiness(hub) == vault_refusal("is full")
        status, code, message = outcome(await hub.post("ann", "/api/chat", message="안녕"))
        assert (status, code) == (503, "TURN_STORE_UNAVAILABLE")
        assert message.endswith("Redis is full.")
        reply = await hub.post("ann", "/api/pii/tokenize", text=TYPED_RRN)
        assert outcome(reply) == vault_refusal("is full")
        assert (await hub.request("ann", "DELETE", f"/api/conversations/{conversation}")).is_success
        assert server.client.keys("*:values:*") == []
        assert (await hub.request("ann", "GET", f"/api/conversations/{valueless}")).is_success
        replies = [await hub.request("bob", "GET", "/api/conversations") for _ in range(31)]
        assert [reply.status_code for reply in replies] == [200] * 30 + [429]

        server.client.config_set("maxmemory", 0)
        assert await readiness(hub) == READY
        reply = await hub.post("ann", "/api/chat", message=TYPED_RRN, conversationId=conversation)
        assert reply.status_code == 404

        with socket.create_server(("127.0.0.1", 0)) as silent_primary:
            server.client.replicaof("127.0.0.1", silent_primary.getsockname()[1])
            assert await readiness(hub) == vault_refusal("is read-only")
            server.client.replicaof("NO", "ONE")
        assert await readiness(hub) == READY
        assert (await hub.chat(TYPED_RRN)).names[-1] == "done"
    finally:
        server.stop()


async def test_a_full_sqlite_file_or_data_folder(hub, readiness, tmp_path):
    def limit_pages(count):
        return hub.database.write(lambda db: db.exec_driver_sql(f"PRAGMA max_page_count={count}"))

    # It cannot go below the present size. Small writes still fit into the pages that are there.
    await limit_pages(1)
    assert await readiness(hub) == database_refusal("is full")
    reply = await hub.post("ann", "/api/chat", message="안내 " * 10_000)
    unwritten = "The audit log cannot be written. The database is full."
    assert outcome(reply) == (503, "AUDIT_UNAVAILABLE", unwritten)
    await limit_pages(10**6)
    assert await readiness(hub) == READY

    with file_size_limit(1):
        found = await readiness(hub)
        with pytest.raises(OSError, match="too large"):
            write_privately(tmp_path / "checkpoint", b"signed")
    message = "The data folder cannot be written: File too large."
    assert found == (503, "DATA_FOLDER_UNAVAILABLE", message)
    assert not list(tmp_path.glob("tmp*"))
    assert await readiness(hub) == READY
    assert (await hub.chat(TYPED_RRN)).names[-1] == "done"


async def test_frequent_probes_share_one_write(hub, monkeypatch, redis_server):
    monkeypatch.setattr("axhub.ops.health.time", SimpleNamespace(monotonic=lambda: 0))
    redis_server.client.config_resetstat()
    replies = await asyncio.gather(*(hub.http.get("/readyz") for _ in range(20)))
    replies.append(await hub.http.get("/readyz"))
    assert {outcome(reply) for reply in replies} == {READY}
    assert redis_server.client.info("commandstats")["cmdstat_set"]["calls"] == 1


async def test_a_write_that_hangs_is_not_ready(hub, readiness, monkeypatch):
    write, go_on = hub.database.write, asyncio.Event()

    async def held_up(work):
        await go_on.wait()
        return await write(work)

    monkeypatch.setattr(hub.database, "write", held_up)
    assert (await readiness(hub))[:2] == (503, "STORE_SLOW")
    go_on.set()
    assert await readiness(hub) == READY


async def test_a_read_only_or_full_postgresql(start_hub, readiness, postgres_url, monkeypatch):
    monkeypatch.setattr("hub_core.stores.database.time", clock := Clock(), raising=False)
    hub = await start_hub(database_url=postgres_url)
    with psycopg.connect(postgres_url, autocommit=True) as admin:
        try:
            admin.execute("ALTER DATABASE postgres SET default_transaction_read_only = on")
            hub.database.engine.dispose()
            assert await readiness(hub) == database_refusal("is read-only")
        finally:
            admin.execute("ALTER DATABASE postgres RESET default_transaction_read_only")
        assert await readiness(hub) == READY

        # PostgreSQL has no size limit, so a trigger raises the error that a full disk does.
        admin.execute(
            "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql"
            " AS 'BEGIN RAISE disk_full; END';"
            "CREATE TRIGGER no_room BEFORE INSERT ON audit_records EXECUTE FUNCTION no_room()"
        )
        reply = await hub.post("ann", "/api/pii/tokenize", text=TYPED_RRN)
        message = "The audit log cannot be written. The database is full."
        assert outcome(reply) == (503, "AUDIT_UNAVAILABLE", message)
        assert await readiness(hub) == database_refusal("is full")
        admin.execute("DROP TRIGGER no_room ON audit_records")
    clock.skip(15)
    assert await readiness(hub) == READY


async def test_a_database_that_is_away_is_not_called_full():
    with (
        closing(Database(f"postgresql://a@127.0.0.1:{free_port()}/b")) as database,
        pytest.raises(UnavailableError, match="The database cannot be reached"),
    ):
        await database.read(lambda db: db.scalar(sa.select(1)))
