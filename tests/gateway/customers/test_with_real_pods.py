"""Whose data it is, with the bundled pods and the MCI mock. Every person here is made up."""

import json
import random
from collections import Counter
from dataclasses import dataclass
from importlib.resources import files

import pytest

from tests.support.scripted_model import call, newest, token
from tests.support.streams import Events, leaks
from tests.support.system import System, model_settings

PROFILE, IDENTITY = "customer.info.profile.search", "customer.info.identity.search"
CONTRACTS, SELF = "customer.contract.policy.search", "customer.info.self.search"
CLAIMS, DETAIL = "payment.claim.case.search", "payment.claim.detail.search"
SMS, PAYOUT = "notification.message.sms.send", "payment.payout.account.update"
CONTACT = "customer.contact.details.update"
INTERFACES = {
    "CUS00000001": PROFILE,
    "CUS00000002": IDENTITY,
    "CNT00000001": CONTRACTS,
    "CLM00000001": CLAIMS,
    "CLM00000002": DETAIL,
    "SMS00000001": SMS,
    "PAY00000002": PAYOUT,
}


@dataclass(frozen=True)
class Person:
    name: str
    rrn: str
    phone: str
    claim: str = ""

    @property
    def born(self):
        return f"19{self.rrn[:6]}"

    @property
    def typed_rrn(self):
        return f"{self.rrn[:6]}-{self.rrn[6:]}"


SEOYEON = Person("김서연", "9003152234567", "01023456789", "CLM2026010100001")
DOYUN = Person("이도윤", "8507211345678", "01034567890", "CLM2026052000003")
OLDER_SEOYEON = Person("김서연", "7812022567890", "01067890123")
MINJUNS = (
    Person("최민준", "8805091678901", "01078901234"),
    Person("최민준", "8805091789012", "01089012345"),
)
# Only the random work touches these. Three share a name, and two of those a birth date as well.
CROWD = [
    Person(name, f"{born}1{n}2345{n}", f"0105550{n}{n}7{n}", f"CLM20260707000{n}{n}")
    for n, (name, born) in enumerate(
        [("박지훈", "760412")] * 2
        + [("박지훈", "810930"), ("정하준", "760412"), ("한상우", "690123")]
    )
]


@pytest.fixture(scope="module")
def desk(tmp_path_factory, model):
    folder = tmp_path_factory.mktemp("customers")
    data = json.loads((files("tool_pods.mci_mock") / "customers.json").read_bytes())
    data["customers"] += [
        {"name": one.name, "rrn": one.rrn, "phone": one.phone, "claims": [{"claimNo": one.claim}]}
        for one in CROWD
    ]
    (folder / "mci.json").write_text(json.dumps(data))
    settings = model_settings(model) | {"AXHUB_LOG_LEVEL": "INFO"}
    with System(folder, "--mci-data", folder / "mci.json", **settings) as system:
        yield Desk(system, model)


class Desk:
    def __init__(self, system, model):
        self.system, self.model = system, model

    def post(self, who, path, **body):
        response = self.system.request(who, "POST", path, json=body)
        assert response.status_code == 200, response.text
        return response.json()

    def get(self, who, path):
        return self.system.request(who, "GET", path).json()

    def chat(self, message, *steps, who="counselor", after=None):
        self.model.play(*steps)
        going_on = {"conversationId": after.conversation} if after else {}
        return self.system.chat(who, message, **going_on)

    def call(self, name, arguments, who="counselor", conversation=None):
        path = "/mcp/api/v1/tools/call"
        return self.post(who, path, name=name, arguments=arguments, conversationId=conversation)

    def report(self, person):
        wanted = {"customer": person.rrn}
        return self.post("reviewer", "/api/audit/search", filter=wanted, overview=True, limit=1000)

    def trail(self, person, trace_id):
        records = self.report(person)["records"]
        return [record for record in reversed(records) if record["traceId"] == trace_id]

    def sent(self, value):
        return sum(value in json.dumps(one) for one in self.system.mci_requests())


def about(key):
    """An argument for `call`: a token of the customer whom the newest result is about."""

    def pick(request):
        [customer] = json.loads(newest(request, "tool"))["_customers"]
        return customer[key]

    return pick


def masks_of(turn):
    return {token: mask for some in turn.all("masks") for token, mask in some.items()}


