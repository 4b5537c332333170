import io
import subprocess
import sys
import zipfile

import pytest
from typer.testing import CliRunner

from axhub.cli import build_cli
from tool_pods.devtools.scaffold import NewTool


def scaffold(*arguments):
    return CliRunner().invoke(build_cli(), ["scaffold", *map(str, arguments)])


def on_disk(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.mark.parametrize(
    ("use_case", "ending"),
    [
        ("CaseSearch", "case.search"),
        ("PolicyLoanLimitGet", "policy-loan-limit.get"),
        ("SMSSend", "sms.send"),
    ],
)
def test_a_use_case_gives_the_tools_name(use_case, ending):
    assert (
        NewTool(pod="payment", domain="claim", use_case=use_case).name == f"payment.claim.{ending}"
    )


def test_every_kind_of_tool_passes_its_checks_untouched(tmp_path):
    scaffold("pod", "long-term-care", "--dir", tmp_path)
    for options in (
        ["import", "LongNamedServiceSearch"],
        [
            "import",
            "NoticeSend",
            "--routing",
            "eai",
            "--writes",
            "--interface-id",
            "EAI0000000000001",
        ],
        ["self-care", "DecadeGet", "--routing", "DIRECT"],
    ):
        assert scaffold("tool", "long-term-care", *options, "--dir", tmp_path).exit_code == 0
    for check in ("axhub tools lint", "ruff check", "ruff format --check", "mypy", "pytest -q"):
        done = subprocess.run(
            [sys.executable, "-m", *check.split()], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
    assert "7 passed" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["pod", "shop"], "already there"),
        (["pod", "../Shop"], "pod: "),
        (["tool", "shop", "sample", "RecordCount"], "already declared"),
        (["tool", "shop", "cart", "Search"], "such as CaseSearch"),
        (["tool", "shop", "pod", "ItemAdd"], "another domain"),
        (["tool", "other", "cart", "ItemAdd"], "--dir"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(tmp_path, arguments, cause):
    scaffold("pod", "shop", "--dir", tmp_path)
    before = on_disk(tmp_path)
    assert cause in str(scaffold(*arguments, "--dir", tmp_path).exception)
    assert on_disk(tmp_path) == before


async def test_the_api_gives_admins_the_same_files(start_hub, tmp_path, monkeypatch):
    hub = await start_hub()
    project, server_folder = tmp_path / "project", tmp_path / "server"
    scaffold("pod", "shop", "--dir", project)
    scaffold("tool", "shop", "cart", "ItemAdd", "--dir", project)
    server_folder.mkdir()
    monkeypatch.chdir(server_folder)
    archived = {}
    for kind, fields in (("pod", {}), ("tool", {"domain": "cart", "useCase": "ItemAdd"})):
        path = f"/api/v1/scaffold/{kind}"
        assert (await hub.post("ann", path, pod="shop", **fields)).status_code == 403
        assert (await hub.post("admin", path, pod='../x"\n', **fields)).status_code == 400
        with zipfile.ZipFile(
            io.BytesIO((await hub.post("admin", path, pod="shop", **fields)).content)
        ) as zipped:
            archived |= {name: zipped.read(name) for name in zipped.namelist()}
    assert archived == on_disk(project)
    assert on_disk(server_folder) == {}
