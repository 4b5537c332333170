from tool_pods.hr.leave.converter import to_balance
from tool_pods.hr.leave.dto import Balance, BalanceQuery
from tool_pods.hr.leave.legacy import HRM00000001_I, HRM00000001_O
from tool_pods.sdk import Call, tool, tool_group


@tool_group(routing="MCI", category_key="hr")
class Leave:
    @tool(
        "hr.leave.balance.search",
        title="내 연차 조회",
        description="Gives the user's own annual leave (연차) for this year, and nobody else's.",
        interface_id="HRM00000001",
        examples=[
            "내 연차 며칠 남았어?",
            "남은 휴가 조회해줘",
            "잔여 연차 알려줘",
            "How many days of leave do I have left?",
            "Show my leave balance",
        ],
        permissions=["leave:read"],
        customer_records=False,
        read_only=True,
        idempotent=True,
    )
    async def search_balance(self, _query: BalanceQuery, call: Call) -> Balance:
        return to_balance(await call.mci.send(HRM00000001_I(), HRM00000001_O))
