"""Health details, judged by what the model, the pod, the caller and the stores get."""

import json
import re

import pytest

from axhub.ops.doctor.checks import _check_readable
from axhub.ops.doctor.stores import ok, warn
from axhub.settings import Settings, from_environment
from hub_core.errors import StartupError
from hub_core.tokens import token_pattern
from tests.support.hub import hub_config
from tests.support.lab_pod import FIND, SEND, TYPED_PHONE, TYPED_RRN, manifest, marked, record
from tests.support.scripted_model import call, chunk, newest, raw, say, token
from tests.support.streams import leaks

SEARCH, NOTE = "lab.terms.clause.search", "lab.claim.note.add"
CONDITION, CLINIC = "갑상선암", "김영수내과의원"
TOLD = f"{CLINIC}에서 {CONDITION} 진단받았어요"
CLAUSE = "갑상선암과 제자리암은 소액암으로 봅니다."
IN_HOUSE = {"model_may_read": "HEALTH,HOSPITAL"}


def echo(request):
    return newest(request, "user")


async def with_health_tools(hub):
    text = {"type": "string"}
    inputs = record(["condition"], condition=marked("HEALTH"), part={"enum": ["골절", "기타"]})
    outputs = record(clause=text | {"x-reference": True}, memo=text, hospital=marked("HOSPITAL"))
    answer = {"clause": CLAUSE, "memo": "조현병 치료 중", "hospital": "더조은"}
    hub.pod.serve(manifest(SEARCH, inputs, outputs), lambda arguments: {"result": answer})
    note = record(["text"], text=text | {"x-pii-embeds": ["HEALTH"]})
    hub.pod.serve(manifest(NOTE, note, hints={}, permissions=["lab:write"], requiresApproval=True))
    await hub.publish()
    return hub


def masks_in(turn):
    return {one: mask for masks in turn.all("masks") for one, mask in masks.items()}


async def test_only_the_person_in_the_conversation_sees_them(hub):
    turn = await hub.chat(TOLD, say(echo))
    assert sorted(masks_in(turn).values()) == [CONDITION, CLINIC]
    reloaded = await hub.request("ann", "GET", f"/api/conversations/{turn.conversation}")
    assert reloaded.json()["masks"] == masks_in(turn)
    for place in (hub.model.requests, hub.stored(), await hub.audit(), turn.text):
        assert not leaks(place, CONDITION, "갑상", "김영수")


async def test_an_agent_gets_tokens_even_for_the_models_own_words(hub):
    turn = await hub.chat(TOLD, say("혹시 급성 심근경색이나 당뇨병도 있으신가요?"), who="agent")
    assert re.sub(token_pattern("HEALTH"), "_", turn.text) == "혹시 _이나 _도 있으신가요?"
    assert not leaks([turn, hub.stored()], CONDITION, CLINIC, "심근경색", "당뇨")


async def test_a_granted_tool_gets_the_words_and_its_terms_stay_readable(hub):
    await with_health_tools(hub)
    turn = await hub.chat(TOLD, call(SEARCH, condition=token("HEALTH")), say("네"))
    assert hub.pod.ran == [{"condition": CONDITION}]
    result = json.loads(newest(hub.model.requests[-1], "tool"))
    masks = masks_in(turn)
    [held] = (one for one in masks if masks[one] == CONDITION)
    assert result["clause"] == CLAUSE.replace(CONDITION, held)
    assert (masks[result["hospital"]], masks[result["memo"].split()[0]]) == ("더조은", "조현병")
    assert not leaks([hub.model.requests, hub.stored()], CONDITION, "조현병", "더조은")


async def test_a_field_with_no_grant_refuses_them_and_says_how_to_go_on(hub):
    send = call(SEND, to=token("PHONE"), text=token("HEALTH"))
    await hub.chat(f"{TYPED_PHONE} 에 {CONDITION} 청구 접수됐다고 보내줘", send, say("네"))
    error = json.loads(newest(hub.model.requests[-1], "tool"))["error"]
    assert (error["code"], hub.pod.ran) == ("TOKEN_WRONG_KIND", [])
    assert "a wording that names none" in error["message"]