def test_a_claim_number_that_nobody_gave_is_blocked_and_filed_under_its_owner(desk):
    before = desk.sent(DOYUN.claim)
    turn = desk.chat(f"{SEOYEON.typed_rrn} 청구 상세", call(DETAIL, claimNo=DOYUN.claim))
    error = turn.one("tool_result")["error"]
    assert error["code"] == "RECORD_NOT_FROM_USER"
    assert "payment_claim_case_search" in error["message"]
    assert desk.sent(DOYUN.claim) == before

    desk.call(CLAIMS, {"rrn": DOYUN.rrn}, who="counselor2")
    [attempt] = desk.trail(DOYUN, turn.one("start")["traceId"])
    assert (attempt["principal"], attempt["decision"]) == ("counselor", "BLOCK")


def test_namesakes_are_told_apart_and_each_has_only_their_own_records(desk):
    find = call(IDENTITY, name=token("PERSON"), birthDate=token("BIRTHDATE"), phone=token("PHONE"))
    turns = []
    for one in MINJUNS:
        message = f"최민준 고객 생년월일 1988-05-09, {one.phone} 계약 조회"
        steps = find, call(CONTRACTS, rrn=about("rrn"))
        turns.append(desk.chat(message, *steps, after=turns[0] if turns else None))
    [first], [second] = (turn.all("tool_result")[1]["customers"] for turn in turns)
    assert first["name"] == second["name"]
    assert first["tag"] != second["tag"]
    assert masks_of(turns[1])[second["phone"]] == "010-****-2345"
    assert [r.get("warning") for r in turns[1].all("tool_result")] == ["ANOTHER_CUSTOMER", None]
    assert turns[1].all("customers")[-1]["customers"] == [second]
    assert "700000060001" in newest(desk.model.requests[-1], "tool")
    assert not leaks(desk.model.requests, first["tag"], second["tag"], *(m.rrn for m in MINJUNS))

    stored = desk.get("counselor", f"/api/conversations/{turns[0].conversation}")
    assert stored["customers"] == [second]
    assert all(one["isLookUp"] for m in stored["messages"] for one in m.get("toolCalls", ()))
    listed = desk.get("counselor", "/api/conversations")["conversations"][0]
    assert listed["customers"] == [second, first]
    assert listed["masks"][first["name"]] == "최*준"

    trace = turns[1].one("start")["traceId"]
    actions = Counter(record["action"] for record in desk.trail(MINJUNS[1], trace))
    assert [actions[a] for a in ("turn.started", "tool.decision", "values.restored")] == [1, 2, 2]
    # The model was sent the whole conversation, which holds the first man too.
    assert {record["action"] for record in desk.trail(MINJUNS[0], trace)} == {"model.request"}


def test_after_a_look_up_by_number_the_model_goes_on_with_that_customer(desk):
    first = desk.chat(f"{SEOYEON.typed_rrn} 고객 정보", call(PROFILE, rrn=token("RRN")))
    her_phone = first.one("tool_result")["result"]["phone"]
    turn = desk.chat(
        f"{DOYUN.claim} 상세 보고 이 고객에게 문자 보내줘",
        call(DETAIL, claimNo=DOYUN.claim),
        call(PROFILE, rrn=about("rrn")),
        call(SMS, to=token("PHONE", "tool"), text="접수되었습니다"),
        after=first,
    )
    card = turn.one("approval_required")
    assert [masks_of(turn)[one["name"]] for one in card["customers"]] == ["이*윤"]
    assert "warning" not in card

    turn = desk.chat("문자 보내줘", call(SMS, to=her_phone, text="안내드립니다"), after=first)
    card = turn.one("approval_required")
    assert [masks_of(turn)[one["name"]] for one in card["customers"]] == ["김*연"]
    assert card["warning"] == "ANOTHER_CUSTOMER"


def test_an_approver_sees_whose_record_changes_and_what_it_holds_now(desk):
    def card(name, **arguments):
        asked = desk.call(name, arguments)
        shown = desk.get("approver", f"/api/approvals/{asked['approvalId']}")
        [whose], masks = shown["customers"], shown["masks"]
        before = {name: masks.get(value) for name, value in shown["before"].items()}
        return masks[whose["name"]], masks[whose["phone"]], before

    account = "110456789123"
    assert [card(PAYOUT, rrn=one.rrn, account=account) for one in (*MINJUNS, OLDER_SEOYEON)] == [
        ("최*준", "010-****-1234", {"account": None}),
        ("최*준", "010-****-2345", {"account": None}),
        ("김*연", "010-****-0123", {"account": "110-******-321"}),
    ]
    assert card(CONTACT, rrn=DOYUN.rrn, phone="01011119876")[2] == {"phone": "010-****-7890"}
    assert desk.sent(account) == desk.sent("01011119876") == 0
    unknown = desk.call(PAYOUT, {"rrn": "9912311234567", "account": account})
    assert (unknown["decision"], unknown["error"]["code"]) == ("BLOCK", "CUSTOMER_NOT_FOUND")
    mistyped = desk.chat("991231-1234567 고객 정보", call(PROFILE, rrn=token("RRN")))
    assert "customers" not in mistyped.one("tool_result")


