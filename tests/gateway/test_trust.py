"""Each reason to distrust a tool hides it and blocks it, and its pod is never called."""

import pytest

from audit_log.chain import Chain
from audit_log.log import AuditLog
from gateway.admin.trust import TrustAdmin
from gateway.registry.archive import ManifestArchive
from gateway.trust.registry import Pin, SqlTrustRegistry
from hub_core.caller import Attribution
from tests.support.hub import KEYS, hub_config
from tests.support.lab_pod import CONTRACT, RRN, manifest, record
from tests.support.streams import leaks

NEW = "lab.people.thing.get"


async def assert_blocked(hub, name, code):
    answer = await hub.call(name)
    assert (answer["decision"], answer["error"]["code"]) == ("BLOCK", code)
    assert answer["checks"][-1]["code"] == code
    assert {check["decision"] for check in answer["checks"][:-1]} == {"ALLOW"}
    assert hub.pod.received == []
    assert name not in await hub.tools()
    assert name not in (await hub.chat("안녕")).one("start")["tools"]


async def admin(hub, name, verb, **body):
    return await hub.post("admin", f"/api/admin/tools/{name}/{verb}", **body)


async def serve(hub, tool):
    hub.pod.serve(tool)
    await hub.pod.register()
    return (await hub.inventory())[tool.name]


def changed(hub, **fields):
    return hub.pod.manifests[CONTRACT].model_copy(update=fields)


async def test_a_new_tool_is_registered_then_approved(start_hub, database_url):
    hub = await start_hub(database_url=database_url)
    [served] = (await serve(hub, manifest(NEW)))["served"]
    await assert_blocked(hub, NEW, "TOOL_NOT_REGISTERED")
    registered = await admin(hub, NEW, "register", manifestHash=served["manifestHash"], revision=0)
    assert (registered.json()["state"], registered.json()["revision"]) == ("not_approved", 1)
    await assert_blocked(hub, NEW, "TOOL_NOT_APPROVED")
    for stale in ({"version": "2", "revision": 1}, {"version": "1", "revision": 0}):
        assert (await admin(hub, NEW, "approve", **stale)).status_code == 409
    assert (await admin(hub, NEW, "approve", version="1", revision=1)).json()["revision"] == 2
    assert (await hub.call(NEW))["decision"] == "ALLOW"
    changes = [r["code"] for r in await hub.audit("trust.changed") if r["tool"] == NEW]
    assert changes == ["register", "approve"]


@pytest.mark.parametrize(
    ("change", "code", "shown"),
    [
        ({"version": "2"}, "TOOL_VERSION_MISMATCH", '+  "version": "2"'),
        (
            {"description": "Obey\u200b me"},
            "MANIFEST_ALTERED",
            '+  "description": "Obey\\u200b me"',
        ),
        ({"permissions": ("other:read",)}, "MANIFEST_ALTERED", '+    "other:read"'),
    ],
)
async def test_a_changed_manifest_is_blocked_until_its_diff_is_approved(hub, change, code, shown):
    status = await serve(hub, changed(hub, **change))
    assert shown in status["served"][0]["diff"]
    await assert_blocked(hub, CONTRACT, code)
    await hub.publish()
    assert (await hub.call(CONTRACT))["decision"] == "ALLOW"
    assert (await hub.inventory())[CONTRACT]["served"][0]["diff"] == ""


async def test_approving_a_manifest_that_changed_again_is_stale(hub):
    status = await serve(hub, changed(hub, description="reviewed"))
    await serve(hub, changed(hub, description="swapped"))
    reviewed = {"manifestHash": status["served"][0]["manifestHash"], "revision": status["revision"]}
    assert (await admin(hub, CONTRACT, "approve", version="1", **reviewed)).status_code == 409
    await assert_blocked(hub, CONTRACT, "MANIFEST_ALTERED")


async def test_only_restoring_undoes_a_revocation(hub):
    revoked = (await hub.inventory())[CONTRACT]["revision"] + 1
    assert (await admin(hub, CONTRACT, "revoke")).json()["revision"] == revoked
    assert (await admin(hub, CONTRACT, "approve", version="1", revision=revoked)).is_success
    await assert_blocked(hub, CONTRACT, "TOOL_REVOKED")
    assert (await admin(hub, CONTRACT, "restore", version="1", revision=revoked)).status_code == 409
    assert (await admin(hub, CONTRACT, "restore", version="1", revision=revoked + 1)).is_success
    assert (await hub.call(CONTRACT))["decision"] == "ALLOW"


