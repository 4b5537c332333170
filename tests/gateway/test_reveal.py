"""Who may see a whole value, and what is recorded."""

from gateway.config import hash_key
from tests.support.hub import IDENTITY, PRINCIPALS, hub_config
from tests.support.lab_pod import FIND, NAME, PAYOUT, PHONE, RRN, TYPED_RRN
from tests.support.scripted_model import call, say, token

CLAIM, ALL = {"categoryKeys": ["claim"]}, {"mayReveal": ["RRN", "PERSON", "PHONE"]}
PEOPLE = PRINCIPALS | {
    "ann": CLAIM | {"mayReveal": ["PHONE"]},
    "agent": PRINCIPALS["agent"] | ALL,
    "customer": PRINCIPALS["customer"] | ALL,
    "approver": PRINCIPALS["approver"] | ALL,
    "approver2": PRINCIPALS["approver"],
    "auditor": CLAIM | ALL | {"roles": ["reviewer", "approver"]},
}
CONFIG = hub_config(
    principals=[
        {"id": name, "keyHashes": [hash_key(f"key-of-{name}")], **rights}
        for name, rights in PEOPLE.items()
    ]
)


async def look_up(hub, who):
    """The conversation, and its tokens by kind."""
    events = await hub.chat(TYPED_RRN, call(FIND, rrn=token("RRN")), say("Done."), who=who)
    conversation = events.conversation
    result = events.one("tool_result")["result"]
    typed = events.one("start")["maskedMessage"]
    return conversation, {"RRN": typed, "PERSON": result["name"], "PHONE": result["phone"]}


async def reveal(hub, who, token, reason="", **source):
    reply = await hub.post(who, "/api/reveal", token=token, reason=reason, **source)
    assert reply.headers["cache-control"] == "no-store"
    return reply.json().get("value") or reply.json()["error"]["code"]


async def test_who_may_see_what_in_a_conversation(start_hub):
    hub, refused = await start_hub(CONFIG), "REVEAL_FORBIDDEN"
    for who, expected in {
        "ann": [RRN, refused, PHONE],
        "bob": [RRN, refused, refused],
        "approver": [RRN, NAME, PHONE],
        "customer": [RRN, refused, refused],
        "agent": [refused] * 3,
        "auditor": [refused] * 3,
    }.items():
        own, tokens = await look_up(hub, who)
        seen = [await reveal(hub, who, t, "callback", conversationId=own) for t in tokens.values()]
        assert seen == expected, who
        other = await reveal(hub, "approver2", tokens["RRN"], "callback", conversationId=own)
        assert other == "CONVERSATION_NOT_FOUND"
    refusals = [r for r in await hub.audit("value.revealed") if r["decision"] == "BLOCK"]
    assert len(refusals) == 11


async def test_a_reveal_is_recorded_first_with_its_reason_masked(start_hub):
    hub = await start_hub(CONFIG)
    own, tokens = await look_up(hub, "ann")

    async def see(token, reason=""):
        return await reveal(hub, "ann", token, reason, conversationId=own)

    assert await see(tokens["RRN"]) == RRN
    for blank in ("", " \n", "\u200b", "."):
        assert await see(tokens["PHONE"], blank) == "REASON_REQUIRED"
    assert await see(tokens["PHONE"], f"{NAME} 고객에게 회신") == PHONE
    assert await see(TYPED_RRN) == "TOKEN_EXPIRED"
    assert await reveal(hub, "ann", tokens["RRN"]) == "INVALID_REQUEST"
    typed, by_right = await hub.audit("value.revealed")
    assert (typed["facts"], by_right["facts"]) == ({"basis": "typed"}, {"basis": "mayReveal"})
    assert typed["subjects"] == by_right["subjects"] == [IDENTITY["reference"]]
    assert by_right["text"] == f"{tokens['PERSON']} 고객에게 회신"
    assert not any(value in hub.stored() for value in (RRN, TYPED_RRN, NAME, PHONE))

    hub.sql("ALTER TABLE audit_records RENAME TO away")
    assert await see(tokens["RRN"]) == "AUDIT_UNAVAILABLE"
    hub.sql("ALTER TABLE away RENAME TO audit_records")
    await hub.request("ann", "DELETE", f"/api/conversations/{own}")
    assert await see(tokens["RRN"]) == "CONVERSATION_NOT_FOUND"


async def test_an_approver_sees_only_the_values_of_a_request_that_waits(start_hub):
    hub = await start_hub(CONFIG)
    own, tokens = await look_up(hub, "ann")
    asked = (await hub.call(PAYOUT, {"rrn": tokens["RRN"]}, conversationId=own))["approvalId"]

    async def see(who, kind="RRN", reason="checking"):
        return await reveal(hub, who, tokens[kind], reason, approvalId=asked)

    assert await see("approver", reason="") == "REASON_REQUIRED"
    assert await see("approver") == await see("ann", reason="") == RRN
    assert await see("approver", "PHONE") == "TOKEN_EXPIRED"
    assert await see("approver2") == await see("auditor") == "REVEAL_FORBIDDEN"
    assert await see("bob") == "APPROVAL_NOT_FOUND"
    await hub.decide(asked, "reject", who="approver")
    assert await see("approver") == "REVEAL_FORBIDDEN"
    trace = (await hub.audit("tool.decision"))[-1]["traceId"]
    story = [r["action"] for r in await hub.audit(traceId=trace) if r["principal"] == "approver"]
    assert story == ["value.revealed", "approval.decided", "value.revealed"]
    assert (await hub.audit("value.revealed"))[0]["approvalId"] == asked
