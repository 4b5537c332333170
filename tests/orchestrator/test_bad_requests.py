import json

from tests.support.lab_pod import RRN
from tests.support.streams import Events, leaks

JSON = {"Content-Type": "application/json"}
BAD_BODIES = [
    (f'{{"message": "{RRN}"', 400, "malformed at line 1"),
    (f'{{"message": "{RRN}\\ud83d"}}', 400, "UTF-8"),
    (f'{{"message": "{RRN} 조회"}}'.encode("cp949"), 400, "UTF-8"),
    ('{"message": NaN}', 400, "column 13"),
    ('{"message": 1e999}', 400, "number"),
    ('{"message": ' + "9" * 5000 + "}", 400, "number"),
    ("[" * 100_000, 400, "at most 32 levels"),
    ("[" * 34 + "]" * 34, 400, "at most 32 levels"),
    (f'["{RRN}"]', 400, "body"),
    ("", 400, "body"),
    (f'{{"message": {RRN}}}', 400, "message: Input should be a valid string"),
    ('{"message": " \\n"}', 400, "empty"),
    (f'{{"message": "a", "{RRN}": 1}}', 400, "does not take"),
    (f'{{"message": "a", "categoryKeys": "{RRN}"}}', 400, "categoryKeys"),
    (f'{{"message": "a", "categoryKeys": ["{RRN}"]}}', 403, "claim, customer"),
    (f'{{"message": "a", "conversationId": "{RRN}"}}', 404, "no such conversation"),
    (json.dumps({"message": "a" * 32_001}), 413, "32000"),
    (json.dumps({"message": "a" * 1_000_001}), 413, "1000000"),
]


async def test_a_bad_body_is_refused_with_its_cause_and_without_its_values(hub):
    for body, status, cause in BAD_BODIES:
        reply = await hub.request("ann", "POST", "/api/chat", content=body, headers=JSON)
        assert reply.status_code == status, cause
        assert cause in reply.json()["error"]["message"]
        assert not leaks(reply.text, RRN)
    assert hub.model.requests == []


async def test_a_missing_content_type_is_named(hub):
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    reply = await hub.request("ann", "POST", "/api/chat", content='{"message": "a"}', headers=form)
    assert "Content-Type" in reply.json()["error"]["message"]


async def test_a_byte_order_mark_changes_nothing(hub):
    body = '{"message": "안녕"}'.encode("utf-8-sig")
    reply = await hub.request("ann", "POST", "/api/chat", content=body, headers=JSON)
    assert Events.parse(reply).one("start")["maskedMessage"] == "안녕"


async def test_only_a_known_bearer_key_gets_in(hub):
    for header in ("", "Bearer", "Bearer wrong", "Basic key-of-ann", "Bearer 키".encode()):
        headers = {"Authorization": header} if header else {}
        reply = await hub.http.post("/api/chat", content="{", headers=JSON | headers)
        assert (reply.status_code, reply.json()["error"]["code"]) == (401, "UNAUTHENTICATED")


async def test_unknown_routes_and_odd_trace_ids_are_not_echoed(hub):
    reply = await hub.request("ann", "GET", f"/{RRN}?q={RRN}", headers={"trace-id": RRN})
    assert (reply.status_code, reply.json()["error"]["code"]) == (404, "NOT_FOUND")
    assert not leaks([reply.text, dict(reply.headers)], RRN)


async def test_each_principal_has_a_rate_limit(start_hub):
    hub = await start_hub(requests_per_minute=3, publish=False)
    replies = [await hub.request("ann", "GET", "/mcp/api/v1/tools/list") for _ in range(4)]
    assert [reply.status_code for reply in replies] == [200, 200, 200, 429]
    assert 1 <= int(replies[-1].headers["Retry-After"]) <= 60
    assert (await hub.request("bob", "GET", "/mcp/api/v1/tools/list")).is_success


async def test_a_conversation_holds_a_bounded_number_of_values(start_hub):
    hub = await start_hub(max_values_per_conversation=2)
    reply = await hub.post("ann", "/api/chat", message="a@x.com b@x.com c@x.com")
    assert (reply.status_code, reply.json()["error"]["code"]) == (413, "TOO_MANY_VALUES")
