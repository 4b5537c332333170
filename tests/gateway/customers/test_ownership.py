"""The rules on record numbers and mixed customers, against a pod that a test can bend."""

import json
from hashlib import sha256

import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st

from gateway.customers.record_numbers import RecordNumbers
from gateway.policy.approval import Approval
from gateway.tables import approvals
from hub_core.masked import read_back
from hub_core.tokens import TokenGrammar
from pii_gateway.masking.documents import Field
from pii_gateway.vault.keys import CustomerReferences
from tests.support.hub import KEYS
from tests.support.lab_pod import FIND, NAME, PHONE, RRN, SEND, SMS, manifest, marked, record
from tests.support.scripted_model import call, calls, token
from tests.support.streams import leaks

OTHER_NAME, OTHER_RRN, OTHER_PHONE = "갈태오", "7203041234567", "01062843917"
REFERENCES = CustomerReferences(KEYS.reference_key)
ONE, OTHER = REFERENCES.of(RRN), REFERENCES.of(OTHER_RRN)
LIST, OPEN, MOVE = "lab.people.claims.list", "lab.people.claim.open", "lab.people.claim.move"
SEARCH = "lab.people.name.find"
CLAIM_NO = {"type": "string", "pattern": "^CLM[0-9]{13}$", "x-record": "claim"}
CLAIM, MENTIONED = "CLM2026030400017", "CLM2026030400018"


@pytest.fixture
async def hub(start_hub):
    hub = await start_hub(publish=False)
    people = {RRN: (NAME, PHONE), OTHER_RRN: (OTHER_NAME, OTHER_PHONE)}

    def find(arguments):
        name, phone = people[rrn := arguments["rrn"]]
        result = {"name": name, "phone": phone, "memo": f"지인 {OTHER_PHONE}"}
        return {"result": result, "customers": [{"rrn": rrn, "name": name}]}

    hub.pod.handlers[FIND] = find
    claims = record(claims={"type": "array", "items": CLAIM_NO}, memo={"type": "string"})
    listed = {"result": {"claims": [CLAIM], "memo": f"{MENTIONED} 참고"}, "subjects": [RRN]}
    hub.pod.serve(manifest(LIST, record(["rrn"], rrn=marked("RRN")), claims), lambda _: listed)
    hub.pod.serve(manifest(OPEN, record(claimNo=CLAIM_NO)))
    hub.pod.serve(manifest(MOVE, record(claimNo=CLAIM_NO, rrn=marked("RRN"))))
    await hub.publish()
    return hub


async def look_at(hub, *rrns, who="ann"):
    conversation, results = None, []
    for rrn in rrns:
        reply = await hub.call(FIND, {"rrn": rrn}, who=who, conversationId=conversation)
        conversation = reply["conversationId"]
        results.append(reply["result"])
    return conversation, *results


async def filed_under(hub, subject, action):
    wanted = {"subject": subject, "action": action}
    return (await hub.post("reviewer", "/api/audit/search", filter=wanted)).json()["records"][::-1]


def was_typed(number, text):
    numbers = RecordNumbers(REFERENCES, TokenGrammar(()))
    [found] = numbers.find({"no": number}, Field.of(record(no=CLAIM_NO)), {})
    return numbers.was_typed(found, [text], {})


@given(st.lists(st.sampled_from(["", "", "", " ", "-", "\u200b"]), min_size=16, max_size=16))
def test_a_record_number_counts_as_typed_with_any_separators(gaps):
    typed = "".join(char + gap for char, gap in zip(CLAIM.lower(), gaps, strict=True))
    assert was_typed(CLAIM, f"청구{typed}건 보여줘")


@pytest.mark.parametrize(
    ("text", "counts"),
    [
        ("ＣＬＭ２０２６０３０４０００１７", True),
        ("청구번호 2026030400017이요", True),
        (f"{MENTIONED}, {CLAIM}", True),
        (f"{MENTIONED}-{CLAIM}", True),
        ("CLM\u20132026\u20130304\u201300017", True),
        ("2026.03.04 00017", False),
        (f"{CLAIM}9", False),
        (f"{CLAIM}-2", False),
        ("12026030400017", False),
        ("CNT2026030400017", False),
        (CLAIM[:-1], False),
    ],
)
def test_only_the_whole_number_counts_as_typed(text, counts):
    assert was_typed(CLAIM, text) is counts


