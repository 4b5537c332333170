"""A pod's check before approval, which changes nothing."""

import pytest

from tool_pods.notification.message.converter import to_delivery, to_send_request
from tool_pods.notification.message.dto import Delivery, Sms
from tool_pods.notification.message.legacy import SMS00000001_O
from tool_pods.sdk import Call, Pod, tool, tool_group

VALUES = {
    "RRN_aaaaaaaa": "9003152234567",
    "PHONE_aaaaaaaa": "01023456789",
    "PHONE_abroadaa": "+12025550143",
    "PERSON_aaaaaaaa": "김서연",
    "PERSON_toolonga": "김" * 101,
    "EMAIL_aaaaaaaa": "a@example.com",
    "EMAIL_hasspace": '"a b"@example.com',
    "ACCOUNT_aaaaaaaa": "110123456789",
    "ACCOUNT_tooshort": "110123",
}
WRITES = {
    "notification.message.sms.send": (
        {"to": "PHONE_aaaaaaaa", "text": "안내"},
        {"to": "PHONE_abroadaa", "text": "안" * 900 + " PERSON_toolonga"},
    ),
    "sales.consultation.callback.create": (
        {"name": "PERSON_aaaaaaaa", "phone": "PHONE_aaaaaaaa", "preferredOn": "2026-12-31"},
        {"name": "PERSON_toolonga", "phone": "PHONE_abroadaa", "preferredOn": "2026-12-30"},
    ),
    "customer.contact.details.update": (
        {"rrn": "RRN_aaaaaaaa", "email": "EMAIL_aaaaaaaa"},
        {"email": "EMAIL_hasspace", "phone": "PHONE_abroadaa"},
    ),
    "payment.payout.account.update": (
        {"rrn": "RRN_aaaaaaaa", "account": "ACCOUNT_aaaaaaaa"},
        {"account": "ACCOUNT_tooshort"},
    ),
}
DESCRIBED = {
    "customer.contact.details.update": (["CUS00000001"], {"email": "seoyeon@example.com"}),
    "payment.payout.account.update": (["PAY00000001"], {"account": None}),
}


@pytest.mark.parametrize("name", WRITES)
async def test_each_limit_of_a_bundled_write_is_checked(start, hub, mci_requests, name):
    pod, (good, bad) = await start(name.partition(".")[0]), WRITES[name]
    accepted = (await pod.call(name, good, VALUES, check=True))["accepted"]
    interfaces, current = DESCRIBED.get(name, ([], None))
    assert accepted.get("current") == current
    assert [body["purpose"] for body, _ in hub.redemptions] == ["check"]
    for field, value in bad.items():
        error = (await pod.call(name, good | {field: value}, VALUES, check=True))["error"]
        assert field in error["message"].replace("`", " ").split()
        assert not any(real in error["message"] for real in VALUES.values())
        assert (await pod.call(name, good | {field: value}, VALUES))["error"] == error
    altered = await pod.call(name, good, VALUES, check=True, manifestHash="0" * 64)
    assert altered["error"]["code"] == "MANIFEST_ALTERED"
    assert [sent["interfaceId"] for sent in await mci_requests()] == interfaces


@pytest.mark.parametrize("hook", ["check", "describe"])
async def test_neither_a_check_nor_a_description_can_write(start, mci_requests, hook):
    async def sends(sms: Sms, call: Call) -> Delivery:
        return to_delivery(await call.eai.send(to_send_request(sms), SMS00000001_O))

    @tool_group(routing="EAI", category_key="lab")
    class Messages:
        @tool("lab.a.b.send", title="t", description="d", permissions=["a:b"], **{hook: sends})
        async def send(self, sms: Sms, call: Call) -> Delivery:
            return await sends(sms, call)

    pod = await start(Pod("lab", publisher="tests", groups=[Messages]))
    reply = await pod.call(
        "lab.a.b.send", {"to": "PHONE_aaaaaaaa", "text": "a"}, VALUES, check=True
    )
    assert (reply["error"]["code"], await mci_requests()) == ("TOOL_FAILED", [])
