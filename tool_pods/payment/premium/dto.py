from pydantic import Field

from tool_pods.contracts import ContractHeading
from tool_pods.fields import ContractNo, Day, HasMore, Page, Won
from tool_pods.sdk import Dto


class HistoryQuery(Dto):
    contract_no: ContractNo = Field(description="보험 계약 조회에 나오는 12자리 (12 digits).")
    page: Page = 1


class Premium(Dto):
    due_on: Day = Field(title="납입 기일")
    amount: Won = Field(title="보험료(원)")
    paid: bool = Field(title="납입 여부")


class History(ContractHeading):
    overdue_amount: Won = Field(title="미납 합계(원)", description="Over all pages.")
    premiums: list[Premium] = Field(title="납입 내역", description="Newest first, by due date.")
    has_more: HasMore