def test_a_customer_need_not_say_who_they_are(desk):
    turn = desk.chat("내 청구 보여줘", call(CLAIMS), call(CONTRACTS), who="customer")
    claims, contracts = turn.all("tool_result")
    assert SEOYEON.claim in str(claims["result"])
    assert "700000010001" in str(contracts["result"])
    assert "tag" not in claims["customers"][0]
    assert not leaks(desk.model.requests, SEOYEON.rrn)
    offered = {t["function"]["name"]: t["function"] for t in desk.model.requests[0]["tools"]}
    assert "required" not in offered["payment_claim_case_search"]["parameters"]
    trail = desk.trail(SEOYEON, turn.one("start")["traceId"])
    results = [record["tool"] for record in trail if record["action"] == "tool.result"]
    assert results == [SELF, CLAIMS, CONTRACTS]

    assert SEOYEON.claim in str(desk.call(CLAIMS, {}, who="customer")["result"])
    assert desk.call(CLAIMS, {})["error"]["code"] == "INVALID_ARGUMENTS"


class Work:
    """Random work. It notes what each person was shown, and what each attempt was about."""

    ROUTES = ("chat", "rest", "mcp", "openai", "ag-ui")

    def __init__(self, desk, seed):
        self.desk, self.chance = desk, random.Random(seed)
        self.reveals, self.blocks, self.routes = Counter(), Counter(), Counter()
        self.conversations, self.number = {}, 0

    def step(self):
        self.number += 1
        act = self.chance.choice(
            [self.by_rrn, self.by_name, self.by_claim, self.guess, self.text, self.pay, self.peek]
        )
        act(self.chance.choice(CROWD), self.chance.choice(["counselor", "counselor2"]))

    def by_rrn(self, one, who):
        who = self.chance.choice([who, "claims-agent"])
        self.send(who, self.chance.choice([CLAIMS, CONTRACTS, PROFILE]), rrn=one.typed_rrn)

    def by_name(self, one, who):
        phone = {"phone": one.phone} if self.chance.random() < 0.6 else {}
        born = f"{one.born[:4]}-{one.born[4:6]}-{one.born[6:]}"
        self.send(who, IDENTITY, name=one.name, birthDate=born, **phone)

    def by_claim(self, one, who):
        self.send(self.chance.choice([who, "claims-agent"]), DETAIL, claimNo=one.claim)

    def guess(self, one, who):
        turn = self.desk.chat("청구 상세 보여줘", call(DETAIL, claimNo=one.claim), who=who)
        assert turn.one("tool_result")["decision"] == "BLOCK"
        self.blocks[one, who] += 1

    def text(self, one, who):
        who = self.chance.choice([who, "notification-agent"])
        self.send(who, SMS, to=one.phone, text=f"안내 {self.number}")
        self.decide("approver" if who == "notification-agent" else who)

    def pay(self, one, who):
        self.send(who, PAYOUT, rrn=one.typed_rrn, account=f"110-456-{700000 + self.number}")
        [asked] = self.waiting("approver")
        if self.chance.random() < 0.5:
            shown = self.chance.choice(
                [asked["arguments"]["account"], asked["customers"][0]["name"]]
            )
            self.reveal(one, "approver", shown, approvalId=asked["approvalId"])
        self.decide("approver")

    def peek(self, one, who):
        """Looks at two customers, and then reveals the first one's phone number."""
        first = self.send(who, PROFILE, route="rest", rrn=one.rrn)
        self.send(who, PROFILE, route="rest", rrn=self.chance.choice(CROWD).rrn)
        shown = self.reveal(
            one, who, first["result"]["phone"], conversationId=first["conversationId"]
        )
        assert shown == one.phone

    def reveal(self, one, who, shown, **where):
        self.reveals[one, who] += 1
        return self.desk.post(who, "/api/reveal", token=shown, reason="확인", **where)["value"]

    def waiting(self, who):
        inbox = self.desk.get(who, "/api/approvals")["approvals"]
        return [one for one in inbox if one["canDecide"]]

    def decide(self, who):
        [asked] = self.waiting(who)
        verb = self.chance.choice(["approve", "approve", "reject"])
        self.desk.post(who, f"/api/approvals/{asked['approvalId']}/{verb}")

    def send(self, who, name, /, route=None, **arguments):
        """Chat and REST each keep one conversation for a person, so customers meet in it."""
        desk, route = self.desk, route or self.chance.choice(self.ROUTES)
        self.routes[route] += 1
        if route == "rest":
            reply = desk.call(name, arguments, who, self.conversations.get((who, route)))
            self.conversations[who, route] = reply["conversationId"]
            return reply
        if route == "mcp":
            params = {"name": name, "arguments": arguments}
            body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
            accept = {"Accept": "application/json, text/event-stream"}
            return desk.system.request(who, "POST", "/mcp", json=body, headers=accept).json()[
                "result"
            ]
        message, step = _as_a_turn(name, arguments)
        messages = [{"id": "m", "role": "user", "content": message}]
        if route == "chat":
            turn = desk.chat(message, step, who=who, after=self.conversations.get((who, route)))
            return self.conversations.setdefault((who, route), turn)
        desk.model.play(step)
        if route == "openai":
            return desk.post(who, "/v1/chat/completions", model="axhub", messages=messages)
        body = {"threadId": f"t{self.number}", "runId": "r", "messages": messages}
        return desk.system.request(who, "POST", "/api/ag-ui", json=body).raise_for_status()


