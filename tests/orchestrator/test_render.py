"""An agent has a text rendered with its user's display masks."""

import asyncio
import json
import re
from pathlib import Path

import pytest
import yaml
from pydantic import ValidationError

from gateway.auth.oidc.claims import agent_rights
from gateway.config import AgentsConfig, PrincipalConfig, hash_key
from hub_core.principal import Principal
from tests.support.hub import IDENTITY, hub_config
from tests.support.lab_pod import FIND, NAME, PHONE, RRN, TYPED_RRN, manifest, marked, record
from tests.support.scripted_model import call, say, token
from tests.support.streams import Events, leaks

PAGE = (Path(__file__).parents[2] / "docs" / "rendering.md").read_text("utf-8")
USER, OTHER_USER = "counselor-0012", "counselor-0013"
RENDER, CALL = "/api/render", "/mcp/api/v1/tools/call"
UNKNOWN = "PERSON_aaaaaaaa"
ACTING = {"On-Behalf-Of": USER}


def example(language):
    return re.search(rf"^```{language}\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)[1]


def config():
    [portal] = yaml.safe_load(example("yaml"))["principals"]
    agents = [portal, portal | {"id": "second"}, portal | {"id": "plain", "mayRender": False}]
    users = [{"id": user, "categoryKeys": ["claim"]} for user in (USER, OTHER_USER)]
    added = [one | {"keyHashes": [hash_key(f"key-of-{one['id']}")]} for one in agents + users]
    return hub_config(principals=[*(one.to_json() for one in hub_config().principals), *added])


@pytest.fixture
async def hub(start_hub):
    return await start_hub(config())


async def act(hub, path, who="portal", user=USER, method="POST", **body):
    headers = {"On-Behalf-Of": user} if user else {}
    return await hub.request(who, method, path, headers=headers, json=body or None)


async def render(hub, **fields):
    return (await act(hub, RENDER, **fields)).raise_for_status().json()


async def look_up(hub, **fields):
    return (await act(hub, CALL, name=FIND, arguments={"rrn": RRN}, **fields)).json()


async def test_tokens_from_every_protocol_find_their_conversations(hub, monkeypatch, capsys):
    hub.model.play(call(FIND, rrn=token("RRN")), say("네"))
    chat = Events.parse(await act(hub, "/api/chat", message=TYPED_RRN))
    hub.model.play(call(FIND, rrn=token("RRN")), say("네"))
    said = [{"id": "1", "role": "user", "content": TYPED_RRN}]
    run = await act(hub, "/api/ag-ui", threadId="t", runId="r", messages=said)
    mcp = {"method": "tools/call", "params": {"name": FIND, "arguments": {"rrn": RRN}}}
    mcp["params"]["_meta"] = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    headers = {
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": "2026-07-28",
        "Mcp-Method": "tools/call",
        "Mcp-Name": FIND,
    }
    body = {"jsonrpc": "2.0", "id": 1, **mcp}
    called = await hub.request("portal", "POST", "/mcp", json=body, headers=headers | ACTING)
    answers = [
        chat.one("tool_result")["result"]["name"],
        re.search(r"PERSON_\w{8}", run.text)[0],
        called.json()["result"]["structuredContent"]["name"],
        (await look_up(hub))["result"]["name"],
        (await act(hub, "/api/pii/tokenize", text=TYPED_RRN)).json()["tokens"][0]["token"],
    ]
    assert len(set(answers)) == len(answers)
    shown = await render(hub, text=" ".join(answers))
    assert (shown["text"], shown["notRendered"]) == ("육*담 " * 4 + "850712-2******", [])
    assert len({one["conversationId"] for one in await hub.audit("masks.rendered")}) == 5

    hub.model.play(say(token("RRN")))
    monkeypatch.setenv("HUB", hub.url)
    monkeypatch.setenv("KEY", "key-of-portal")
    capsys.readouterr()
    await asyncio.to_thread(exec, example("python"), {})
    assert "900315-2******" in capsys.readouterr().out.splitlines()


async def test_only_this_agents_conversations_for_this_user(hub):
    found = await look_up(hub)
    name, within = found["result"]["name"], {"conversationId": found["conversationId"]}
    for caller in ({"who": "plain"}, {"user": None}, {"who": USER, "user": None}):
        reply = await act(hub, RENDER, text=name, **within, **caller)
        assert (reply.status_code, reply.json()["error"]["code"]) == (403, "RENDER_FORBIDDEN")
    refusals = [(r["principal"], r["decision"]) for r in await hub.audit("masks.rendered")]
    assert sorted(refusals) == [(USER, "BLOCK"), ("plain", "BLOCK"), ("portal", "BLOCK")]

    def left(token):
        return {"text": token, "html": token, "data": None, "masks": {}, "notRendered": [token]}

    for caller in ({"who": "second"}, {"user": OTHER_USER}):
        await look_up(hub, **caller)
        assert (await act(hub, RENDER, text=name, **within, **caller)).status_code == 404
        assert await render(hub, text=name, **caller) == left(name)
    users_own = await hub.call(FIND, {"rrn": RRN}, who=USER)
    elsewhere = (await look_up(hub))["result"]["name"]
    for stranger in (UNKNOWN, users_own["result"]["name"], elsewhere):
        assert await render(hub, text=stranger, **within) == left(stranger)
    assert (await render(hub, text=name, **within))["text"] == "육*담"

    await act(hub, f"/api/conversations/{found['conversationId']}", method="DELETE")
    assert await render(hub, text=name) == left(name)
    assert (await act(hub, RENDER, text=name, **within)).status_code == 404
    for body in ({"conversationId": "a"}, {"text": "a", "data": "a"}):
        assert (await act(hub, RENDER, **body)).status_code == 400


async def test_masks_leave_on_the_record_and_nothing_else_changes(hub, redis_server):
    found = await look_up(hub)
    name, phone = found["result"]["name"], found["result"]["phone"]
    redis = redis_server.client
    values = redis.keys("axhub:vault:*")
    for key in values:
        redis.expire(key, 100)
    hub.model.play()

    text = f"{name} {NAME} 육소단 {phone} 010-9999-1234 낱말하나 {UNKNOWN}"
    shown = await render(hub, text=text)
    assert shown["text"] == text.replace(name, "육*담").replace(phone, "010-****-8265")
    assert sorted(redis.keys("axhub:vault:*")) == sorted(values)
    assert 0 < max(map(redis.ttl, values)) <= 100
    assert not leaks(hub.stored(), NAME, PHONE, "육*담", "낱말하나", "010-9999-1234", UNKNOWN)

    [entry] = await hub.audit("masks.rendered")
    assert (entry["principal"], entry["onBehalfOf"]) == ("portal", USER)
    assert (set(entry["tokens"]), entry["facts"]) == ({name, phone}, {"notRendered": 1})
    assert entry["subjects"] == [IDENTITY["reference"]]

    hub.sql("ALTER TABLE audit_records RENAME TO gone")
    refused = await act(hub, RENDER, text=name)
    assert (refused.status_code, refused.json()["error"]["code"]) == (503, "AUDIT_UNAVAILABLE")
    hub.sql("ALTER TABLE gone RENAME TO audit_records")

    redis.delete(*(key for key in values if b":values:" in key))
    assert (await render(hub, text=phone))["notRendered"] == [phone]


async def test_a_value_is_found_under_an_owner_who_is_learnt_later(hub):
    typed = (await act(hub, "/api/pii/tokenize", text=f"전화 {PHONE}")).json()
    await render(hub, text=typed["tokens"][0]["token"])
    await look_up(hub, conversationId=typed["conversationId"])
    [entry] = await hub.audit("masks.rendered")
    assert (entry.get("subjects"), entry["linkedSubjects"]) == (None, [IDENTITY["reference"]])


async def test_health_details_stay_hidden_and_markup_stays_text(hub):
    kinds = {"illness": "HEALTH", "clinic": "HOSPITAL", "one": "PERSON", "two": "PERSON"}
    values = {"illness": "당뇨병", "clinic": "한빛병원", "one": "육소담", "two": "육하담"}
    kinds["email"], values["email"] = "EMAIL", 'abcdef@"<b>.example'
    outputs = record(**{field: marked(kind) for field, kind in kinds.items()})
    hub.pod.serve(manifest("lab.people.case.get", None, outputs), lambda _: {"result": values})
    await hub.publish()
    result = (await act(hub, CALL, name="lab.people.case.get", arguments={})).json()["result"]
    by_name = {result["one"]: [1, None, True], result["two"]: 2**70}

    shown = await render(hub, data=[result, by_name, UNKNOWN])
    masks = {"illness": "****", "clinic": "****", "one": "육*담", "two": "육*담"}
    assert shown["data"] == [masks | {"email": 'ab***@"<b>.example'}, by_name, UNKNOWN]
    assert (list(shown["masks"].keys() ^ result.values()), shown["notRendered"]) == ([], [UNKNOWN])
    assert not leaks(json.dumps(shown, ensure_ascii=False), *values.values())

    shown = await render(hub, text=f"<i>{result['email']}&")
    assert shown["html"] == (
        '&lt;i&gt;<span class="axhub-mask" data-kind="EMAIL">'
        "ab***@&quot;&lt;b&gt;.example</span>&amp;"
    )


def test_only_an_agent_gets_the_right_and_any_matching_rule_gives_it():
    with pytest.raises(ValidationError, match="only an agent may have `mayRender`"):
        PrincipalConfig.model_validate({"id": "ann", "mayRender": True})
    rules = [{"when": {"roles": "portal"}, "mayRender": True}, {"when": {"roles": "agent"}}]
    agents = AgentsConfig.model_validate({"audience": "hub", "rules": rules})
    for roles, expected in ((["portal", "agent"], True), (["agent"], False)):
        rights = agent_rights(agents, {"roles": roles})
        assert Principal.model_validate(rights | {"id": "a"}).may_render is expected
