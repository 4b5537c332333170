"""Managed servers and refusals, under the committed rights."""

import asyncio
import base64
from contextlib import AsyncExitStack

import aiohttp
import pytest

from axhub.integrations.kubernetes.access import Access
from axhub.integrations.kubernetes.cluster import (
    DEPLOYMENT,
    SECRET,
    SERVICE,
    SERVICE_ACCOUNT,
    Cluster,
    ClusterError,
    server_kind,
)
from axhub.integrations.kubernetes.reconciler import Means, Reconciler
from axhub.integrations.kubernetes.source import ClusterServers
from axhub.integrations.kubernetes.workload import object_name
from axhub.settings import SYMPOZIUM_VERSION, ClusterConfig
from gateway.registry.server_spec import API_VERSION, Unusable
from hub_core.limits import Limits

pytestmark = pytest.mark.xdist_group("kubernetes")

SERVER = server_kind(API_VERSION)
CONFIG = ClusterConfig(kubernetes_allowed_hosts="127.0.0.1", kubernetes_sympozium=True)
IMAGE = {"image": "registry.invalid/made-up:1"}


class ServicesOnLoopback(aiohttp.ThreadedResolver):
    async def resolve(self, host, *rest, **options):
        assert host.endswith(".axhub-servers.svc")
        return await super().resolve("127.0.0.1", *rest, **options)


@pytest.fixture
async def operate(admin, installed):
    """Reconciles one resource from now on, and tells the reconciler of edits as kopf would."""
    cluster, running = Cluster("axhub-servers", installed["operator"]), {}
    async with AsyncExitStack() as stack:
        connector = aiohttp.TCPConnector(resolver=ServicesOnLoopback())
        http = await stack.enter_async_context(aiohttp.ClientSession(connector=connector))
        means = Means(cluster, Access(cluster, CONFIG), http, Limits(probe_seconds=0.4), "adapter")

        async def reconcile(resource):
            name, uid = resource["metadata"]["name"], resource["metadata"]["uid"]
            if uid not in running:
                running[uid] = Reconciler(means, resource)
                stack.push_async_callback(running[uid].aclose)
            running[uid].notice(resource)
            return await admin.status(name, version=resource["apiVersion"])

        yield reconcile


@pytest.fixture
def seen_by_hub(installed):
    async def read():
        source = ClusterServers(Cluster("axhub-servers", installed["hub"]), CONFIG)
        await source.read()
        return await source.servers()

    return read


async def test_a_stdio_server_is_made_mended_changed_and_stopped(api, admin, operate, seen_by_hub):
    await admin.secret("login", "other, my.notes", KEY="made-up")
    own = IMAGE | {"cmd": "notes", "args": ["$(KEY)"], "secretRefs": [{"name": "login"}]}
    resource = await admin.add("my.notes", transportType="stdio", deployment=own)
    status, name = await operate(resource), object_name("my.notes")
    assert (status["ready"], status["reason"]) == (False, "none of its Pods is ready")
    made = [await admin.get(kind, name) for kind in (DEPLOYMENT, SERVICE, SECRET)]
    for one in made:
        assert [o["uid"] for o in one["metadata"]["ownerReferences"]] == [
            resource["metadata"]["uid"]
        ]
    deployment, service, secret = made
    pod = deployment["spec"]["template"]["spec"]
    assert pod["automountServiceAccountToken"] is False
    assert pod["containers"][0]["command"][-2:] + pod["containers"][0]["args"] == [
        *("--", "notes", "$$(KEY)")
    ]
    copy = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "copy"}}
    check = ("create", "--dry-run=server", "--warnings-as-errors", "-n", "axhub-servers", "-f-")
    api.kubectl(*check, given=copy | {"spec": deployment["spec"]})

    await admin.patch(SERVER, "my.notes/status", {"status": {"url": "http://127.0.0.1:1/forged"}})
    [target] = await seen_by_hub()
    assert target.url == status["url"] == f"http://{name}.axhub-servers.svc:8080/mcp"
    assert target.token == base64.b64decode(secret["data"]["token"]).decode()

    async def becomes(kind, holds):
        async def probe():
            return (found := await admin.get(kind, name)) and holds(found["spec"])

        await admin.eventually(probe)

    added = {"containers": [*pod["containers"], {"name": "extra"} | IMAGE], "hostPID": True}
    await admin.patch(DEPLOYMENT, name, {"spec": {"replicas": 9, "template": {"spec": added}}})
    await admin.patch(SERVICE, name, {"spec": {"type": "NodePort", "selector": {"a": "b"}}})
    await becomes(DEPLOYMENT, lambda spec: spec == deployment["spec"])
    await becomes(SERVICE, lambda spec: spec == service["spec"])
    await admin.delete(SERVICE, service)
    await becomes(SERVICE, bool)
    await admin.patch(SECRET, "login", {"stringData": {"KEY": "rotated"}})
    await becomes(DEPLOYMENT, lambda spec: spec["template"] != deployment["spec"]["template"])

    status = await operate(await admin.patch(SERVER, "my.notes", {"spec": {"suspended": True}}))
    assert "suspended" in status["reason"]
    assert (await admin.get(DEPLOYMENT, name))["spec"]["replicas"] == 0
    await operate(await admin.patch(SERVER, "my.notes", {"spec": {"suspended": False}}))
    assert (await admin.get(SECRET, name))["data"] == secret["data"]

    await admin.patch(SECRET, "login", {"metadata": {"annotations": None}})
    await admin.status("my.notes", lambda status: "axhub.dev/servers=my.notes" in status["reason"])
    assert await admin.get(DEPLOYMENT, name) is None
    assert [type(one) for one in await seen_by_hub()] == [Unusable]


