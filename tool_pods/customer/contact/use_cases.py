from tool_pods.customer.contact.converter import to_change_request, to_contact, to_receipt
from tool_pods.customer.contact.dto import Contact, ContactChange, ContactReceipt
from tool_pods.customer.contact.legacy import CUS00000003_O
from tool_pods.customer.info.legacy import CUS00000001_I, CUS00000001_O
from tool_pods.sdk import Call, tool, tool_group


async def _contact_now(change: ContactChange, call: Call) -> Contact:
    return to_contact(await call.mci.send(CUS00000001_I(rrno=change.rrn), CUS00000001_O))


@tool_group(routing="MCI", category_key="customer")
class Contacts:
    @tool(
        "customer.contact.details.update",
        title="연락처 변경",
        description=(
            "Replaces a customer's phone number, email address or postal address, once a second "
            "person has approved it. Give at least one of the three."
        ),
        interface_id="CUS00000003",
        examples=[
            "연락처 변경해줘",
            "고객 전화번호 바꿔줘",
            "주소 변경해줘",
            "이메일 수정해줘",
            "Change the phone number",
            "Update the customer's address",
            "Change the email",
        ],
        permissions=["contact:write"],
        requires_approval=True,
        destructive=True,
        describe=_contact_now,
    )
    async def update_details(self, change: ContactChange, call: Call) -> ContactReceipt:
        return to_receipt(await call.mci.send(to_change_request(change), CUS00000003_O))
