"""The reviewer's API, on a real hub."""

import json

from tests.support.hub import IDENTITY
from tests.support.lab_pod import FIND, NAME, PHONE, RRN, TYPED_PHONE, TYPED_RRN
from tests.support.scripted_model import call, say, token
from tests.support.streams import leaks

PERIOD = {"since": "2020-01-01", "until": "2999-01-01"}
# No detector takes this for a name.
MISSED = "보험료"


async def post(hub, route, **body):
    return await hub.post("reviewer", f"/api/audit/{route}", **body)


def last_event(response):
    name, data = response.text.strip().splitlines()[-2:]
    return name.removeprefix("event: "), json.loads(data.removeprefix("data: "))


async def test_a_customer_is_found_by_any_spelling_and_nothing_typed_is_kept(
    start_hub, database_url, redis_server
):
    hub = await start_hub(database_url=database_url)
    await hub.chat(f"{TYPED_RRN} 조회", call(FIND, rrn=token("RRN")), say("끝"))
    await hub.chat("안녕", say("네"), who="bob")
    held = set(redis_server.client.keys())
    for spelling in (
        RRN,
        TYPED_RRN,
        " 850712 2345678 ",
        "８５０７１２－２３４５６７８",
        "850712–2345678",
    ):
        reply = await post(hub, "search", filter={"customer": spelling}, overview=True)
        assert reply.json()["filter"] == {"subject": IDENTITY["reference"]}
    people = {one["name"]: one["counts"] for one in reply.json()["summary"]["people"]}
    assert people == {"ann": {"asked": 1, "calls": 1}, "reviewer": {"reviews": 5}}
    assert reply.json()["summary"]["models"][0]["counts"] == {"requests": 2}

    await post(hub, "search", filter={"principal": TYPED_RRN, "tool": TYPED_PHONE})
    await post(hub, "search", filter={"flag": "night", "flagged": TYPED_RRN})
    wanted = {"customer": TYPED_RRN, "principal": "ann"}
    file = await post(hub, "export", filter=wanted, reason=f"{TYPED_RRN} 민원 {TYPED_PHONE}")
    await post(hub, "sign-off", note=f"{TYPED_PHONE} 확인", **PERIOD)
    [exported] = await hub.audit("audit.exported")
    assert exported["facts"]["records"] == len(file.text.splitlines()) > 0
    [ended] = await hub.audit("audit.export_ended")
    assert (ended["code"], ended["facts"]["records"]) == ("completed", exported["facts"]["records"])
    assert (exported["facts"]["principal"], "민원" in exported["text"]) == ("ann", True)
    assert not leaks(hub.stored() + reply.text + file.text, RRN, PHONE, NAME)
    assert all("limit" in str(key) for key in set(redis_server.client.keys()) - held)


async def test_the_words_of_a_search_are_kept_nowhere(hub):
    await hub.chat("무지개 찾아줘", say("네"))
    found = await post(hub, "search", filter={"words": "찾아줘 무지개"})
    assert {r["action"] for r in found.json()["records"]} == {"turn.started", "model.request"}
    # No detector would mask this word.
    wanted = {"words": f"구름다리 {TYPED_PHONE}"}
    reply = await post(hub, "search", filter=wanted, overview=True)
    await post(hub, "export", filter=wanted, reason="점검")
    assert not leaks(hub.stored() + reply.text, "구름다리", PHONE)
    assert (await hub.audit("audit.exported"))[0]["facts"]["words"] == 2


