import re
from functools import partial

import pytest

from axhub.demo.drills import DrillCall
from axhub.demo.routes import local_run
from axhub.wiring.parts import Parts
from tests.support.hub import hub_config
from ui.pages import Demo


async def test_without_the_demo_or_a_provider_nobody_can_sign_in(start_hub):
    http = (await start_hub(publish=False)).http
    assert (await http.get("/review")).headers["location"] == "/sign-in?next=/review"
    filtered = await http.get("/review?principal=ann&tool=a.b", follow_redirects=True)
    assert "/review?principal=ann&amp;tool=a.b" in filtered.text
    page = await http.get("/", follow_redirects=True)
    assert "axhub chat --url" in page.text
    for path in ("/ui/demo/sign-in", "/ui/demo/switch", "/ui/oidc/start"):
        assert (await http.post(path, json={"secret": ""})).status_code == 404

    docs = await http.get("/docs")
    for policy in (one.headers["content-security-policy"] for one in (page, docs)):
        assert "default-src 'none'" in policy
        assert "unsafe" not in policy
    paths = (await http.get("/openapi.json")).json()["paths"]
    assert "/api/chat" in paths
    assert all(f"<code>{path}</code>" in docs.text for path in paths)
    for link in re.findall(r'(?:href|src)="([^"]*)"', docs.text):
        assert f'id="{link[1:]}"' in docs.text if link[0] == "#" else re.match("/(?!/)", link)


async def test_a_demo_session_is_audited_and_ends_with_its_run(start_hub, monkeypatch):
    runs, hubs = [Demo(hub_config().principals, []) for _ in range(2)], []
    for demo in runs:
        local = local_run((), demo, DrillCall("lab.people.record.find", {}))
        monkeypatch.setattr("tests.support.hub.Parts", partial(Parts, local=local))
        hubs.append(await start_hub(publish=False))
    first, second = hubs
    same_host = {"host": "hub"}
    for secret in ("stale", runs[0].secret):
        await first.http.post("/ui/demo/sign-in", json={"secret": secret}, headers=same_host)
    cookie = same_host | {"cookie": f"axhub-session={first.http.cookies['axhub-session']}"}
    assert (await first.http.get("/", headers=cookie)).status_code == 200
    assert (await second.http.get("/", headers=cookie)).headers["location"] == "/sign-in"
    records = [r for r in await first.audit() if r["action"].startswith("session.")]
    assert [(r["action"], r["principal"]) for r in records] == [
        ("session.refused", "(unknown)"),
        ("session.started", "ann"),
    ]


@pytest.mark.parametrize("may_read", ["", "HEALTH"])
async def test_the_chat_page_says_if_the_model_reads_health_details(
    start_hub, monkeypatch, may_read
):
    demo = Demo(hub_config().principals, [])
    local = local_run((), demo, DrillCall("lab.people.record.find", {}))
    monkeypatch.setattr("tests.support.hub.Parts", partial(Parts, local=local))
    http = (await start_hub(publish=False, model_may_read=may_read)).http
    await http.post("/ui/demo/sign-in", json={"secret": demo.secret})
    assert ('id="reads-health"' in (await http.get("/")).text) is bool(may_read)
