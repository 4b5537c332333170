from tool_pods.fields import ByRrn
from tool_pods.payment.payout.converter import (
    to_account,
    to_account_request,
    to_change_request,
    to_receipt,
)
from tool_pods.payment.payout.dto import AccountChange, ChangeReceipt, PayoutAccount
from tool_pods.payment.payout.legacy import PAY00000001_O, PAY00000002_O
from tool_pods.sdk import Call, tool, tool_group


async def _account_now(query: ByRrn, call: Call) -> PayoutAccount:
    return to_account(await call.mci.send(to_account_request(query), PAY00000001_O))


@tool_group(routing="MCI", category_key="payment")
class Payouts:
    @tool(
        "payment.payout.account.search",
        title="지급 계좌 조회",
        description="Gives the bank account that a customer's claims are paid into (지급 계좌).",
        interface_id="PAY00000001",
        examples=[
            "지급 계좌 조회해줘",
            "등록된 계좌 알려줘",
            "수령 계좌 확인해줘",
            "Show the payout account",
            "Which bank account is on record?",
        ],
        permissions=["payout:read"],
        read_only=True,
        idempotent=True,
    )
    async def search_account(self, query: ByRrn, call: Call) -> PayoutAccount:
        return await _account_now(query, call)

    @tool(
        "payment.payout.account.update",
        title="지급 계좌 변경",
        description=(
            "Replaces the bank account that a customer's claims are paid into (지급 계좌), "
            "once a second person has approved it."
        ),
        interface_id="PAY00000002",
        examples=[
            "지급 계좌 변경해줘",
            "보험금 받을 계좌 바꿔줘",
            "수령 계좌를 이 계좌로 수정해줘",
            "Change the payout account",
            "Update the bank account",
        ],
        permissions=["payout:write"],
        requires_approval=True,
        destructive=True,
        describe=_account_now,
    )
    async def update_account(self, change: AccountChange, call: Call) -> ChangeReceipt:
        return to_receipt(await call.mci.send(to_change_request(change), PAY00000002_O))