async def test_only_reviewers_get_in_and_bad_input_is_named(hub):
    for route in ("search", "report", "export", "verify", "redact", "sign-off"):
        assert (await hub.post("admin", f"/api/audit/{route}")).status_code == 403
    assert (await hub.request("ann", "GET", "/api/audit/status")).status_code == 403
    for route, body, cause in (
        ("search", {"filter": {"customer": "850712-2******"}}, "13 digits"),
        ("search", {"filter": {"since": "2026-04-01", "until": "2026-03-01"}}, "must end after"),
        ("search", {"filter": {"since": "0001-01-01T00:00:00Z"}}, "year"),
        # These two are in another year in Korea.
        ("search", {"filter": {"until": "2999-12-31T23:59:59Z"}}, "year"),
        ("search", {"filter": {"since": "2000-01-01T00:00:00+14:00"}}, "year"),
        ("search", {"filter": {"person": "ann"}}, "does not take"),
        ("search", {"filter": {"flagged": "ann"}}, "needs a flag"),
        ("search", {"filter": {"words": "850712 " * 11}}, "1 to 10 words"),
        ("report", {}, "Give a customer"),
        ("report", {"customer": RRN, "tool": FIND}, "does not take"),
        ("report", {"customer": RRN, "since": "2998-01-01"}, "not begun"),
        ("export", {"reason": "  "}, "reason"),
        ("redact", {"kind": "PHONE", "value": "850712", "reason": "r"}, "whole PHONE"),
        ("redact", {"kind": "850712", "value": "abc", "reason": "r"}, "kind"),
        ("sign-off", {"since": "2998-01-01", "until": "2999-01-01", "note": "n"}, "not begun"),
    ):
        reply = await post(hub, route, **body)
        assert (reply.status_code, cause in reply.text) == (400, True), reply.text
        assert "850712" not in reply.text


async def test_redacting_verifying_and_signing_off_are_recorded(start_hub, database_url):
    hub = await start_hub(database_url=database_url)
    await hub.chat(f"{MISSED} 고객", say("네"))
    redacted = await post(hub, "redact", kind="PERSON", value=MISSED, reason=f"{MISSED} 누락")
    assert last_event(redacted)[1]["messages"] == 1
    assert not leaks(hub.stored(), MISSED)
    assert (await post(hub, "sign-off", note="점검", **PERIOD)).json()["verification"] is None
    verified = await post(hub, "verify")
    assert "event: progress" in verified.text
    assert last_event(verified)[1]["faults"] == []
    for unverified in (0, 1):
        covered = (await post(hub, "sign-off", note="점검", **PERIOD)).json()["verification"]
        assert (covered["code"], covered["unverified"]) == ("intact", unverified)
        await hub.call("no.such.tool")

    hub.sql("UPDATE audit_records SET principal = 'bob' WHERE seq = 2")
    assert last_event(await post(hub, "verify"))[1]["faults"][0]["seq"] == 2
    signed = (await post(hub, "sign-off", note="점검", **PERIOD)).json()
    status = (await hub.request("reviewer", "GET", "/api/audit/status")).json()
    assert status["verification"]["code"] == signed["verification"]["code"] == "broken"
    assert status["signOffs"][0]["facts"] == signed
    assert signed["records"] == status["newestSeq"] - 1
    assert signed["until"] < "2999"


async def test_nothing_is_handed_over_if_it_cannot_be_recorded(hub):
    hub.sql(
        "CREATE TRIGGER full BEFORE INSERT ON audit_records BEGIN SELECT RAISE(FAIL, 'full'); END"
    )
    assert (await post(hub, "search")).status_code == 503
    assert (await post(hub, "export", reason="점검")).status_code == 503


async def test_a_trace_is_found_in_whatever_case_its_caller_wrote_it(hub):
    for sent in ("ab" * 16, "CD" * 16, "eF" * 16):
        body, path = {"name": FIND, "arguments": {"rrn": RRN}}, "/mcp/api/v1/tools/call"
        await hub.request("ann", "POST", path, json=body, headers={"trace-id": sent})
        found = await hub.post("reviewer", "/api/audit/search", filter={"traceId": sent})
        assert {record["traceId"] for record in found.json()["records"]} == {sent}
    for asked in ("AB" * 16, "cd" * 16, "eF" * 16):
        assert len(await hub.audit("tool.result", traceId=asked)) == 1


async def test_a_redacted_value_is_in_none_of_sqlites_files(hub, tmp_path):
    def on_disk():
        return any("무지개".encode() in file.read_bytes() for file in tmp_path.glob("axhub.db*"))

    await hub.chat("무지개 찾아줘")
    assert on_disk()
    await hub.post("reviewer", "/api/audit/redact", kind="PERSON", value="무지개", reason="missed")
    assert not on_disk()