def _as_a_turn(name, arguments):
    labels = {
        "rrn": ("주민번호", "RRN"),
        "name": ("고객 성명", "PERSON"),
        "birthDate": ("생년월일", "BIRTHDATE"),
        "phone": ("전화", "PHONE"),
        "to": ("전화", "PHONE"),
        "account": ("계좌", "ACCOUNT"),
    }
    message = ", ".join(f"{labels.get(k, ('번호',))[0]}: {v}" for k, v in arguments.items())
    copied = {k: token(labels[k][1]) if k in labels else v for k, v in arguments.items()}
    return message, call(name, **copied)


def _asked_about(body):
    """Whom MCI answers about. Nobody, if the request fits several customers."""
    fits = [
        one
        for one in CROWD
        if body.get("rrno", one.rrn) == one.rrn
        and body.get("clmNo", one.claim) == one.claim
        and (body.get("rcvTelNo") or body.get("telNo") or one.phone) == one.phone
        and (body.get("custNm", one.name), body.get("brthDt", one.born)) == (one.name, one.born)
    ]
    return fits[0] if len(fits) == 1 else None


def _reported(desk):
    reported = {
        deed: Counter() for deed in ("calls", "reveals", "blocks", "restorations", "checks")
    }
    for one in CROWD:
        summary = desk.report(one)["summary"]
        for line in summary["people"] + summary["tools"]:
            for deed in reported.keys() & line["counts"].keys():
                reported[deed][one, line["name"]] += line["counts"][deed]
    return reported


def test_after_random_work_each_report_agrees_with_what_mci_received(desk):
    for who in ("counselor", "approver"):
        for left in Work(desk, 0).waiting(who):
            desk.post(who, f"/api/approvals/{left['approvalId']}/reject")
    earlier, work = len(desk.system.mci_requests()), Work(desk, seed=15)
    for _ in range(70):
        work.step()
    for one in CROWD:
        # A claim number that was only ever guessed has no owner until some call lists it.
        desk.call(CLAIMS, {"rrn": one.rrn})

    calls, releases, descriptions = Counter(), Counter(), Counter()
    for request in desk.system.mci_requests()[earlier:]:
        header, body = request["body"]["header"], request["body"]["body"]
        if not (one := _asked_about(body)):
            continue
        if request["interfaceId"] == "PAY00000001":
            descriptions[one] += 1
            continue
        tool = INTERFACES[request["interfaceId"]]
        calls[one, header["actor"]["id"]] += 1
        releases[one, tool] += tool != DETAIL

    reported = _reported(desk)
    assert reported["calls"] == calls
    assert reported["restorations"] == +releases
    assert {one: reported["checks"][one, PAYOUT] for one in descriptions} == descriptions
    assert reported["reveals"] == work.reveals
    assert reported["blocks"] == work.blocks
    assert min(len(work.reveals), len(work.blocks), len(descriptions)) >= 3
    assert set(work.routes) == set(Work.ROUTES)

    verified = desk.system.request("reviewer", "POST", "/api/audit/verify")
    assert Events.parse(verified)[-1][1]["faults"] == []
