import subprocess

import pytest

from scripts import apt, kubernetes_programs, setup_environment, system_programs


def test_a_package_is_missing_only_without_any_sign_of_it(tmp_path):
    (tmp_path / "15").mkdir()
    (tmp_path / "15" / "initdb").touch()
    needed = {
        "on-path": ["no-such-program", "sh"],
        "by-pattern": [f"{tmp_path}/*/initdb"],
        "absent": ["no-such-program", f"{tmp_path}/*/other"],
    }
    assert system_programs.missing(needed) == ["absent"]


def test_without_root_the_missing_packages_are_named(monkeypatch, capsys):
    monkeypatch.setattr(system_programs, "NEEDED", {"absent": ["no-such-program"]})
    monkeypatch.setattr(apt, "can_install", lambda: False)
    system_programs.main()
    assert capsys.readouterr().err == "Not installed, so their tests will skip: absent\n"


def test_without_micromamba_the_kubernetes_programs_are_named(monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    kubernetes_programs.main(tmp_path / "kubernetes")
    assert "will skip: kube-apiserver etcd kubectl" in capsys.readouterr().err


def test_services_are_held_only_during_an_install_even_one_that_fails(tmp_path):
    policy = tmp_path / "policy-rc.d"
    with pytest.raises(subprocess.CalledProcessError) as refusal, apt.services_held(policy):
        subprocess.run([policy], check=True)
    assert refusal.value.returncode == 101
    assert not policy.exists()


def test_the_machines_own_service_policy_is_kept(tmp_path):
    policy = tmp_path / "policy-rc.d"
    policy.write_text("theirs")
    with apt.services_held(policy):
        pass
    assert policy.read_text() == "theirs"


def test_the_images_use_the_same_uv(root):
    assert setup_environment.UV_REQUIREMENT in (root / "Dockerfile").read_text()
