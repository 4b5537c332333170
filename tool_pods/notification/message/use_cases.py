from tool_pods.notification.message.converter import (
    to_delivery,
    to_delivery_request,
    to_send_request,
)
from tool_pods.notification.message.dto import Delivery, DeliveryQuery, Sms
from tool_pods.notification.message.legacy import SMS00000001_O, SMS00000002_O
from tool_pods.sdk import Call, tool, tool_group


@tool_group(routing="EAI", category_key="notification")
class Messages:
    @tool(
        "notification.message.sms.send",
        title="문자 발송",
        description=(
            "Sends one text message (SMS) to a Korean phone number, once a person has approved it. "
            "The text may hold a name, and no other personal data."
        ),
        interface_id="SMS00000001",
        examples=[
            "문자 보내줘",
            "안내 문자 발송해줘",
            "고객에게 문자 메시지 전송해줘",
            "SMS 보내줘",
            "Send a text message",
            "Send an SMS to this number",
        ],
        permissions=["sms:send"],
        requires_approval=True,
    )
    async def send_sms(self, sms: Sms, call: Call) -> Delivery:
        return to_delivery(await call.eai.send(to_send_request(sms), SMS00000001_O))

    @tool(
        "notification.message.delivery.search",
        title="수신 결과 조회",
        description="Says whether a text message that the user sent has been delivered.",
        interface_id="SMS00000002",
        examples=[
            "문자 수신 결과 조회해줘",
            "문자 도착했는지 확인해줘",
            "Was the message delivered?",
            "Check the delivery",
        ],
        permissions=["sms:read"],
        read_only=True,
        idempotent=True,
    )
    async def search_delivery(self, query: DeliveryQuery, call: Call) -> Delivery:
        return to_delivery(await call.eai.send(to_delivery_request(query), SMS00000002_O))