async def test_an_http_server_is_probed_once_a_pod_is_ready(admin, operate, http_server):
    await admin.secret("login", "web", token="made-up-token\n")
    account = {"name": "reader", "annotations": {"axhub.dev/servers": "web"}}
    await admin.create(SERVICE_ACCOUNT, {"metadata": account})
    own = IMAGE | {"port": http_server, "serviceAccountName": "reader"}
    await operate(await admin.add("web", deployment=own, bearerToken={"name": "login"}))
    pod = (await admin.get(DEPLOYMENT, "mcp-web"))["spec"]["template"]["spec"]
    assert (pod["serviceAccountName"], "initContainers" in pod) == ("reader", False)
    running = {"replicas": 1, "readyReplicas": 1, "availableReplicas": 1}
    await admin.patch(DEPLOYMENT, "mcp-web/status", {"status": running})
    status = await admin.status("web", lambda status: status["ready"])
    assert (status["toolCount"], status["tools"], "reason" in status) == (
        2,
        ["echo", "wipe"],
        False,
    )

    elsewhere = {"deployment": None, "url": f"http://127.0.0.1:{http_server}/mcp"}
    assert (await operate(await admin.patch(SERVER, "web", {"spec": elsewhere})))["ready"]
    assert [await admin.get(kind, "mcp-web") for kind in (DEPLOYMENT, SERVICE)] == [None, None]


async def test_a_deletion_that_the_watch_missed_does_not_reach_a_namesake(admin, operate):
    await operate(first := await admin.add("again", url="ftp://127.0.0.1/"))
    await admin.delete(SERVER, first)
    await operate(second := await admin.add("again", deployment=IMAGE))
    await admin.delete(DEPLOYMENT, await admin.get(DEPLOYMENT, "mcp-again"))
    made = await admin.eventually(lambda: admin.get(DEPLOYMENT, "mcp-again"))
    assert made["metadata"]["ownerReferences"][0]["uid"] == second["metadata"]["uid"]


async def test_a_resource_gets_nothing_that_was_not_given_to_it(
    admin, operate, seen_by_hub, http_server
):
    theirs = [
        await admin.secret("theirs", "another", token="made-up-token"),
        await admin.secret("mcp-token", "", token="made-up-token"),
        await admin.create(
            SERVICE, {"metadata": {"name": "mcp-taken"}, "spec": {"ports": [{"port": 8080}]}}
        ),
    ]
    await admin.create(SERVICE_ACCOUNT, {"metadata": {"name": "strong"}})
    url, stdio = f"http://127.0.0.1:{http_server}/mcp", {"transportType": "stdio"}
    cases = {
        "bearer": ({"url": url, "bearerToken": {"name": "theirs"}}, "spec.bearerToken"),
        "env": ({"deployment": IMAGE | {"secretRefs": [{"name": "theirs"}]}}, "secretRefs"),
        "account": ({"deployment": IMAGE | {"serviceAccountName": "strong"}}, "serviceAccount"),
        "path": ({"deployment": IMAGE | {"serviceAccountName": "../secrets"}}, "serviceAccount"),
        "host": ({"url": url.replace("127.0.0.1", "localhost")}, "ALLOWED_HOSTS"),
        "scheme": ({"url": "ftp://127.0.0.1/"}, "spec.url: must be an http"),
        "taken": ({"deployment": IMAGE}, "Service mcp-taken exists"),
        "token": (stdio | {"deployment": IMAGE | {"cmd": "x"}}, "Secret mcp-token exists"),
        "no-cmd": (stdio | {"deployment": IMAGE}, "spec.deployment.cmd"),
        "no-image": ({"deployment": {"cmd": "x"}}, "spec.deployment.image"),
        "limits": ({"deployment": IMAGE | {"resources": {"limit": {}}}}, "resources.limit"),
    }
    for name, (spec, cause) in cases.items():
        status = await operate(await admin.add(name, **spec))
        assert (status["ready"], cause in status["reason"]) == (False, True), status
    twin = await admin.add("bearer", SYMPOZIUM_VERSION, url=url)
    assert "same `metadata.name`" in (await operate(twin))["reason"]
    assert [type(one) for one in await seen_by_hub()] == [Unusable] * (len(cases) + 1)
    assert await admin.all(DEPLOYMENT) == []
    for kind, one in zip((SECRET, SECRET, SERVICE), theirs, strict=True):
        assert await admin.get(kind, one["metadata"]["name"]) == one


async def test_a_forbidden_call_disturbs_no_other(installed):
    cluster = Cluster("axhub-servers", installed["hub"])
    await cluster.all(SERVER)
    calls = (cluster.all(kind) for kind in [SECRET, SERVER] * 6)
    answers = await asyncio.gather(*calls, return_exceptions=True)
    assert [one.status if isinstance(one, ClusterError) else one for one in answers] == [
        403,
        [],
    ] * 6


@pytest.mark.parametrize(
    ("allowed", "url", "is_allowed"),
    [
        ("", "https://a.example/", False),
        (" A.example , b.example", "https://a.example:8443/", True),
        ("a.example:443", "https://a.example/", True),
        ("a.example:443", "http://a.example/", False),
        ("*.corp.example", "https://wiki.corp.example/", True),
        ("*.corp.example", "https://other.example/.corp.example", False),
        ("*.corp.example", "https://wiki.corp.example.other.example/", False),
    ],
)
def test_a_host_must_be_named(allowed, url, is_allowed):
    assert ClusterConfig(kubernetes_allowed_hosts=allowed).allows_host_of(url) is is_allowed
