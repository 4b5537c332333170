from tool_pods.customer.info.converter import (
    to_full_profile,
    to_identity,
    to_identity_request,
    to_profile_request,
)
from tool_pods.customer.info.dto import (
    FullProfile,
    Identity,
    IdentityQuery,
    OwnRecord,
    ProfileQuery,
    SelfQuery,
)
from tool_pods.customer.info.legacy import (
    CUS00000001_O,
    CUS00000002_O,
    CUS00000004_I,
    CUS00000004_O,
)
from tool_pods.sdk import Call, tool, tool_group


@tool_group(routing="MCI", category_key="customer")
class CustomerInfo:
    @tool(
        "customer.info.profile.search",
        title="고객 정보 조회",
        description=(
            "Looks up a customer by resident registration number, and gives their name, "
            "phone number, age and insurance age (보험나이). On request, their email or address."
        ),
        interface_id="CUS00000001",
        examples=[
            "고객 정보 조회해줘",
            "이 고객 이름과 연락처 알려줘",
            "전화번호가 뭐야",
            "보험나이가 몇 살이야",
            "고객 주소 알려줘",
            "고객 이메일 알려줘",
            "Look up this customer's profile",
            "What are the customer's name and phone number?",
            "What is this customer's insurance age?",
        ],
        permissions=["customer:read"],
        read_only=True,
        idempotent=True,
    )
    async def search_profile(self, query: ProfileQuery, call: Call) -> FullProfile:
        reply = await call.mci.send(to_profile_request(query), CUS00000001_O)
        return to_full_profile(query, reply, call.today)

    @tool(
        "customer.info.identity.search",
        title="이름과 생년월일로 고객 찾기",
        description=(
            "Finds a customer by name and date of birth, and gives their profile and the "
            "registration number that other tools take. If several match, it gives none of them."
        ),
        interface_id="CUS00000002",
        examples=[
            "이름과 생년월일로 고객 찾아줘",
            "생년월일로 고객 정보 조회해줘",
            "동명이인 고객 구분해줘",
            "Find the customer by name and date of birth",
        ],
        permissions=["customer:read"],
        read_only=True,
        idempotent=True,
    )
    async def search_identity(self, query: IdentityQuery, call: Call) -> Identity:
        reply = await call.mci.send(to_identity_request(query), CUS00000002_O)
        return to_identity(reply, call.today)

    @tool(
        "customer.info.self.search",
        title="본인 확인",
        description="Says who the signed-in customer is. The hub calls it, to fill in their RRN.",
        interface_id="CUS00000004",
        permissions=["customer:read"],
        visible=False,
        read_only=True,
        idempotent=True,
    )
    async def search_self(self, query: SelfQuery, call: Call) -> OwnRecord:
        return OwnRecord(rrn=(await call.mci.send(CUS00000004_I(), CUS00000004_O)).rrno)
