import sqlite3
from contextlib import closing

import pytest
from typer.testing import CliRunner

from audit_log.config import RetentionConfig
from audit_log.events import Action, AuditEvent
from axhub.cli import build_cli
from axhub.data_folder import KEYS_FILE, sqlite_url
from axhub.hub_keys import stored_keys
from axhub.migrations.schema import migrate
from axhub.wiring.audit import open_auditing
from hub_core.caller import Attribution
from hub_core.stores.database import Database


def run_verify(folder, **environment):
    arguments = ["audit", "verify", "--data-dir", str(folder)]
    return CliRunner().invoke(build_cli(), arguments, env=environment)


@pytest.fixture
async def folder(tmp_path):
    key = stored_keys(tmp_path).audit_key
    with closing(Database(sqlite_url(tmp_path))) as database:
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
    key = stored_keys(folder).audit_key.hex()
    (folder / KEYS_FILE).unlink()
    assert "AXHUB_AUDIT_KEY is not set" in str(run_verify(folder).exception)
    settings = {"AXHUB_DATABASE_URL": sqlite_url(folder), "AXHUB_AUDIT_KEY": key}
    assert run_verify(folder, **settings).exit_code == 0


def test_a_wrong_folder_is_an_error_and_stays_empty(tmp_path):
    assert "has no database" in str(run_verify(tmp_path).exception)
    assert not list(tmp_path.iterdir())


def test_an_export_is_recorded_and_a_refused_one_leaves_nothing(folder, detector, monkeypatch):
    monkeypatch.setattr("pii_gateway.detection.build.build_detector", lambda _: detector)

    def run_export(name, *options, typed=None, **environment):
        arguments = ["audit", "export", str(folder / name), "--data-dir", str(folder), *options]
        reason = ["--reason", "민원 010-4771-8265"]
        return CliRunner().invoke(build_cli(), arguments + reason, typed, environment)

    assert "5 records" in run_export("all.csv", "--from", "2020-01-01").output
    assert len((folder / "all.csv").read_text("utf-8-sig").splitlines()) == 6
    assert "0 records" in run_export("one.csv", "--customer", typed="850712-2345678\n").output
    assert "2 records" in run_export("own.jsonl", "--action", "audit.exported").output
    recorded = (folder / "own.jsonl").read_text("utf-8")
    assert ("민원 PHONE_" in recorded, "subjects" in recorded) == (True, True)

    wrong_key = {"AXHUB_DATABASE_URL": sqlite_url(folder), "AXHUB_AUDIT_KEY": "ab" * 32}
    for refused, cause in (
        (run_export("all.csv"), "exists already"),
        (run_export("no.xlsx"), ".csv or .jsonl"),
        (run_export("no.csv", "--decision", "maybe"), "decision"),
        (run_export("no.csv", "--customer", typed="850712\n"), "13 digits"),
        (run_export("no.csv", **wrong_key), "not signed with this audit key"),
    ):
        assert cause in str(refused.exception)
    assert not list(folder.glob("no.*"))
    assert "11 records" in run_verify(folder).output

    assert "3 records" in run_export("words.csv", "--words", typed="민원\n").output
    with closing(sqlite3.connect(folder / "axhub.db", isolation_level=None)) as database:
        database.execute("UPDATE audit_records SET detail = 'x' WHERE seq = 2")
    damaged = run_export("damaged.csv").output
    assert ("13 records" in damaged, "Damaged records: 1." in damaged) == (True, True)
