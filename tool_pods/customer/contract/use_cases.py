from tool_pods.customer.contract.converter import to_contract_page, to_contract_request
from tool_pods.customer.contract.dto import ContractPage
from tool_pods.customer.contract.legacy import CNT00000001_O
from tool_pods.fields import PagedByRrn
from tool_pods.sdk import Call, tool, tool_group


@tool_group(routing="MCI", category_key="customer")
class Contracts:
    @tool(
        "customer.contract.policy.search",
        title="보험 계약 조회",
        description=(
            "Lists the insurance contracts (보험 계약) that a customer holds, newest first, each "
            "with its number, status, monthly premium and coverage."
        ),
        interface_id="CNT00000001",
        examples=[
            "보험 계약 조회해줘",
            "가입한 보험 보여줘",
            "계약 보장 내용 알려줘",
            "계약이 실효됐는지 확인해줘",
            "Show the customer's contracts",
            "What does the policy cover?",
        ],
        permissions=["contract:read"],
        read_only=True,
        idempotent=True,
    )
    async def search_policies(self, query: PagedByRrn, call: Call) -> ContractPage:
        return to_contract_page(await call.mci.send(to_contract_request(query), CNT00000001_O))