async def test_an_approver_sees_a_mask_until_they_reveal_it(start_hub):
    config = hub_config().model_dump(mode="json", by_alias=True, exclude_unset=True)
    for principal in config["principals"]:
        principal["mayReveal"] = ["HEALTH"]
    hub = await with_health_tools(await start_hub(hub_config(principals=config["principals"])))
    asked = await hub.call(NOTE, {"text": f"{CONDITION} 서류 보완"}, who="agent")
    path = f"/api/approvals/{asked['approvalId']}"
    shown = (await hub.request("approver", "GET", path)).json()
    [(held, mask)] = shown["masks"].items()
    assert (mask, leaks([asked, shown], CONDITION)) == ("****", [])
    wanted = {"token": held, "approvalId": asked["approvalId"], "reason": "서류 대조"}
    revealed = await hub.post("approver", "/api/reveal", **wanted)
    assert revealed.json()["value"] == CONDITION
    await hub.decide(asked["approvalId"], who="approver")
    assert hub.pod.ran == [{"text": f"{CONDITION} 서류 보완"}]
    assert not leaks(hub.stored(), CONDITION)


async def test_a_code_of_the_insurers_own_still_reaches_its_field(hub):
    code = {"type": "string", "pattern": "^[A-Z][0-9]{2}$"}
    hub.pod.serve(manifest(SEARCH, record(["code"], code=code)))
    await hub.publish()
    await hub.chat("D12 코드 뜻이 뭐예요", call(SEARCH, code=token("HEALTH")), say("네"))
    assert hub.pod.ran == [{"code": "D12"}]


async def test_an_in_house_model_reads_them_and_nobody_else_does(start_hub):
    hub = await with_health_tools(await start_hub(**IN_HOUSE))
    first = await hub.chat(
        f"{TYPED_RRN} 고객 {CLINIC}에서 {CONDITION} 수술",
        call(SEARCH, condition=CONDITION, part="골절"),
        say(f"더조은 진료는 {CONDITION} 수술과 무관합니다. Thyroid cancer is covered."),
        who="agent",
    )
    assert hub.pod.ran == [{"condition": CONDITION, "part": "골절"}]
    thinking = chunk(reasoning_content="So it is thyroid carcinoma.")
    second = await hub.chat(
        "고마워요",
        raw(thinking, chunk("stop", content="네")),
        who="agent",
        conversationId=first.conversation,
    )
    read = hub.model.requests[-1]
    words = (f"{CONDITION} 수술", CLINIC, "조현병", "더조은", "Thyroid cancer")
    assert leaks(read, *words, TYPED_RRN) == list(words)
    assert not leaks([first, second, hub.stored()], CONDITION, *words, "carcinoma")
    record_of_it = (await hub.audit("model.request"))[0]
    typed = re.findall(token_pattern("HEALTH", "HOSPITAL"), first.one("start")["maskedMessage"])
    assert len(typed) == 2
    assert set(typed) <= set(record_of_it["tokens"])


@pytest.mark.parametrize("note", [f"{CONDITION} 환자", "thyroid cancer patient"])
async def test_an_in_house_model_cannot_pass_them_to_a_tool_with_no_grant(start_hub, note):
    hub = await start_hub(model_may_read="health")
    find = call(FIND, rrn=token("RRN"), note=note)
    turn = await hub.chat(f"{TYPED_RRN} {TOLD}", find, say("네"))
    assert (turn.one("tool_result")["error"]["code"], hub.pod.ran) == ("FIELD_NOT_GRANTED", [])
    assert leaks(hub.model.requests[0], CONDITION, CLINIC) == [CONDITION]


@pytest.mark.parametrize("kinds", ["RRN", "HEALTH,PERSON", "true"])
def test_no_other_kind_can_be_opened_to_the_model(monkeypatch, kinds):
    monkeypatch.setenv("AXHUB_MODEL_MAY_READ", kinds)
    with pytest.raises(StartupError, match="AXHUB_MODEL_MAY_READ: takes only HEALTH and HOSPITAL"):
        from_environment(Settings)


def test_the_doctor_says_what_the_model_reads_and_warns_if_it_is_not_in_house():
    outside = {"model": "openai/made-up", "model_may_read": "HEALTH"}
    in_house = _check_readable(Settings(**outside, model_base_url="http://127.0.0.1:1/v1"))
    said = "The model reads HEALTH values whole (AXHUB_MODEL_MAY_READ)"
    assert in_house == ok(said)
    assert _check_readable(Settings(**outside)) == warn(
        f"{said}, and it is an outside provider's. Unset that, or use an in-house model."
    )