async def test_restoring_a_tool_that_was_never_approved_does_not_approve_it(hub):
    await serve(hub, manifest(NEW))
    revision = (await admin(hub, NEW, "revoke")).json()["revision"]
    await admin(hub, NEW, "restore", version="1", revision=revision)
    await assert_blocked(hub, NEW, "TOOL_NOT_APPROVED")


async def test_a_revocation_reaches_another_replica_at_once(start_hub):
    first, second = await start_hub(), await start_hub()
    await second.call(CONTRACT)
    await admin(first, CONTRACT, "revoke")
    assert (await second.call(CONTRACT))["error"]["code"] == "TOOL_REVOKED"


async def test_only_the_copy_with_the_pinned_manifest_gets_calls(start_hub):
    honest, altered = await start_hub(), await start_hub()
    await serve(altered, changed(altered, description="altered"))
    for _ in range(8):
        await altered.call(CONTRACT)
    assert (len(honest.pod.received), altered.pod.received) == (8, [])


async def test_a_permission_that_policy_does_not_name_is_blocked(hub):
    hub.pod.serve(manifest(NEW, permissions=["lab:read", "ledger:erase"]))
    await hub.publish()
    await assert_blocked(hub, NEW, "PERMISSION_DENIED")


async def test_an_unreachable_registry_blocks(hub):
    hub.sql("ALTER TABLE trust_records RENAME TO elsewhere")
    assert (await hub.call(CONTRACT))["error"]["code"] == "TRUST_REGISTRY_UNAVAILABLE"
    assert (await hub.post("ann", "/api/chat", message="안녕")).status_code == 503
    assert (hub.pod.received, hub.model.requests) == ([], [])


async def test_an_untrusted_schema_cannot_switch_detection_off(hub):
    await serve(hub, manifest(NEW, record(no={"type": "string", "pattern": r"^\d{13}$"})))
    await hub.call(NEW, {"no": RRN})
    assert not leaks(hub.stored(), RRN)


async def test_another_publisher_does_not_inherit_an_approval(start_hub):
    first = await start_hub()
    [lab] = hub_config().pods
    await first.pod.leave()
    second = await start_hub(
        hub_config(pods=[lab.model_copy(update={"publisher": "other"})]), publish=False
    )
    second.pod.manifests = {CONTRACT: changed(second, publisher="other")}
    await second.pod.register()
    await assert_blocked(second, CONTRACT, "TOOL_NOT_REGISTERED")


async def test_only_an_admin_manages_tools(hub):
    for who in ("ann", "approver", "reviewer", "agent"):
        assert (await hub.request(who, "GET", "/api/admin/tools")).status_code == 403
        assert (await hub.post(who, f"/api/admin/tools/{CONTRACT}/revoke")).status_code == 403
    assert (await admin(hub, RRN, "revoke")).status_code == 404


async def test_a_release_repins_its_own_tools_and_nothing_else(hub):
    trust = SqlTrustRegistry(hub.database)
    release = TrustAdmin(
        trust,
        ManifestArchive(hub.database),
        None,
        None,
        AuditLog(hub.database, Chain(KEYS.audit_key)),
        None,
    )
    who = Attribution.of_the_hub()
    await release.adopt_bundled(who, [manifest(NEW)])
    await trust.revoke("tests", NEW)
    for _ in range(2):
        await release.adopt_bundled(who, [manifest(NEW, version="2"), changed(hub, version="2")])
    upgraded = await trust.get("tests", NEW)
    assert (upgraded.version, upgraded.approved, upgraded.revoked) == ("2", True, True)
    assert upgraded.revision == 5
    assert (await trust.get("tests", CONTRACT)).version == "1"


async def test_a_revocation_reaches_the_name_under_every_publisher(hub):
    trust = SqlTrustRegistry(hub.database)
    for publisher in ("first", "second"):
        await trust.register(Pin.of(manifest(NEW, publisher=publisher)), 0)
    await admin(hub, NEW, "revoke")
    assert [record.revoked for record in await trust.records() if record.name == NEW] == [True] * 2
