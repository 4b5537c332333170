import pytest

from audit_log.config import RetentionConfig
from audit_log.verification import verify
from axhub.wiring.audit import open_auditing
from hub_core.caller import Attribution
from hub_core.errors import BadRequestError
from hub_core.tokens import TokenGrammar
from pii_gateway.masking.redactor import ValueRedactor
from tests.support.clocks import Clock
from tests.support.hub import IDENTITY, KEYS
from tests.support.lab_pod import FIND, SMS, TYPED_PHONE, TYPED_RRN
from tests.support.scripted_model import call, chunk, raw, say, token
from tests.support.streams import leaks

# No detector takes this for a name.
MISSED = "보험료"


@pytest.fixture
async def hub(start_hub, database_url, reads):
    hub = await start_hub(database_url=database_url)
    thinking = chunk(content="네", reasoning_details=[{"type": "reasoning.text", "text": MISSED}])
    files = [{"data": f"data:,{MISSED}"}]
    first = await hub.chat(
        f"{MISSED} {TYPED_PHONE}", raw(thinking, chunk("stop")), attachments=files
    )
    send = call(SMS, to=token("PHONE"), text=f"{MISSED} 안내")
    held = await hub.chat(f"{TYPED_PHONE} 문자", send, conversationId=first.conversation)
    await hub.decide(held.one("approval_required")["approvalId"], "reject", reason=MISSED)
    await hub.call(MISSED)
    return hub


@pytest.fixture
async def auditing(hub, tmp_path):
    clock = Clock()
    async with open_auditing(
        hub.database, KEYS.audit_key, tmp_path, RetentionConfig(), clock, clock.time
    ) as opened:
        yield opened


def faults(auditing):
    log = auditing.log
    return verify(log.database, log.chain, auditing.checkpoints, clock=log.clock).faults


async def test_a_redacted_value_is_gone_from_every_table(hub, auditing):
    assert leaks(hub.stored(), MISSED)
    who, redactor = Attribution.of_the_hub(), ValueRedactor("PERSON", MISSED)
    counts = await auditing.retention.redact(who, redactor, f"{MISSED} was missed")
    assert counts.keys() == {"messages", "approvals", "records"}
    assert all(counts.values())
    assert not leaks(hub.stored(), MISSED)
    assert faults(auditing) == ()
    assert (await hub.audit("turn.started"))[0]["textState"] == "redacted"


async def test_a_value_that_is_also_a_key_or_a_name_leaves_the_structure_alone(hub, auditing):
    async def everything():
        listed = (await hub.request("ann", "GET", "/api/conversations")).json()["conversations"]
        paths = [f"/api/conversations/{one['conversationId']}" for one in listed]
        records = [r for r in await hub.audit(limit=1000) if not r["action"].startswith("audit.")]
        paths += [f"/api/approvals/{r['approvalId']}" for r in records if "approvalId" in r]
        opened = [(await hub.request("ann", "GET", path)).raise_for_status() for path in paths]
        return frame([records, [reply.json() for reply in opened]])

    def frame(value):
        if isinstance(value, dict):
            free = ("text", "content", "message", "title", "reason")
            varying = ("textState", "masksExpireInMs")
            return {k: k if k in free else frame(v) for k, v in value.items() if k not in varying}
        return list(map(frame, value)) if isinstance(value, list) else value

    await hub.chat("text role user", say("ok"))
    await hub.resume((await hub.audit("turn.started"))[0]["conversationId"], say("ok"))
    before = await everything()
    words = "text data role user assistant tool content arguments error code message reason to"
    for word in (*words.split(), "approval", "phone", *SMS.split(".")):
        await auditing.retention.redact(
            Attribution.of_the_hub(), ValueRedactor("PERSON", word), "why"
        )
    assert await everything() == before
    assert (await hub.audit("turn.started"))[2]["text"] == "[REDACTED] [REDACTED] [REDACTED]"
    assert faults(auditing) == ()