async def test_only_a_declared_field_of_this_conversation_gives_a_record_number(hub, redis):
    steps = (call(OPEN, claimNo=number) for number in (CLAIM, MENTIONED))
    turn = await hub.chat(f"{RRN} 청구", call(LIST, rrn=token("RRN")), *steps)
    assert [r["decision"] for r in turn.all("tool_result")] == ["ALLOW", "ALLOW", "BLOCK"]

    elsewhere = await hub.chat("청구 상세", call(OPEN, claimNo=CLAIM))
    assert "lab_people_claims_list" in elsewhere.one("tool_result")["error"]["message"]

    await redis.flushall()
    await hub.pod.register()
    later = await hub.chat("그 청구", call(OPEN, claimNo=CLAIM), conversationId=turn.conversation)
    assert later.one("tool_result")["decision"] == "ALLOW"
    assert [one["claimNo"] for one in hub.pod.ran[1:]] == [CLAIM, CLAIM]


async def test_a_number_in_the_callers_own_system_prompt_was_typed_by_the_caller(hub):
    hub.model.play(call(OPEN, claimNo=CLAIM))
    messages = [{"role": "system", "content": f"Claim {CLAIM}."}, {"role": "user", "content": "Go"}]
    await hub.post("agent", "/v1/chat/completions", model="axhub", messages=messages)
    assert hub.pod.ran == [{"claimNo": CLAIM}]


@pytest.mark.parametrize(("who", "decider"), [("ann", "requester"), ("agent", "approver")])
async def test_a_write_that_policy_allows_waits_if_it_may_be_for_the_wrong_customer(
    hub, who, decider
):
    conversation, first, second = await look_at(hub, RRN, OTHER_RRN, who=who)

    async def send(**arguments):
        return await hub.call(SEND, arguments, who=who, conversationId=conversation)

    assert (await send(to=second["phone"], text=second["name"]))["decision"] == "ALLOW"
    ran = len(hub.pod.ran)
    for arguments, warning, count in [
        ({"to": first["phone"]}, "ANOTHER_CUSTOMER", 1),
        ({"to": PHONE, "text": "typed again"}, "ANOTHER_CUSTOMER", 1),
        ({"to": second["phone"], "text": f"{first['name']} 님"}, "TWO_CUSTOMERS", 2),
    ]:
        path = f"/api/approvals/{(await send(**arguments))['approvalId']}"
        card = (await hub.request(who, "GET", path)).json()
        assert (card["warning"], card["decider"], len(card["customers"])) == (
            warning,
            decider,
            count,
        )
        assert all(bool(one["tag"]) is (who == "ann") for one in card["customers"])
    assert len(hub.pod.ran) == ran
    approved = await hub.decide(card["approvalId"], who="ann" if who == "ann" else "approver")
    assert approved.json()["status"] == "approved"
    assert hub.pod.ran[-1] == {"to": OTHER_PHONE, "text": f"{NAME} 님"}


async def test_a_read_that_mixes_two_customers_waits_too(hub):
    listed = await hub.call(LIST, {"rrn": RRN})
    same = {"conversationId": listed["conversationId"]}
    assert (await hub.call(MOVE, {"claimNo": CLAIM, "rrn": RRN}, **same))["decision"] == "ALLOW"
    mixed = await hub.call(MOVE, {"claimNo": CLAIM, "rrn": OTHER_RRN}, **same)
    assert (mixed["decision"], mixed["warning"]) == ("REVIEW", "TWO_CUSTOMERS")


async def test_customers_who_are_read_in_one_step_are_both_current(hub):
    both = calls((FIND, {"rrn": token("RRN")}), (FIND, {"rrn": token("RRN", nth=1)}))
    turn = await hub.chat(f"{RRN}, {OTHER_RRN} 비교", both)
    stored = await hub.request("ann", "GET", f"/api/conversations/{turn.conversation}")
    tags = {one["tag"] for one in turn.one("customers")["customers"]}
    assert tags == {one["tag"] for one in stored.json()["customers"]} == {ONE[:6], OTHER[:6]}


