"""The planner with the bundled tools' own manifests."""

import datetime

import pytest

from gateway.registry.schemas import for_a_customer, plain_schema, tokenised_input
from orchestrator.model.interface import OfferedTool
from orchestrator.planner.choice import Tool, choose
from orchestrator.planner.message import Said
from tests.orchestrator.planner.test_planner import ACCOUNT, ANN, BOB, BORN, NAME, PHONE, Chat
from tool_pods.bundled import BUNDLED
from tool_pods.sdk import load_pod

MANIFESTS = [tool for pod in BUNDLED for tool in load_pod(pod).manifest().tools if tool.visible]
CLAIMS, DETAIL = "payment_claim_case_search", "payment_claim_detail_search"
PROFILE, IDENTITY = "customer_info_profile_search", "customer_info_identity_search"
CONTRACTS, SMS = "customer_contract_policy_search", "notification_message_sms_send"
PAYOUT = "payment_payout_account_update"
PAID, DENIED, OTHER_PHONE = "CLM2026010100001", "CLM2026052000003", "PHONE_gggggggg"


def offered(manifest, to_a_customer=False):
    schema = plain_schema(tokenised_input(manifest.input_schema))
    if to_a_customer and "rrn" in schema.get("required", ()):
        schema = for_a_customer(schema, "rrn")
    words = manifest.alias, manifest.title, manifest.description, manifest.examples
    return OfferedTool(*words, schema, plain_schema(manifest.output_schema))


TOOLS = [offered(manifest) for manifest in MANIFESTS]


def without(*aliases):
    return [tool for tool in TOOLS if tool.alias not in aliases]


def calls(chat):
    return [(call.alias, call.arguments) for call in chat.messages[-1].calls]


async def looking_at_ann(tools=TOOLS):
    chat = Chat(tools)
    await chat.say(f"{ANN} 고객 정보 조회해줘")
    await chat.returns({"name": NAME, "phone": PHONE}, whose=ANN, name=NAME)
    return chat


def test_every_title_and_example_is_certain_of_its_tool():
    tools = [Tool(tool, datetime.date(2026, 12, 31)) for tool in TOOLS]
    for tool in tools:
        for phrase in tool.examples:
            meant, is_certain = choose([one.read(Said(phrase, [], phrase)) for one in tools])
            assert ([reading.tool for reading in meant], is_certain) == ([tool], True), phrase


@pytest.mark.parametrize("gone", TOOLS, ids=lambda tool: tool.alias)
async def test_no_other_tool_runs_in_the_place_of_one_that_is_gone(gone):
    for phrase in (gone.title, *gone.examples):
        chat = Chat(without(gone.alias))
        await chat.say(ANN)
        ran = [alias for alias, _ in await chat.call_for(phrase)]
        # The profile has examples of its own that ask for the age.
        assert ran in ([], [PROFILE]) if "age_calc" in gone.alias else not ran, phrase


@pytest.mark.parametrize(
    ("gone", "text"), [(CONTRACTS, f"{ANN} 납입 내역"), (PROFILE, f'{ANN} "안내" 문자 보내줘')]
)
async def test_nor_does_one_stand_in_for_a_look_up(gone, text):
    assert await Chat(without(gone)).call_for(text) == []


async def test_one_of_the_values_that_an_example_asks_for_may_be_asked_for_alone():
    chat = await looking_at_ann()
    assert await chat.call_for("이 고객 이름 알려줘") == [(PROFILE, {"rrn": ANN})]


async def test_a_request_that_is_half_understood_runs_after_a_yes():
    for answer, expected in (("네", [(CLAIMS, {"rrn": ANN})]), ("아니요", []), (BOB, [])):
        chat = await looking_at_ann()
        asked = await chat.say("재작년 청구 내역")
        assert (asked.calls, "보험금 청구 조회" in asked.text, ANN in asked.text) == (
            (),
            True,
            True,
        )
        assert await chat.call_for(answer) == expected


async def test_a_text_goes_to_the_owner_of_the_claim_that_was_just_opened():
    chat = await looking_at_ann()
    await chat.say(f"{DENIED} 상세")
    assert f"고객: {BOB}" in await chat.returns({"claimNo": DENIED}, whose=BOB)
    assert await chat.call_for('이 고객에게 "안내" 문자 보내줘') == [(PROFILE, {"rrn": BOB})]
    await chat.returns({"phone": OTHER_PHONE}, whose=BOB)
    assert calls(chat) == [(SMS, {"to": OTHER_PHONE, "text": "안내"})]


