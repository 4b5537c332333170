from typing import Literal

from pydantic import Field

from tool_pods.fields import ByRrn
from tool_pods.sdk import Account, Dto


class PayoutAccount(Dto):
    account: Account | None = Field(title="지급 계좌", description="Null if none is on record.")


class AccountChange(ByRrn):
    account: Account = Field(title="새 지급 계좌", description="The new bank account's number.")


class ChangeReceipt(Dto):
    status: Literal["UPDATED", "UNCHANGED"] = Field(
        title="상태 코드", description="UNCHANGED if this was already the payout account."
    )
    status_label: Literal["변경 완료", "기존 계좌와 같음"] = Field(
        title="상태", description="The status, in Korean."
    )