async def test_a_write_is_checked_against_the_look_up_before_it_in_the_same_step(hub):
    first = await hub.chat(f"{RRN} 조회", call(FIND, rrn=token("RRN")))
    phone = first.one("tool_result")["result"]["phone"]
    step = calls((FIND, {"rrn": token("RRN")}), (SEND, {"to": phone}))
    turn = await hub.chat(f"{OTHER_RRN} 조회", step, conversationId=first.conversation)
    assert turn.one("approval_required")["warning"] == "ANOTHER_CUSTOMER"


async def test_a_request_that_turns_out_to_mix_customers_does_not_run_unwarned(hub):
    conversation, first = await look_at(hub, RRN)
    arguments = {"to": OTHER_PHONE, "text": f"{first['name']} 님"}
    asked = await hub.call(SMS, arguments, conversationId=conversation)
    assert "warning" not in asked
    await hub.call(FIND, {"rrn": OTHER_RRN}, conversationId=conversation)
    refused = await hub.decide(asked["approvalId"])
    assert (refused.status_code, refused.json()["error"]["code"]) == (409, "CUSTOMERS_MIXED")
    again = await hub.call(SMS, arguments, conversationId=conversation)
    assert again["warning"] == "TWO_CUSTOMERS"
    assert (await hub.decide(again["approvalId"])).json()["status"] == "approved"


async def test_a_number_in_a_memo_is_not_claimed_to_be_that_customers(hub):
    conversation, _ = await look_at(hub, RRN)
    asked = await hub.call(SMS, {"to": OTHER_PHONE}, conversationId=conversation)
    assert "customers" not in asked


async def test_a_reveal_is_nobodys_until_its_owner_is_known(start_hub, database_url):
    hub = await start_hub(database_url=database_url)
    hub.pod.handlers[FIND] = lambda arguments: {
        "result": {"name": NAME, "phone": PHONE if arguments["rrn"] == RRN else OTHER_PHONE},
        "subjects": [arguments["rrn"]],
    }
    conversation, _ = await look_at(hub, OTHER_RRN)
    same = {"conversationId": conversation}
    phone = (await hub.post("ann", "/api/pii/tokenize", text=PHONE, **same)).json()["text"]
    await hub.post("ann", "/api/reveal", token=phone, **same)
    [reveal] = await hub.audit("value.revealed")
    assert reveal["items"]
    assert not reveal.keys() & {"subjects", "linkedSubjects"}

    await hub.call(FIND, {"rrn": RRN}, **same)
    assert await filed_under(hub, ONE, "value.revealed") == [reveal | {"linkedSubjects": [ONE]}]
    assert await filed_under(hub, ONE, "values.tokenised")
    assert not await filed_under(hub, OTHER, "value.revealed")
    assert not leaks(hub.stored(), RRN, PHONE, NAME)


async def test_each_row_of_a_list_is_its_own_customers(hub):
    row = record(rrn=marked("RRN"), phone=marked("PHONE"))
    schema = record(rows={"type": "array", "items": row}, desk=marked("PHONE"))
    rows = [{"rrn": RRN, "phone": PHONE}, {"rrn": OTHER_RRN, "phone": OTHER_PHONE}]
    reply = {"result": {"rows": rows, "desk": "0234567890"}, "subjects": [RRN, OTHER_RRN]}
    hub.pod.serve(manifest(LIST, record(), schema, version="2"), lambda _: reply)
    await hub.publish()
    listed = await hub.call(LIST)
    whose = []
    for phone in (*(one["phone"] for one in listed["result"]["rows"]), listed["result"]["desk"]):
        asked = await hub.call(SMS, {"to": phone}, conversationId=listed["conversationId"])
        whose.append([one["tag"] for one in asked.get("customers", ())])
    assert whose == [[ONE[:6]], [OTHER[:6]], []]


