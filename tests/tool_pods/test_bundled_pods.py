import json
from datetime import UTC, datetime

import pytest

from hub_core.manifest import PodManifest
from tool_pods.bundled import BUNDLED
from tool_pods.mci_mock.data import Customer
from tool_pods.mci_mock.server import serve_mock

PROFILE, CLAIMS = "customer.info.profile.search", "payment.claim.case.search"
TOKEN, RRN, OTHER_RRN, UNKNOWN_RRN = (
    "RRN_k3x7a2bd",
    "9003152234567",
    "8507211345678",
    "7001011234567",
)
BOTH = pytest.mark.parametrize("name", [PROFILE, CLAIMS])


async def look_up(start, name, rrn, **overrides):
    pod = await start(name.split(".")[0])
    return await pod.call(name, {"rrn": TOKEN}, {TOKEN: rrn}, **overrides)


async def test_a_profile_has_ages_but_no_rrn_or_birth_date(start):
    assert await look_up(start, PROFILE, RRN) == {
        "result": {"name": "김서연", "phone": "01023456789", "age": 36, "insuranceAge": 37}
        | {"email": None, "address": None},
        "subjects": [RRN],
        "customers": [{"rrn": RRN, "name": "김서연", "phone": "01023456789"}],
    }


@pytest.mark.parametrize(("utc_hour", "age"), [(14, 35), (15, 36)])
async def test_a_birthday_starts_at_midnight_in_korea(start, utc_hour, age):
    pod = await start("customer", now=datetime(2026, 3, 14, utc_hour, tzinfo=UTC))
    assert (await pod.call(PROFILE, {"rrn": TOKEN}, {TOKEN: RRN}))["result"]["age"] == age


async def test_claims_come_newest_first_with_labels(start):
    result = (await look_up(start, CLAIMS, RRN))["result"]
    assert [list(claim.values()) for claim in result["claims"]] == [
        ["CLM2026111200002", "IN_REVIEW", "심사 중", "진단서 추가 제출 대기"],
        ["CLM2026010100001", "PAID", "지급 완료", "서류 확인 완료"],
    ]
    assert result["hasMore"] is False


async def test_pages_and_nulls(start, stack):
    claims = [{"claimNo": f"CLM20260101{n:05}"} for n in range(40)]
    customer = Customer(number="C1", name="가상인", rrn=RRN, claims=claims)
    url = await stack.enter_async_context(serve_mock([customer]))
    payment, profiles = await start("payment", mci_url=url), await start("customer", mci_url=url)
    pages = [
        (await payment.call(CLAIMS, {"rrn": TOKEN, "page": page}, {TOKEN: RRN}))["result"]
        for page in (1, 2, 3)
    ]
    assert [(len(p["claims"]), p["hasMore"]) for p in pages] == [
        (20, True),
        (20, False),
        (0, False),
    ]
    assert pages[1]["claims"][-1] == {
        "claimNo": "CLM2026010100000",
        "status": "RECEIVED",
        "statusLabel": "접수",
        "memo": None,
    }
    assert (await profiles.call(PROFILE, {"rrn": TOKEN}, {TOKEN: RRN}))["result"]["phone"] is None


@BOTH
async def test_mci_gets_one_request_with_digits_trace_and_actor(start, name, hub, mci_requests):
    await look_up(start, name, RRN)
    [request], [(redemption, headers)] = await mci_requests(), hub.redemptions
    envelope = request["body"]
    assert envelope["body"]["rrno"] == RRN
    assert TOKEN not in json.dumps(request)
    assert envelope["header"]["actor"] == {"id": "counselor", "kind": "staff"}
    assert envelope["header"]["traceId"] == request["headers"]["trace-id"] == "ab" * 16
    assert envelope["header"]["requestId"] == request["headers"]["request-id"]
    assert (redemption["tool"], redemption["callId"]) == (name, "call-1")
    assert headers["trace-id"] == "ab" * 16
    assert headers["request-id"] != request["headers"]["request-id"]
    assert "authorization" not in request["headers"]


@BOTH
async def test_an_unknown_customer_is_an_error_to_act_on(start, name):
    reply = await look_up(start, name, UNKNOWN_RRN)
    assert (reply["error"]["code"], reply["subjects"]) == ("CUSTOMER_NOT_FOUND", [UNKNOWN_RRN])
    assert UNKNOWN_RRN not in json.dumps(reply["error"])


@BOTH
@pytest.mark.parametrize(
    ("number", "rrn", "code"),
    [
        ("C0000001", RRN, None),
        ("C0000001", OTHER_RRN, "CUSTOMER_NOT_FOUND"),
        ("C0000001", UNKNOWN_RRN, "CUSTOMER_NOT_FOUND"),
        (None, RRN, "CUSTOMER_NOT_FOUND"),
    ],
)
async def test_a_customer_reaches_only_their_own_records(start, name, number, rrn, code):
    actor = {"id": "customer", "kind": "customer", "customerNumber": number}
    reply = await look_up(start, name, rrn, actor=actor)
    assert reply.get("error", {}).get("code") == code
    assert ("result" in reply) == (code is None)


@pytest.mark.parametrize("name", BUNDLED)
async def test_the_served_manifest_hashes_like_the_loaded_one(start, hub, until, name):
    running = await start(name)
    await until(lambda: hub.registrations)
    served = PodManifest.model_validate(hub.registrations[0][1])
    assert served.pod == name
    assert [t.digest() for t in served.tools] == [t.digest() for t in running.pod.manifest().tools]
