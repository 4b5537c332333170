"""deploy/kubernetes, as a real API server takes it."""

import re

import pytest
import yaml

from axhub.cli.key_files import write_compose_files
from axhub.hub_keys import HubKeys
from axhub.integrations.kubernetes.cluster import RefusedError
from axhub.integrations.kubernetes.crd import crd_text
from tool_pods.bundled import BUNDLED

pytestmark = pytest.mark.xdist_group("kubernetes")


@pytest.mark.parametrize(
    ("folder", "group"), [("base", "axhub.dev"), ("sympozium", "sympozium.ai")]
)
def test_the_crd_is_what_the_models_make(deploy, folder, group):
    assert (deploy / folder / "crd.yaml").read_text("utf-8") == crd_text(f"{group}/v1alpha1")


def test_the_examples_pass_checks_that_a_careless_manifest_fails(api, admin, deploy):
    check = ("apply", "--validate=strict", "--warnings-as-errors")
    api.kubectl(*check, "-f", deploy / "examples")
    agent = (deploy / "examples" / "agent.yaml").read_text("utf-8")
    for old, new, cause in (
        ("runAsNonRoot: true", "runAsNonRoot: false", "restricted"),
        ("periodSeconds", "periodSecs", "unknown field"),
    ):
        done = api.attempt(*check, "--dry-run=server", "-f-", given=agent.replace(old, new))
        assert (done.returncode, cause in done.stderr) == (1, True)
    header = api.kubectl("get", "mcpservers.axhub.dev", "-n", "axhub-servers").splitlines()[0]
    assert header.split() == ["NAME", "TRANSPORT", "READY", "TOOLS", "REASON", "AGE"]


async def test_the_api_refuses_what_the_model_refuses(admin):
    url = {"url": "http://127.0.0.1:1"}
    for spec, cause in (
        ({}, "either `url` or `deployment`"),
        (url | {"deployment": {}}, "either `url` or `deployment`"),
        (url | {"transportType": "stdio"}, "needs `transportType: http`"),
        (url | {"toolsDney": ["x"]}, "toolsDney"),
        (url | {"toolsPrefix": "a b"}, "toolsPrefix"),
        (url | {"timeout": "soon"}, "timeout"),
        (url | {"timeout": 0}, "timeout"),
    ):
        with pytest.raises(RefusedError, match=cause):
            await admin.add("bad", **spec)
    for number, timeout in enumerate((30, 0.5, "30s")):
        await admin.add(f"good{number}", timeout=timeout, **url)


def test_each_workload_gets_only_its_own_keys_and_all_are_issued(manifests, tmp_path):
    objects = list(yaml.safe_load_all(manifests))
    keys = {}
    for one in (one for one in objects if one["kind"] == "Deployment"):
        [container] = one["spec"]["template"]["spec"]["containers"]
        assert {"livenessProbe", "readinessProbe", "resources"} <= container.keys()
        assert container["securityContext"]["readOnlyRootFilesystem"]
        assert "axhub-keys" not in str(container.get("envFrom"))
        sources = (v["valueFrom"] for v in container.get("env", ()) if "valueFrom" in v)
        keys[one["metadata"]["name"]] = {source["secretKeyRef"]["key"] for source in sources}
    settings, config = (file.read_text() for file in write_compose_files(tmp_path))
    assert set().union(*keys.values()) == set(re.findall(r"^(\w+)=", settings, re.MULTILINE))
    assert keys["hub"] >= {f"AXHUB_{name.upper()}" for name in HubKeys.model_fields}
    assert keys["operator"] == set()
    for name in BUNDLED:
        assert keys[f"pod-{name}"] == {f"{name.upper()}_POD_KEY", f"{name.upper()}_GATEWAY_KEY"}
        assert all(f"http://pod-{name}:8090" in text for text in (config, manifests))
    assert "Secret" not in {one["kind"] for one in objects}
    denied = {"podSelector": {}, "policyTypes": ["Ingress", "Egress"]}
    closed = {one["metadata"]["namespace"] for one in objects if one.get("spec") == denied}
    assert closed == {one["metadata"]["name"] for one in objects if one["kind"] == "Namespace"}


@pytest.mark.parametrize("who", ["hub", "operator"])
def test_an_account_has_no_right_beside_the_hubs_keys(api, installed, who):
    def rights(account, namespace):
        words = ("auth", "can-i", "--list", f"--as=system:serviceaccount:axhub:{account}")
        return {" ".join(row.split()) for row in api.kubectl(*words, "-n", namespace).splitlines()}

    anyones = rights("nobody", "axhub")
    assert rights(who, "axhub") == anyones
    [on_secrets] = (row for row in rights(who, "axhub-servers") if row.startswith("secrets"))
    assert on_secrets.endswith("[get]" if who == "hub" else "[get create]")
