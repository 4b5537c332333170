from pydantic import Field

from tool_pods.contracts import ContractHeading
from tool_pods.fields import Day, HasMore, Won
from tool_pods.sdk import Dto, ReferenceText


class Coverage(Dto):
    benefit: ReferenceText = Field(title="보장")
    amount: Won = Field(title="금액(원)")


class Contract(ContractHeading):
    started_on: Day = Field(title="계약일")
    lapsed_on: Day | None = Field(title="실효일", description="Null while it is in force.")
    monthly_premium: Won = Field(title="월 보험료(원)")
    coverages: list[Coverage] = Field(title="보장 내용", description="The main benefit first.")


class ContractPage(Dto):
    contracts: list[Contract] = Field(
        title="보험 계약", description="Newest first, by start date. Empty if there are none."
    )
    has_more: HasMore
