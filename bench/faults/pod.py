"""A pod whose write needs no approval, which no bundled one has."""

from bench.compare.systems.hub_tools import POD
from tool_pods.notification.message.converter import to_delivery, to_send_request
from tool_pods.notification.message.dto import Delivery, Sms
from tool_pods.notification.message.legacy import SMS00000001_O
from tool_pods.sdk import Call, Pod, tool, tool_group

TEXT_TOOL = f"{POD}.message.sms.send"


@tool_group(routing="EAI", category_key=POD)
class Messages:
    @tool(
        TEXT_TOOL,
        title="문자 발송",
        description="Sends one text message to a Korean phone number, at once.",
        interface_id="SMS00000001",
        examples=["문자 보내줘", "Send a text message"],
        permissions=["text:send"],
    )
    async def send(self, sms: Sms, call: Call) -> Delivery:
        return to_delivery(await call.eai.send(to_send_request(sms), SMS00000001_O))


pod = Pod(POD, publisher=POD, groups=[Messages])