@pytest.mark.parametrize(
    "turning",
    [
        OTHER_PHONE,
        "PERSON_gggggggg 고객",
        "850721-13456",
        "다음 고객입니다",
        "배우자는요",
        "가" * 5000,
    ],
    ids=range(6),
)
async def test_an_unknown_customer_is_not_the_last_one_then_or_later(turning):
    chat = await looking_at_ann()
    assert await chat.call_for(f"{turning} 청구 내역 보여줘") == []
    chat = await looking_at_ann()
    await chat.say(f"{turning} 잠깐만요")
    assert await chat.call_for("청구 내역 보여줘") == []


@pytest.mark.parametrize(
    ("statuses", "opened"), [(("심사 중", "부지급"), [DENIED]), (("접수", "접수"), [])]
)
async def test_the_last_typed_claim_is_not_the_answer_to_the_next_question(statuses, opened):
    chat = Chat(TOOLS)
    await chat.say(f"{PAID} 상세")
    await chat.returns({"claimNo": PAID}, whose=ANN)
    assert await chat.call_for("부지급된 청구 사유") == [(CLAIMS, {"rrn": ANN})]
    rows = [{"claimNo": n, "statusLabel": s} for n, s in zip((PAID, DENIED), statuses, strict=True)]
    await chat.returns({"claims": rows}, whose=ANN)
    assert calls(chat) == [(DETAIL, {"claimNo": number}) for number in opened]


async def test_a_record_that_is_pointed_at_or_was_just_made_is_used():
    chat = Chat(TOOLS)
    await chat.say(f"{PAID} 상세")
    await chat.returns({"claimNo": PAID, "contractNo": "700000010002"}, whose=ANN)
    assert (await chat.call_for("그 계약 납입 내역"))[0][1] == {"contractNo": "700000010002"}
    await chat.say(f'{PHONE} "안내" 문자 보내줘')
    await chat.returns({"messageId": "SMS00000001"})
    assert (await chat.call_for("문자 도착했는지 확인해줘"))[0][1] == {"messageId": "SMS00000001"}


@pytest.mark.parametrize(
    ("typed", "look_up"),
    [
        (ANN, None),
        (f"{NAME} {BORN}", (IDENTITY, {"name": NAME, "birthDate": BORN})),
        (PAID, (DETAIL, {"claimNo": PAID})),
    ],
)
async def test_typing_again_what_was_first_typed_goes_on_after_expiry(typed, look_up):
    chat = Chat(TOOLS)
    await chat.say(f"{typed} 청구 상세" if typed == PAID else f"{typed} 고객 정보")
    await chat.returns({"name": NAME}, whose=ANN, name=NAME)
    assert await chat.call_for("계약 보여줘") == [(CONTRACTS, {"rrn": ANN})]
    assert "다시 입력" in await chat.returns(error="TOKEN_EXPIRED")
    await chat.say(typed)
    if look_up:
        assert calls(chat) == [look_up]
        await chat.returns({"name": NAME}, whose=ANN, name=NAME)
    assert calls(chat) == [(CONTRACTS, {"rrn": ANN})]


async def test_a_change_that_waits_for_a_retyped_value_is_not_made_for_another_customer():
    for typed, expected in ((ANN, [(PAYOUT, {"rrn": ANN, "account": ACCOUNT})]), (BOB, [])):
        chat = await looking_at_ann()
        await chat.say(f"계좌를 {ACCOUNT}로 바꿔줘")
        await chat.returns(error="TOKEN_EXPIRED")
        assert await chat.call_for(typed) == expected


async def test_a_contract_number_that_was_taken_for_a_phone_is_no_dead_end():
    chat = Chat(TOOLS)
    assert await chat.call_for(f"{PHONE} 납입 내역") == []
    assert (await chat.call_for(f"계약번호 {PHONE}"))[0][1] == {"contractNo": PHONE}


async def test_a_namesakes_phone_number_is_not_taken_for_the_new_one():
    chat = Chat(TOOLS)
    await chat.say("연락처 변경해줘")
    assert await chat.call_for(f"{NAME} {BORN} {PHONE}") == []
    assert (await chat.call_for(OTHER_PHONE))[0][1]["phone"] == PHONE
    await chat.returns({"customer": {"rrn": BOB}}, whose=BOB)
    assert calls(chat)[0][1] == {"rrn": BOB, "phone": OTHER_PHONE}


async def test_a_customer_is_themselves_unless_they_name_somebody():
    chat = Chat([offered(manifest, to_a_customer=True) for manifest in MANIFESTS])
    for other in (f"{NAME} 계약 보여줘", f"{OTHER_PHONE} 계약", "남편 계약 보여줘"):
        assert await chat.call_for(other) == []
        assert await chat.call_for("내 계약 보여줘") == [(CONTRACTS, {})]
        await chat.returns({"contracts": []}, whose=ANN)
    assert await chat.call_for(f"{BOB} 계약") == [(CONTRACTS, {"rrn": BOB})]