async def test_transcripts_last_a_year_and_records_three(hub, auditing):
    async def after(days):
        clock.skip(days * 86400)
        await auditing.retention.purge()
        assert faults(auditing) == ()
        return "안내" in hub.stored(), len(await hub.audit("turn.started"))

    async def held():
        return (await hub.request("reviewer", "GET", "/api/audit/status")).json().get("heldPurge")

    async def keyed_call():
        call = {"json": {"name": FIND}, "headers": {"Idempotency-Key": "once"}}
        reply = await hub.request("ann", "POST", "/mcp/api/v1/tools/call", **call)
        return reply.json()["conversationId"]

    clock, first = auditing.log.clock, await keyed_call()
    clock.set_forward(1461 * 86400)
    assert await after(0) == (True, 2)
    assert (await held())["hoursLeft"] == 168
    assert await keyed_call() == first
    clock.set_forward(-1461 * 86400)
    assert await after(364) == (True, 2)
    assert await held() is None
    assert await keyed_call() != first
    assert await after(3) == (False, 2)
    purged = {r["code"]: r["facts"]["removed"] for r in await hub.audit("audit.purged")}
    assert (purged["conversations"], purged["approvals"]) == (1, 1)
    with hub.database.engine.connect() as db:
        assert not db.exec_driver_sql("SELECT id FROM attachments").all()
    assert await after(728) == (False, 2)
    assert await after(3) == (False, 0)


@pytest.mark.parametrize(("kind", "value"), [("PERSON", " "), ("PERSON", "a"), ("PHONE", "12")])
def test_only_a_whole_value_can_be_redacted(kind, value):
    with pytest.raises(BadRequestError):
        ValueRedactor(kind, value)


def test_a_number_is_redacted_in_every_spelling():
    document = {"01047718265": ["010 4771 8265로", 7, "+82-10-4771-8265"]}
    redacted = {"[REDACTED]": ["[REDACTED]로", 7, "[REDACTED]"]}
    assert ValueRedactor("PHONE", TYPED_PHONE).known_in(document) == redacted


def test_a_name_goes_from_a_key_and_stays_in_a_token():
    assert ValueRedactor("PERSON", "Kim Minsu").known_in({"kim_minsu": 1}) == {"[REDACTED]": 1}
    redactor = ValueRedactor("PERSON", "Badge", TokenGrammar(["BADGE"]))
    document = {"Badge": "BADGE_abcdefgh", "badge": "badge"}
    assert redactor.known_in(document) == {"[REDACTED]": "BADGE_abcdefgh", "badge": "[REDACTED]"}


async def test_a_value_goes_from_a_tool_name_that_the_model_made_up(hub, auditing):
    await hub.chat("안녕", call(MISSED), say("네"))
    await auditing.retention.redact(
        Attribution.of_the_hub(), ValueRedactor("PERSON", MISSED), "why"
    )
    assert not leaks(hub.stored(), MISSED)


async def test_model_requests_name_the_customers_whose_data_they_carry(start_hub):
    hub = await start_hub()
    first = await hub.chat(TYPED_RRN, call(FIND, rrn=token("RRN")), say("네"))
    await hub.chat("고맙습니다", conversationId=first.conversation)
    await hub.chat("고맙습니다")
    named = [record.get("subjects") for record in await hub.audit("model.request")]
    assert named == [[IDENTITY["reference"]]] * 3 + [None]
    assert IDENTITY["reference"] not in str(hub.model.requests)


@pytest.mark.parametrize(
    ("proxies", "forwarded", "address"),
    [
        ((), "203.0.113.9", "127.0.0.1"),
        (["10.0.0.0/8"], "203.0.113.9", "127.0.0.1"),
        (["127.0.0.1", "10.0.0.0/8"], "198.51.100.1, 203.0.113.9, 10.1.1.1", "203.0.113.9"),
        (["127.0.0.1"], TYPED_RRN, None),
    ],
)
async def test_only_a_trusted_proxy_names_the_address(start_hub, proxies, forwarded, address):
    hub = await start_hub(trusted_proxies=proxies, publish=False)
    await hub.request("reviewer", "GET", "/api/audit", headers={"x-forwarded-for": forwarded})
    assert (await hub.audit("audit.searched"))[0].get("address") == address