async def test_a_failed_attempt_by_record_number_is_filed_under_its_owner(hub):
    hub.pod.answer(OPEN, {"error": {"code": "LEGACY_TIMEOUT", "message": "No answer."}})
    await hub.call(OPEN, {"claimNo": CLAIM}, who="bob")
    assert not await filed_under(hub, ONE, "tool.result")
    await hub.call(LIST, {"rrn": RRN})
    found = await filed_under(hub, ONE, "tool.result")
    assert [(r["principal"], r.get("code")) for r in found] == [
        ("bob", "LEGACY_TIMEOUT"),
        ("ann", None),
    ]


async def test_the_identity_tool_cannot_make_a_customer_someone_else(start_hub):
    hub = await start_hub(identity_tool="lab.people.self.find", publish=False)
    hub.pod.serve(manifest("lab.people.self.find", categoryKey="hr"))
    await hub.publish()
    for subjects in ([], [OTHER_RRN]):
        hub.pod.answer("lab.people.self.find", {"result": {}, "subjects": subjects})
        refused = await hub.call(FIND, who="customer")
        assert (refused["decision"], refused["error"]["code"]) == ("BLOCK", "IDENTITY_UNAVAILABLE")
    hub.pod.answer("lab.people.self.find", {"result": {}, "subjects": [RRN]})
    assert (await hub.call(FIND, who="customer"))["decision"] == "ALLOW"
    assert [one for one in hub.pod.ran if one] == [{"rrn": RRN}]


async def test_a_description_gives_only_the_arguments_fields_and_no_usable_value(hub):
    async def describe(check):
        current = {"to": OTHER_PHONE, "salary": "secret-looking text"}
        return {"accepted": {"current": current}, "customers": [{"rrn": RRN, "name": NAME}]}

    hub.pod.checker = describe
    await hub.pod.register()
    asked = await hub.call(SMS, {"to": PHONE})
    card = (await hub.request("ann", "GET", f"/api/approvals/{asked['approvalId']}")).json()
    assert {k: card["masks"][v] for k, v in card["before"].items()} == {"to": "010-****-3917"}
    reused = await hub.call(SEND, card["before"], conversationId=asked["conversationId"])
    assert reused["error"]["code"] == "TOKEN_UNTRUSTED_ORIGIN"
    assert not leaks(hub.stored(), OTHER_PHONE, RRN, NAME, "secret-looking")


async def test_asking_again_does_not_join_an_approval_that_lacks_the_warning(hub):
    arguments = {"to": OTHER_PHONE, "text": f"{NAME} 고객님"}
    unwarned = await hub.call(SMS, arguments)
    conversation, *_ = await look_at(hub, RRN, OTHER_RRN)
    warned = await hub.call(SMS, arguments, conversationId=conversation)
    assert (await hub.decide(unwarned["approvalId"])).status_code == 409
    assert (await hub.decide(warned["approvalId"])).json()["warning"] == "TWO_CUSTOMERS"


async def test_a_client_that_shows_only_text_is_told_whose_request_it_is(hub):
    hub.model.play(
        call(FIND, rrn=token("RRN")),
        call(FIND, rrn=token("RRN", nth=1)),
        call(SMS, to=token("PHONE")),
    )
    messages = [{"id": "m", "role": "user", "content": f"{RRN}, {OTHER_RRN}, {PHONE} 문자"}]
    run = await hub.post("ann", "/api/ag-ui", threadId="t", runId="r", messages=messages)
    finished = json.loads(run.text.rpartition("data: ")[2])
    assert finished["outcome"]["interrupts"][0]["message"].splitlines()[1:] == [
        f"고객 Customer: 육*담 850712-2****** #{ONE[:6]}",
        "주의: 마지막으로 조회한 고객이 아닙니다. It is not for the customer last looked at.",
    ]


async def test_a_repeat_under_an_idempotency_key_still_says_whose_result_it_is(hub):
    conversation, _ = await look_at(hub, OTHER_RRN)
    body = {"name": FIND, "arguments": {"rrn": RRN}, "conversationId": conversation}
    options = {"json": body, "headers": {"Idempotency-Key": "k"}}
    first, again = [
        (await hub.request("ann", "POST", "/mcp/api/v1/tools/call", **options)).json() for _ in "12"
    ]
    assert first == again
    assert (first["customers"][0]["tag"], first["warning"]) == (ONE[:6], "ANOTHER_CUSTOMER")


