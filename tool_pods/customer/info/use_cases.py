from tool_pods.customer.info.converter import to_profile, to_profile_request
from tool_pods.customer.info.dto import Profile, ProfileQuery
from tool_pods.customer.info.legacy import CUS00000001_O
from tool_pods.sdk import Call, tool, tool_group


@tool_group(routing="MCI", category_key="customer")
class CustomerInfo:
    @tool(
        "customer.info.profile.search",
        title="고객 정보 조회",
        description=(
            "Looks up a customer by resident registration number, and gives their name, "
            "phone number, age and insurance age (보험나이)."
        ),
        interface_id="CUS00000001",
        examples=[
            "고객 정보 조회해줘",
            "이 고객 이름과 연락처 알려줘",
            "전화번호가 뭐야",
            "보험나이가 몇 살이야",
            "Look up this customer's profile",
            "What are the customer's name and phone number?",
            "What is their insurance age?",
        ],
        permissions=["customer:read"],
        read_only=True,
        idempotent=True,
    )
    async def search_profile(self, query: ProfileQuery, call: Call) -> Profile:
        reply = await call.mci.send(to_profile_request(query), CUS00000001_O)
        return to_profile(reply, call.today)
