import json

import jsonschema
import pytest
from fastapi import Response

from tests.support.lab_pod import CONTRACT, FIND, NAME, PHONE, RRN, SEND, TYPED_PHONE
from tests.support.streams import leaks


async def test_the_pod_gets_the_trace_a_new_request_id_and_the_actor(hub):
    trace_id = "4bf92f3577b34da6a3ce929d0e0e4736"
    body, path = {"name": CONTRACT}, "/mcp/api/v1/tools/call"
    reply = await hub.request("ann", "POST", path, json=body, headers={"trace-id": trace_id})
    [headers], [received] = hub.pod.headers, hub.pod.received
    assert headers["trace-id"] == reply.headers["trace-id"] == trace_id
    assert headers["request-id"] != reply.headers["request-id"]
    assert received["actor"]["id"] == "ann"
    assert "key-of-ann" not in str(headers)


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        ({"error": {"code": "NOT_FOUND", "message": f"no {RRN}, call {PHONE}"}}, "NOT_FOUND"),
        ({"error": {"code": RRN, "message": ""}}, "INVALID_RESULT"),
        ({"result": {"name": [NAME], PHONE: 1}}, "INVALID_RESULT"),
        ({"result": {"name": NAME, "memo": "가" * 300_000}}, "RESULT_TOO_LARGE"),
        ({"result": {"name": NAME, "x": json.loads("[" * 40 + "]" * 40)}}, "INVALID_RESULT"),
        ({}, "INVALID_RESULT"),
        (Response(f"<html>{RRN}"), "INVALID_RESULT"),
        (Response(RRN, 500), "TOOL_FAILED"),
        (Response(None, 307, {"Location": f"/mcp/{CONTRACT}"}), "TOOL_FAILED"),
    ],
)
async def test_a_failed_read_is_an_error_without_values(hub, reply, code):
    hub.pod.answer(FIND, reply)
    answer = await hub.call(FIND, {"rrn": RRN})
    assert (answer["decision"], answer["error"]["code"]) == ("ALLOW", code)
    assert not leaks([answer, hub.stored()], RRN, NAME, PHONE)
    assert (await hub.audit("tool.result"))[-1]["code"] == code


@pytest.mark.parametrize(
    "reply",
    [
        Response(None, 500),
        Response("{"),
        {"error": {"code": "TIMEOUT", "message": "no answer", "outcomeUnknown": True}},
    ],
)
async def test_a_write_without_an_answer_is_unknown_and_is_not_repeated(hub, reply):
    hub.pod.answer(SEND, reply)
    answer = await hub.call(SEND, {"to": TYPED_PHONE})
    assert answer["error"]["code"] == "OUTCOME_UNKNOWN"
    assert len(hub.pod.received) == 1


async def test_results_fit_the_published_schemas(hub):
    published = await hub.tools()
    first = await hub.call(FIND, {"rrn": RRN})
    hub.pod.answer(CONTRACT, {"result": {"contractNo": "01047-718265", "amount": int(RRN)}})
    second = await hub.call(CONTRACT, conversationId=first["conversationId"])
    assert not leaks(second, RRN, PHONE)
    jsonschema.validate(first["result"], published[FIND]["outputSchema"])
    jsonschema.validate(second["result"], published[CONTRACT]["outputSchema"])
    assert not jsonschema.Draft202012Validator(published[FIND]["outputSchema"]).is_valid(
        {"name": NAME}
    )


async def test_nothing_reaches_the_pod_without_an_audit_record(hub):
    hub.sql("ALTER TABLE audit_records RENAME TO elsewhere")
    reply = await hub.post("ann", "/mcp/api/v1/tools/call", name=CONTRACT)
    assert (reply.status_code, reply.json()["error"]["code"]) == (503, "AUDIT_UNAVAILABLE")
    assert hub.pod.received == []
