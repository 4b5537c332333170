import re

import pytest

from axhub.config_file import load_config
from hub_core.errors import StartupError

CLEAN = "principals:\n- id: kim\n  categoryKeys: [claim]\n"


@pytest.fixture
def load(tmp_path):
    def from_text(text, encoding="utf-8"):
        (tmp_path / "axhub.yaml").write_bytes(text.encode(encoding))
        return load_config(tmp_path / "axhub.yaml")

    return from_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(load, encoding):
    assert load("# 상담원\r\n" + CLEAN.replace("\n", "\r\n"), encoding) == load(CLEAN)


def test_a_key_with_nothing_after_it_is_unset(load):
    assert load(CLEAN + "  roles:\npods:\n# - name: old\n") == load(CLEAN)


@pytest.mark.parametrize("written", ["0012", "1001", "no", "1.10", "2026-13-45", "1_000"])
def test_an_id_stays_as_written(load, written):
    assert load(f"principals:\n- id: {written}\n").principals[0].id == written


def test_anchors_share_rights(load):
    config = load("principals:\n- &kim {id: kim, roles: [admin]}\n- {<<: *kim, id: lee}\n")
    assert (config.principals[1].id, config.principals[1].roles) == ("lee", {"admin"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN + CLEAN, "line 4: this key is given twice"),
        (CLEAN + "  categoryKeys: [hr]\n", "line 4: this key is given twice"),
        (CLEAN + "\troles: []\n", "line 4: this is not valid YAML"),
        (CLEAN + "  role: admin\n", "principals.0.role"),
        (CLEAN + "- id: kim\n", "the principal kim is listed twice"),
        (CLEAN + "  keyHashes: [axh_secret]\n", "principals.0.keyHashes.0"),
    ],
)
def test_a_fault_is_named(load, text, cause):
    with pytest.raises(StartupError, match=cause) as fault:
        load(text)
    assert "axh_secret" not in str(fault.value)


def test_the_manuals_example_loads(root, load):
    manual = (root / "docs" / "configuration.md").read_text("utf-8")
    config = load(re.search(r"```yaml\n(.*?)```", manual, re.DOTALL)[1])
    assert config.principals
    assert config.pods