def test_a_number_without_a_prefix_may_follow_letters():
    assert was_typed("700000010001", "증권 No700000010001")


async def serve_search(hub, reply):
    hub.pod.serve(manifest(SEARCH, record(name=marked("PERSON"))), lambda _: reply)
    await hub.publish()


async def test_an_ambiguous_search_is_about_nobody(hub):
    await serve_search(hub, {"result": {"status": "AMBIGUOUS"}})
    conversation, *_ = await look_at(hub, RRN, OTHER_RRN)
    searched = await hub.call(SEARCH, {"name": NAME}, conversationId=conversation)
    assert not searched.keys() & {"customers", "warning"}


async def test_a_namesakes_result_is_not_filed_under_whoever_gave_the_name(hub):
    await serve_search(hub, {"result": {}, "customers": [{"rrn": OTHER_RRN, "name": NAME}]})
    conversation, first = await look_at(hub, RRN)
    await hub.call(SEARCH, {"name": first["name"]}, conversationId=conversation)
    assert [r["tool"] for r in await filed_under(hub, ONE, "tool.result")] == [FIND]
    assert [r["tool"] for r in await filed_under(hub, ONE, "values.restored")] == [FIND, SEARCH]


async def test_a_name_in_the_text_does_not_say_whose_number_it_is(hub):
    hub.pod.answer(SMS, {"result": {}, "subjects": [OTHER_RRN]})
    conversation, first = await look_at(hub, RRN)
    arguments = {"to": "01055512345", "text": f"{first['name']} 님"}
    asked = await hub.call(SMS, arguments, conversationId=conversation)
    assert "customers" not in asked
    sent = (await hub.decide(asked["approvalId"])).json()
    assert [one["tag"] for one in sent["customers"]] == [OTHER[:6]]


async def test_a_confirmed_mix_does_not_give_one_customers_claim_to_the_other(hub):
    hub.pod.answer(MOVE, {"result": {}, "subjects": [OTHER_RRN]})
    same = {"conversationId": (await hub.call(LIST, {"rrn": RRN}))["conversationId"]}
    mixed = await hub.call(MOVE, {"claimNo": CLAIM, "rrn": OTHER_RRN}, **same)
    await hub.decide(mixed["approvalId"])
    await hub.chat("상세", call(OPEN, claimNo=CLAIM), who="bob")
    for subject, is_theirs in ((ONE, True), (OTHER, False)):
        found = await filed_under(hub, subject, "tool.decision")
        assert any(record["principal"] == "bob" for record in found) is is_theirs


async def test_a_check_tells_a_customer_nothing_of_a_record_that_is_not_theirs(hub):
    inputs = record(claimNo=CLAIM_NO, amount={"type": "integer"})
    hub.pod.serve(manifest(SMS, inputs, hints={}, permissions=["sms:send"], version="2"))
    answers = [
        {"accepted": {}, "subjects": [OTHER_RRN]},
        {"accepted": {"current": {"amount": 7350000}}},
        {"error": {"code": "CLAIM_NOT_FOUND", "message": "No such claim."}},
    ]

    async def check(_):
        return answers.pop(0)

    hub.pod.checker = check
    await hub.publish()
    told = [await hub.call(SMS, {"claimNo": CLAIM, "amount": 1}, who="customer") for _ in "123"]
    assert len({json.dumps(one | {"conversationId": ""}) for one in told}) == 1
    assert told[0]["error"]["code"] == "NOT_OWN_RECORD"
    assert len(await filed_under(hub, OTHER, "tool.decision")) == 1


async def test_an_approval_without_a_description_keeps_the_terms_of_release_0_1_0(hub):
    asked = await hub.call(SMS, {"to": PHONE})
    with hub.database.engine.connect() as db:
        approval = read_back(Approval, db.scalar(sa.select(approvals.c.body)))
    terms = {"id", "conversation_id", "requester", "name", "manifest_hash", "arguments", "decider"}
    assert approval.id == asked["approvalId"]
    assert approval.terms == sha256(approval.model_dump_json(include=terms).encode()).hexdigest()
