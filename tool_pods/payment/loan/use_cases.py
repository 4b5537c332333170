from tool_pods.fields import PagedByRrn
from tool_pods.payment.loan.converter import to_limit, to_limit_request
from tool_pods.payment.loan.dto import LoanLimit
from tool_pods.payment.loan.legacy import LON00000001_O
from tool_pods.sdk import Call, tool, tool_group


@tool_group(routing="MCI", category_key="payment")
class Loans:
    @tool(
        "payment.loan.limit.search",
        title="보험계약대출 한도 조회",
        description=(
            "Gives how much a customer may borrow against each contract (보험계약대출, 약관대출), "
            "with its surrender value, loan balance and the interest rate. It lends nothing."
        ),
        interface_id="LON00000001",
        examples=[
            "보험계약대출 한도 조회해줘",
            "약관대출 얼마까지 가능해?",
            "해약환급금 알려줘",
            "What is the policy loan limit?",
            "How much can the customer borrow?",
        ],
        permissions=["loan:read"],
        read_only=True,
        idempotent=True,
    )
    async def search_limit(self, query: PagedByRrn, call: Call) -> LoanLimit:
        return to_limit(await call.mci.send(to_limit_request(query), LON00000001_O))
