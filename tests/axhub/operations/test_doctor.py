import os
from contextlib import closing

import pytest
from typer.testing import CliRunner

from axhub.cli import build_cli
from axhub.commands.key_files import hub_key_settings
from axhub.local import demo
from axhub.schema import migrate
from hub_core.database import Database
from tests.support.programs import free_port
from tests.support.scripted_model import call, fail, say
from tests.support.system import model_settings

SECRET = "made-up-secret"


@pytest.fixture
def doctor(tmp_path, monkeypatch):
    """Gives the exit code, and each line by what it checks."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("structlog.configure", lambda **_: None)
    ours = dict.fromkeys(name for name in os.environ if name.startswith(("AXHUB_", "OPENROUTER_")))

    def files():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    def run(**settings):
        before = files()
        done = CliRunner().invoke(build_cli(), ["doctor"], env=ours | settings)
        assert isinstance(done.exception, SystemExit | None), done.exception
        assert files() == before
        keys = [value for name, value in settings.items() if "KEY" in name and value]
        assert not [secret for secret in (SECRET, *keys) if secret in done.output]
        lines = [line for line in done.output.splitlines() if line[5:7] == "  "]
        return done.exit_code, {line[7:18].strip(): f"{line[:5]}{line[18:]}" for line in lines}

    return run


def faults(lines):
    return {name: line for name, line in lines.items() if line.startswith("FAULT")}


def test_the_demo_is_checked_before_and_after_its_first_run(doctor, tmp_path):
    code, lines = doctor()
    assert (code, "axhub up" in lines["settings"], "Empty" in lines["database"]) == (0, True, True)
    (folder := tmp_path / ".axhub").mkdir(0o700)
    demo.hub_keys(folder)
    with closing(Database(demo.database_url(folder))) as database:
        migrate(database)
    code, lines = doctor()
    assert (code, "the newest" in lines["database"], "random" in lines["keys"]) == (0, True, True)
    (folder / demo.KEYS_FILE).write_text("{")
    (folder / demo.DATABASE_FILE).write_text("not SQLite" * 50)
    code, lines = doctor()
    assert (code, set(faults(lines))) == (1, {"keys", "database"})


def test_each_fault_of_a_deployment_is_named_on_its_own_line(
    doctor, tmp_path, redis_server, postgres_url, request
):
    provider = request.getfixturevalue("_shared_provider")
    (tmp_path / "axhub.yaml").write_text("principals: []")
    (tmp_path / "bad.yaml").write_text("principal: 1")
    good = {
        "AXHUB_CONFIG": "axhub.yaml",
        "AXHUB_REDIS_URL": redis_server.url,
        "AXHUB_DATABASE_URL": postgres_url,
        **hub_key_settings(),
        **model_settings(provider),
    }
    with closing(Database(postgres_url)) as database:
        migrate(database)
        provider.play(otherwise=call("echo", word="pong"))
        code, lines = doctor(**good)
        assert code == 0, lines
        assert "calls tools" in lines["model"]
        assert "lets nobody in" in lines["YAML file"]
        assert (len(provider.requests), redis_server.client.dbsize()) == (1, 0)

        closed = f"{SECRET}@127.0.0.1:{free_port()}"
        for setting, value, line, cause in [
            ("AXHUB_MAX_MODEL_STEPS", "many", "settings", "AXHUB_MAX_MODEL_STEPS"),
            ("AXHUB_METRICS_KEY", SECRET, "settings", "AXHUB_METRICS_KEY"),
            ("OTEL_EXPORTER_OTLP_ENDPOINT", SECRET, "settings", " OTEL_EXPORTER_OTLP_ENDPOINT"),
            ("AXHUB_REDIS_URL", None, "settings", "AXHUB_REDIS_URL: is not set"),
            ("AXHUB_TOKEN_KEY", "ab" * 32, "keys", "not random"),
            ("AXHUB_CONFIG", "bad.yaml", "YAML file", "principal"),
            ("AXHUB_REDIS_URL", f"redis://:{closed}", "Redis", "does not answer"),
            ("AXHUB_DATABASE_URL", f"postgresql://a:{closed}/b", "database", "does not answer"),
            ("AXHUB_DATABASE_URL", SECRET, "database", "not a database URL"),
            ("AXHUB_MCP_SERVERS_DIR", ".", "servers", "bad.yaml"),
        ]:
            code, lines = doctor(**good | {setting: value})
            assert (code, list(faults(lines))) == (1, [line]), lines
            assert cause in lines[line]
        for step, cause in ((say("pong"), "no usable tool call"), (fail(401, SECRET), "its key")):
            provider.play(step)
            assert cause in faults(doctor(**good)[1])["model"]
        with database.engine.begin() as db:
            db.exec_driver_sql("UPDATE alembic_version SET version_num = 'later'")
        assert "newer AX Hub" in faults(doctor(**good)[1])["database"]
