from tool_pods.payment.premium.converter import to_history, to_history_request
from tool_pods.payment.premium.dto import History, HistoryQuery
from tool_pods.payment.premium.legacy import PRM00000001_O
from tool_pods.sdk import Call, tool, tool_group


@tool_group(routing="MCI", category_key="payment")
class Premiums:
    @tool(
        "payment.premium.history.search",
        title="보험료 납입 내역 조회",
        description=(
            "Lists one contract's monthly premiums (보험료 납입 내역), newest first, "
            "with the total that is overdue."
        ),
        interface_id="PRM00000001",
        examples=[
            "보험료 납입 내역 보여줘",
            "미납 보험료 확인해줘",
            "보험료 연체됐는지 알려줘",
            "Show the premium payment history",
            "Are any premiums overdue?",
        ],
        permissions=["premium:read"],
        read_only=True,
        idempotent=True,
    )
    async def search_history(self, query: HistoryQuery, call: Call) -> History:
        return to_history(await call.mci.send(to_history_request(query), PRM00000001_O))
