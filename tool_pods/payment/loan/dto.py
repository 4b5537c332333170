from pydantic import Field

from tool_pods.contracts import ContractHeading
from tool_pods.fields import HasMore, Won
from tool_pods.sdk import Dto


class ContractLimit(ContractHeading):
    surrender_value: Won = Field(title="해약환급금(원)")
    loan_balance: Won = Field(title="대출 잔액(원)")
    available: Won = Field(title="대출 가능액(원)", description="Beyond the balance; 0 if lapsed.")


class LoanLimit(Dto):
    total_available: Won = Field(title="대출 가능 합계(원)", description="Over all pages.")
    annual_rate_percent: float = Field(title="연 이율(%)")
    contracts: list[ContractLimit] = Field(
        title="계약별 한도", description="Newest first, by start date. Empty if there are none."
    )
    has_more: HasMore
