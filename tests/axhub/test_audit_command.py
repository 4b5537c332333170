import sqlite3
from contextlib import closing

import pytest
from typer.testing import CliRunner

from audit_log.config import RetentionConfig
from audit_log.events import Action, AuditEvent
from axhub.audit_wiring import open_auditing
from axhub.cli import build_cli
from axhub.local import demo
from axhub.schema import migrate
from hub_core.caller import Attribution
from hub_core.database import Database


def run_verify(folder, **environment):
    arguments = ["audit", "verify", "--data-dir", str(folder)]
    return CliRunner().invoke(build_cli(), arguments, env=environment)


@pytest.fixture
async def folder(tmp_path):
    key = demo.hub_keys(tmp_path).audit_key
    with closing(Database(demo.database_url(tmp_path))) as database:
        migrate(database)
        async with open_auditing(database, key, tmp_path, RetentionConfig()) as auditing:
            events = [AuditEvent(action=Action.SIGNED_IN)] * 5
            await auditing.log.record(Attribution.of_the_hub(), *events)
    return tmp_path


def test_the_checkpoint_of_a_shutdown_exposes_a_cut(folder):
    intact = run_verify(folder)
    assert (intact.exit_code, "5 records" in intact.output) == (0, True)
    with closing(sqlite3.connect(folder / "axhub.db", isolation_level=None)) as database:
        database.execute("DELETE FROM audit_records WHERE seq = 5")
    cut = run_verify(folder)
    assert (cut.exit_code, "record 5 is missing" in cut.output) == (1, True)


def test_an_auditor_needs_only_the_database_the_audit_key_and_the_checkpoint(folder):
    key = demo.hub_keys(folder).audit_key.hex()
    (folder / demo.KEYS_FILE).unlink()
    assert "AXHUB_AUDIT_KEY is not set" in str(run_verify(folder).exception)
    settings = {"AXHUB_DATABASE_URL": demo.database_url(folder), "AXHUB_AUDIT_KEY": key}
    assert run_verify(folder, **settings).exit_code == 0


def test_a_wrong_folder_is_an_error_and_stays_empty(tmp_path):
    assert "has no database" in str(run_verify(tmp_path).exception)
    assert not list(tmp_path.iterdir())
